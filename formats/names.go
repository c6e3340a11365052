package formats

import (
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// endsBlank reports whether the last column has no name, as when every line ends in a separator.
func (h *Header) endsBlank() bool {
	return !h.Unnamed && len(h.Names) > 0 && strings.TrimSpace(h.Names[len(h.Names)-1]) == ""
}

// columnNames makes headers into names that are not blank and not repeated. A name that the file
// spells out keeps it: a, a, a_2 become a, a_3, a_2.
func columnNames(headers []string, ascii bool) []string {
	names := make([]string, len(headers))
	next := make(map[string]int, len(headers)) // for each name in use, the suffix to try for a repeat
	var repeats []int
	for i, name := range headers {
		name = strings.TrimSpace(name)
		if ascii {
			name = asciiName(name)
		}
		if name == "" {
			name = positionName(i)
		}
		names[i] = name
		if next[name] > 0 {
			repeats = append(repeats, i)
		}
		next[name] = 2
	}
	for _, i := range repeats {
		for base := names[i]; next[names[i]] > 0; next[base]++ {
			names[i] = base + "_" + strconv.Itoa(next[base])
		}
		next[names[i]] = 2
	}
	return names
}

func positionName(i int) string { return "column_" + strconv.Itoa(i+1) }

// asciiName drops accents, and joins what is left of the words with underscores.
func asciiName(name string) string {
	spelled := strings.NewReplacer("ß", "ss", "æ", "ae", "Æ", "AE", "œ", "oe", "Œ", "OE", "ø", "o", "Ø", "O",
		"ł", "l", "Ł", "L", "đ", "d", "Đ", "D", "ı", "i").Replace(norm.NFKD.String(name))
	return strings.Join(strings.Fields(strings.Map(func(r rune) rune {
		switch {
		case unicode.Is(unicode.Mn, r):
			return -1
		case r <= unicode.MaxASCII && (r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r)):
			return r
		}
		return ' '
	}, spelled)), "_")
}

// fold is the form in which Columns are matched to headers.
func fold(name string) string { return strings.ToLower(norm.NFC.String(strings.TrimSpace(name))) }
