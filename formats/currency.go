package formats

import (
	"bytes"
	"errors"
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/currency"
)

// errTwoCurrencies fails the file and not one row, since neither currency is more right than the other.
var errTwoCurrencies = errors.New("amounts in two currencies cannot share a column of numbers; have the currency sent in a column of its own, or make the Type text")

// cutCurrency takes the currency off an amount such as -$5, ($5), $-5 or 5,00 EUR, and appends the rest to out.
func cutCurrency(out, text []byte) (amount, sign []byte, found bool) {
	const digits, spaces = "0123456789", " \u00a0\u202f"
	isDigit := func(c byte) bool { return c-'0' < 10 }
	if len(text) > 1 && isDigit(text[len(text)-1]) && (isDigit(text[0]) || text[0] == '-' && isDigit(text[1])) {
		return nil, nil, false // the usual case
	}
	first, last := bytes.IndexAny(text, digits), bytes.LastIndexAny(text, digits)
	if first < 0 {
		return nil, nil, false
	}
	before := text[:first]
	if !bytes.HasSuffix(before, []byte("r.")) { // the point of Fr. or kr. is no decimal separator
		before = bytes.TrimRight(before, ".,")
	}
	for i, part := range [...][]byte{before, text[last+1:]} {
		if sign = bytes.Trim(part, "+-−()"+spaces); isCurrency(sign) {
			at := i*(last+1) + bytes.Index(part, sign)
			out = append(out, bytes.TrimRight(text[:at], spaces)...)
			return append(out, bytes.TrimLeft(text[at+len(sign):], spaces)...), sign, true
		}
	}
	return nil, nil, false
}

// isCurrency reports whether text is a currency's sign, as in € or R$, or its ISO code.
func isCurrency(text []byte) bool {
	isCapitals := func(text []byte) bool {
		return !bytes.ContainsFunc(text, func(r rune) bool { return r < 'A' || r > 'Z' })
	}
	if last, size := utf8.DecodeLastRune(text); unicode.Is(unicode.Sc, last) {
		return last != '¢' && len(text)-size <= 2 && isCapitals(text[:len(text)-size])
	}
	if len(text) == 3 && isCapitals(text) {
		_, err := currency.ParseISO(string(text))
		return err == nil
	}
	return slices.Contains([]string{"kr", "kr.", "zł", "Kč", "Ft", "Fr.", "lei"}, string(text))
}
