package formats

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
)

// TimeFormat is a setting that says how dates and times are written, as in dd.MM.yyyy HH:mm.
type TimeFormat struct {
	parts    []timePart
	hasClock bool
}

// timePart is one field, as a Go layout, or else text. In one layout, text could pass for a field.
type timePart struct{ layout, text string }

// UnmarshalText implements encoding.TextUnmarshaler.
func (f *TimeFormat) UnmarshalText(text []byte) error {
	*f = TimeFormat{}
	var letters string
	for rest := string(text); rest != ""; {
		if quoted, ok := strings.CutPrefix(rest, "'"); ok {
			var literal string
			literal, rest, _ = strings.Cut(quoted, "'")
			f.parts = append(f.parts, timePart{text: literal})
			continue
		}
		first := []rune(rest)[0]
		token := rest[:len(rest)-len(strings.TrimLeft(rest, string(first)))]
		rest = rest[len(token):]
		switch layout, known := timeParts[token]; {
		case first == 'f' || first == 'S':
			f.parts = append(f.parts, timePart{layout: "." + strings.Repeat("0", min(len(token), 9))})
		case known:
			f.parts, letters = append(f.parts, timePart{layout: layout}), letters+token
		case first <= unicode.MaxASCII && unicode.IsLetter(first):
			return fmt.Errorf("%q is no part of a date; use yyyy, MM, MMM, dd, HH, hh, mm, ss, fff, tt and zzz, and put other letters in 'quotes'", token)
		default:
			f.parts = append(f.parts, timePart{text: token})
		}
	}
	f.hasClock = strings.ContainsAny(letters, "Hh")
	switch {
	case strings.Contains(letters, "m") && !f.hasClock:
		return errors.New("mm means minutes; write MM for the month")
	case strings.Contains(letters, "h") && !strings.ContainsAny(letters, "ta"):
		return errors.New("hh is the 12-hour clock, and needs tt for AM and PM; HH is the 24-hour clock")
	}
	return nil
}

// IsZero reports whether no format is given.
func (f TimeFormat) IsZero() bool { return len(f.parts) == 0 }

// HasClock reports whether the format has the hour.
func (f TimeFormat) HasClock() bool { return f.hasClock }

// Append appends a time, in its own zone.
func (f TimeFormat) Append(out []byte, t time.Time) []byte {
	for _, part := range f.parts {
		start := len(out)
		out = t.AppendFormat(append(out, part.text...), part.layout)
		if strings.HasPrefix(part.layout, ".") { // Go writes a fraction only with its point
			out = append(out[:start], out[start+1:]...)
		}
	}
	return out
}
