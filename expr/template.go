package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Template is a name or path with tokens such as %FILENAME%. The zero value is the empty template.
type Template struct {
	text  string
	parts []part
}

// part is a token or, when token is empty, literal text.
type part struct {
	token string
	text  string // the literal; for DATE, the Go layout of one field; for SEQUENCE, its zeros
}

// The tokens.
const (
	fileName   = "FILENAME"
	baseName   = "BASENAME"
	extension  = "EXT"
	sourceName = "SOURCENAME"
	relDir     = "RELDIR"
	schema     = "SCHEMA"
	runID      = "RUNID"
	date       = "DATE"
	timestamp  = "TIMESTAMP"
	sequence   = "SEQUENCE"
)

// Tokens lists the tokens of name templates, without their percent signs.
func Tokens() []string {
	return []string{fileName, baseName, extension, sourceName, relDir, schema, runID, date, timestamp, sequence}
}

// ParseTemplate reads a template. Token names ignore letter case, %% is a percent sign, and so is
// a % that starts nothing like a token.
func ParseTemplate(text string) (Template, error) {
	t := Template{text: text}
	for rest := text; rest != ""; {
		literal, after, found := strings.Cut(rest, "%")
		t.add(part{text: literal})
		if !found {
			break
		}
		parts, length, err := cutToken(after)
		if err != nil {
			return Template{}, err
		}
		if parts == nil {
			t.add(part{text: "%"})
			after = strings.TrimPrefix(after, "%")
		}
		t.add(parts...)
		rest = after[length:]
	}
	return t, nil
}

// ResultTemplate reads text that an expression computed. Only tokens that stand in the expression's
// source count, so that a % in a partner's file name stays text.
func ResultTemplate(text, source string) Template {
	var t Template
	var escaped strings.Builder
	for rest := text; rest != ""; {
		literal, after, found := strings.Cut(rest, "%")
		t.add(part{text: literal})
		escaped.WriteString(literal)
		if !found {
			break
		}
		parts, length, _ := cutToken(after) // what is no valid token is text
		if token := "%" + after[:length]; parts != nil && strings.Contains(source, token) {
			escaped.WriteString(token)
		} else {
			parts, length = []part{{text: "%"}}, 0
			escaped.WriteString("%%")
		}
		t.add(parts...)
		rest = after[length:]
	}
	t.text = escaped.String()
	return t
}

func (t *Template) add(parts ...part) {
	for _, p := range parts {
		if p != (part{}) {
			t.parts = append(t.parts, p)
		}
	}
}

// cutToken reads the token in s, which follows a %. It gives no parts when there is none.
func cutToken(s string) (parts []part, length int, err error) {
	body, _, closed := strings.Cut(s, "%")
	word := body[:len(body)-len(strings.TrimLeftFunc(body, func(r rune) bool { return inWord(r) || r == '_' }))]
	name := strings.ToUpper(word)
	format, formatted := strings.CutPrefix(body[len(word):], ":")
	known := slices.Contains(Tokens(), name)
	switch {
	case known && closed && name == date && word == body:
		parts, err = dateParts("yyyy-MM-dd")
	case known && closed && name == date && formatted && format != "":
		parts, err = dateParts(format)
	case name == sequence && closed && formatted && format != "" && strings.Trim(format, "0") == "":
		parts = []part{{sequence, format}}
	case name == sequence && formatted:
		err = errors.New("write the token as %SEQUENCE:0000%, with a zero for each digit, or as %SEQUENCE%")
	case known && closed && word == body:
		parts = []part{{token: name}}
	case known && !formatted || name == date && !closed:
		err = fmt.Errorf("the token %%%s has no closing %%; write %%%[1]s%%, or %%%% for a percent sign", word)
	case closed && looksLikeToken(body, word, formatted):
		err = fmt.Errorf("unknown token %%%s%%; use %%%s%% or %%DATE:yyyyMMdd%%, or %%%% for a percent sign", body, strings.Join(Tokens(), "%, %"))
	}
	if parts == nil {
		return nil, 0, err
	}
	return parts, len(body) + 1, nil
}

// looksLikeToken tells a mistyped token from the text between two percent signs in "5% to 10%".
func looksLikeToken(body, word string, formatted bool) bool {
	if strings.IndexFunc(word, unicode.IsLetter) == 0 && (word == body || formatted) {
		return true
	}
	return slices.Contains(Tokens(), strings.ToUpper(strings.NewReplacer(" ", "", "-", "").Replace(body)))
}

const millisecondLayout = ".000"

func dateParts(format string) ([]part, error) {
	var parts []part
	for rest := []rune(format); len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n] == rest[0] {
			n++
		}
		run := string(rest[:n])
		if layout := dateLayout(run); layout != "" {
			parts = append(parts, part{date, layout})
		} else if unicode.IsLetter(rest[0]) {
			return nil, fmt.Errorf("%%DATE:%s%% has the unknown field %s; use yyyy, yy, MM (month), dd, HH, mm (minute), ss or fff, and put other letters outside the token", format, run)
		} else {
			parts = append(parts, part{text: run})
		}
		rest = rest[n:]
	}
	return parts, nil
}

func dateLayout(field string) string {
	switch field {
	case "yyyy", "YYYY":
		return "2006"
	case "yy", "YY":
		return "06"
	case "MM":
		return "01"
	case "dd", "DD":
		return "02"
	case "HH":
		return "15"
	case "mm":
		return "04"
	case "ss":
		return "05"
	case "fff":
		return millisecondLayout
	}
	return ""
}

// UnmarshalText implements encoding.TextUnmarshaler with [ParseTemplate].
func (t *Template) UnmarshalText(text []byte) (err error) {
	*t, err = ParseTemplate(string(text))
	return err
}

// MarshalText implements encoding.TextMarshaler.
func (t Template) MarshalText() ([]byte, error) { return []byte(t.text), nil }

// String returns text that parses as this template.
func (t Template) String() string { return t.text }

// IsZero reports whether the template is empty.
func (t Template) IsZero() bool { return t.text == "" }

// Has reports whether the template has a token, named without its percent signs.
func (t Template) Has(token string) bool {
	return slices.ContainsFunc(t.parts, func(p part) bool { return p.token != "" && strings.EqualFold(p.token, token) })
}

// IsNumbered reports whether the template has %SEQUENCE%.
func (t Template) IsNumbered() bool { return t.Has(sequence) }

// UsesFile reports whether the template has a token that needs a file.
func (t Template) UsesFile() bool {
	return slices.ContainsFunc([]string{fileName, baseName, extension, sourceName, relDir}, t.Has)
}

// Folder returns the leading folders that every expansion shares: "/out" for "/out/%RELDIR%/x".
func (t Template) Folder() string {
	var lead strings.Builder
	for _, p := range t.parts {
		if p.token != "" {
			break
		}
		lead.WriteString(p.text)
	}
	end := strings.LastIndexByte(lead.String(), '/')
	if end == 0 {
		return "/"
	}
	return lead.String()[:max(end, 0)]
}
