package flat

import (
	"unicode/utf8"

	"github.com/flowrun/flowrun/formats"
)

// ruler turns positions in a line, counted in the flow's unit, into offsets in its UTF-8.
type ruler struct {
	size func(rune) int // a character's units; nil means one
	wide bool           // even ASCII takes more than one

	length  int     // of the line
	plain   bool    // see pins.Cell.AsPlain
	offsets []int32 // for each unit, or -1 inside a character; empty if they are the units themselves
}

// countBytes makes the unit a byte of this encoding.
func (r *ruler) countBytes(encoding string) error {
	charset, err := formats.Charset(encoding)
	r.size = utf8.RuneLen
	if charset == nil {
		return err
	}
	encoder, sizes := charset.NewEncoder(), map[rune]int{}
	r.size = func(c rune) int {
		if sizes[c] == 0 {
			// The difference leaves out a byte order mark. What was decoded can be encoded.
			once, _ := encoder.String(string(c))
			twice, _ := encoder.String(string(c) + string(c))
			sizes[c] = max(len(twice)-len(once), 1)
		}
		return sizes[c]
	}
	r.wide = r.size('a') > 1
	return nil
}

func (r *ruler) measure(line []byte) {
	var seen byte
	r.length, r.plain, r.offsets = len(line), true, r.offsets[:0]
	for _, c := range line {
		seen |= c
		if c < ' ' || c == '"' || c == '\\' {
			r.plain = false
		}
	}
	if seen < utf8.RuneSelf && !r.wide {
		return
	}
	for i, c := range string(line) {
		r.offsets = append(r.offsets, int32(i))
		for range r.unitsOf(c) - 1 {
			r.offsets = append(r.offsets, -1)
		}
	}
}

func (r *ruler) unitsOf(c rune) int {
	if r.size == nil || c < utf8.RuneSelf && !r.wide {
		return 1
	}
	return r.size(c)
}

// count returns the units of a text.
func (r *ruler) count(text []byte) (units int) {
	for _, c := range string(text) {
		units += r.unitsOf(c)
	}
	return units
}

// cut returns the length of text's first so many units, or -1 if its line has fewer.
func (r *ruler) cut(text []byte, units int) int {
	for i, c := range string(text) {
		if c == '\n' || c == '\r' {
			break
		}
		units -= r.unitsOf(c)
		if units <= 0 {
			return i + utf8.RuneLen(c)
		}
	}
	return -1
}

func (r *ruler) units() int {
	if len(r.offsets) == 0 {
		return r.length
	}
	return len(r.offsets)
}

// offset returns the end of the line for a position beyond it: editors drop trailing spaces.
func (r *ruler) offset(position int) int {
	switch {
	case len(r.offsets) == 0:
		return min(position, r.length)
	case position < len(r.offsets):
		return int(r.offsets[position])
	}
	return r.length
}
