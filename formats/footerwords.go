package formats

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// isTotal reports whether a row starts with the label of a total, and has only amounts besides.
func isTotal(row textRow) bool {
	_, first := row.filled()
	return labelOf(row.cells[first]) != noLabel && hasOnlyAmounts(row)
}

// hasOnlyAmounts reports whether a row has one label of a total, in any place, and no other words.
func hasOnlyAmounts(row textRow) bool {
	words := slices.DeleteFunc(slices.Clone(row.cells), func(cell []byte) bool {
		return isNumber(cell) || isCurrency(cell) || bytes.HasSuffix(cell, []byte("%")) || isDash(cell)
	})
	return len(words) == 1 && labelOf(words[0]) != noLabel
}

// isDash reports whether a cell is blank, or a dash that stands for nothing.
func isDash(cell []byte) bool { return len(bytes.Trim(cell, "-–")) == 0 }

func hasTotalLabel(row textRow) bool {
	return slices.ContainsFunc(row.cells, func(cell []byte) bool { return labelOf(cell) != noLabel })
}

type label int

const (
	noLabel       label = iota
	possibleLabel       // as in Total North, but also Total Energies
	sureLabel
)

const (
	totalWords = " total totals subtotal sum totale totaal totalt totales totaux summe gesamt gesamtsumme gesamtbetrag gesamtergebnis endsumme " +
		"insgesamt zwischensumme somme suma summa yhteensä razem celkem összesen toplam итого всего 合计 总计 合計 総計 합계 "
	qualifiers = " grand sub overall report net gross amount amounts value due of for all rows records lines items count general général geral " +
		"sales revenue income expenses costs payments transactions quantity hours period month year " +
		"january february march april may june july august september october november december "
	afterTotalWords = " average avg mean median min minimum max maximum count vat tax shipping discount durchschnitt mittelwert anzahl mwst ust tva btw iva "
)

// labelWords returns the words, in lower case, of a cell that could be a label.
func labelWords(cell []byte) []string {
	if len(cell) > 60 || !bytes.ContainsFunc(cell, unicode.IsLetter) {
		return nil
	}
	return strings.FieldsFunc(strings.ToLower(string(cell)), func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(":*=()-.", r) })
}

func labelOf(cell []byte) label {
	words := labelWords(cell)
	if words == nil {
		return noLabel
	}
	isTotal := func(word string) bool { return strings.Contains(totalWords, " "+word+" ") }
	isOther := func(word string) bool {
		return !isTotal(word) && !strings.Contains(qualifiers, " "+word+" ") && !isCurrency([]byte(strings.ToUpper(word))) && !isDigits([]byte(word))
	}
	switch {
	case !isTotal(words[0]) && !isTotal(words[len(words)-1]):
		return noLabel
	case slices.ContainsFunc(words, isOther) && !bytes.HasSuffix(cell, []byte(":")):
		return possibleLabel
	}
	return sureLabel
}

// hasSureLabel reports whether a row has a label that nothing but a total would have.
func hasSureLabel(row textRow) bool {
	return slices.ContainsFunc(row.cells, func(cell []byte) bool { return labelOf(cell) == sureLabel })
}

// mayFollowTotal reports whether a row starts with a label such as Average or VAT, which is data anywhere but below a total.
func mayFollowTotal(row textRow) bool {
	_, first := row.filled()
	words := labelWords(row.cells[first])
	return words != nil && strings.Contains(afterTotalWords, " "+words[0]+" ")
}

var balanceLabels = []string{"opening balance", "closing balance", "beginning balance", "ending balance", "balance carried forward",
	"anfangssaldo", "endsaldo", "schlusssaldo", "kontostand", "alter kontostand", "neuer kontostand", "solde final", "nouveau solde", "saldo final", "eindsaldo"}

// isBalance reports whether a row gives an account's balance, which would pass for one more payment.
func isBalance(row textRow) bool {
	return slices.ContainsFunc(row.cells, func(cell []byte) bool {
		return slices.Contains(balanceLabels, strings.Join(labelWords(cell), " "))
	})
}

var endMarker = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?i)[^\pL\d]*(end of (the )?(report|file|data|statement|list|export)|eof|\d+ (rows?|records?)( affected| selected)?|` +
		`page \d+( of |/)\d+|no (data|rows|records|results|transactions)( found)?)[^\pL\d]*$`)
})

// isEndMarker reports whether a row is one of the remarks that programs end a report with. It goes
// by the row as written, which fixed widths may have cut anywhere.
func isEndMarker(row textRow) bool {
	text := bytes.Trim(row.text, ` ",;|`+"\t")
	isFramed := func(frame string) bool {
		return bytes.HasPrefix(text, []byte(frame)) && bytes.HasSuffix(text, []byte(frame))
	}
	mayMatch := len(text) < 60 && !bytes.ContainsAny(text, ",;|\t") // spares most runs the compiling
	return isFramed("***") || isFramed("===") || isFramed("---") || mayMatch && endMarker().Match(text)
}

// isRule reports whether a row is a line drawn with dashes or the like.
func isRule(row textRow) bool {
	return isEndMarker(row) && !bytes.ContainsFunc(row.text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
}

// isRemark reports whether a cell that stands alone is a sentence, such as "Printed on 4 March" or "No entries today", and no name.
func isRemark(cell []byte) bool {
	words := strings.Fields(strings.ToLower(string(cell)))
	return len(words) > 1 && (bytes.ContainsRune(cell, ':') || strings.Contains(" generated printed exported created prepared © copyright no keine aucun aucune geen ", " "+words[0]+" "))
}

// statesCount reports whether a row starts with a word, and has about the table's number of rows
// behind it. Some trailers count their own line and those above the data too.
func statesCount(row textRow, count int) bool {
	return isWord(row.cells[0]) && slices.ContainsFunc(row.cells[1:], func(cell []byte) bool {
		if !isDigits(cell) {
			return false
		}
		n, _ := strconv.Atoi(string(cell)) // one that is too large is no count
		return n >= count-1 && n <= count+2
	})
}

// isTrailerTag reports whether the first cell of a row is a known tag of trailers, or a short one
// below rows that all start with a value or with the same tag.
func (p *profile) isTrailerTag(cell []byte) bool {
	isShort := len(cell) <= 3 && len(bytes.Trim(cell, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")) == 0
	return slices.Contains([]string{"TRL", "TRLR", "TRAILER", "FOOTER", "EOF", "END"}, string(cell)) ||
		isShort && p.hasOnlyValues(0) || isShort && cell[0] == 'T' && p.rows > 1 && len(p.tag) == 1 && p.tag != string(cell)
}
