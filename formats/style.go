package formats

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"github.com/flowrun/flowrun/pins"
)

// Style is how CSV, fixed-width text and XML spell their values. The zero value leaves them as they are.
type Style struct {
	CRLF         bool
	DecimalComma bool
	// Dates also serves for the date of a time, unless Times is given.
	Dates, Times TimeFormat
	Charset      *OutputCharset // nil for UTF-8
}

// LineEnd returns what ends a line.
func (s *Style) LineEnd() string {
	if s.CRLF {
		return "\r\n"
	}
	return "\n"
}

// ChangesValues reports whether [Style.Spell] has anything to do.
func (s *Style) ChangesValues() bool {
	return s.DecimalComma || !s.Dates.IsZero() || !s.Times.IsZero() || s.Charset != nil
}

// Spell returns a value as it is to be written, still in UTF-8. The result may lie in *room.
func (s *Style) Spell(room *[]byte, kind pins.Type, text []byte) ([]byte, error) {
	switch {
	case kind == pins.Decimal && s.DecimalComma:
		*room = append((*room)[:0], text...)
		if point := bytes.IndexByte(text, '.'); point >= 0 {
			(*room)[point] = ','
		}
		return *room, nil
	case kind == pins.Date && !s.Dates.IsZero(), kind == pins.DateTime && (!s.Dates.IsZero() || !s.Times.IsZero()):
		t, _, ok := pins.ParseTime(text)
		if !ok {
			return nil, fmt.Errorf("%q is not a date; correct it", text)
		}
		*room = s.appendTime((*room)[:0], kind, t, text)
		text = *room
	}
	return s.Charset.Fit(text)
}

func (s *Style) appendTime(out []byte, kind pins.Type, t time.Time, iso []byte) []byte {
	if kind == pins.DateTime && !s.Times.IsZero() {
		return s.Times.Append(out, t)
	}
	out = s.Dates.Append(out, t)
	if _, clock, found := bytes.Cut(iso, []byte("T")); found && !s.Dates.HasClock() { // a format for dates must not drop the time
		out = append(append(out, ' '), clock...)
	}
	return out
}

// OutputCharset is an encoding other than UTF-8 in which a file is written.
type OutputCharset struct {
	Name     string
	encoding encoding.Encoding
	sizes    map[rune]int // in bytes, of each character so far; 0 if it does not fit
}

// NewOutputCharset returns the encoding with this IANA name, or nil for UTF-8.
func NewOutputCharset(name string) (*OutputCharset, error) {
	charset, err := Charset(name)
	if charset == nil {
		return nil, err
	}
	return &OutputCharset{Name: name, encoding: charset, sizes: map[rune]int{}}, nil
}

func (c *OutputCharset) size(r rune) int {
	size, known := c.sizes[r]
	if !known {
		// The first character may bring a byte order mark or an escape sequence, so the second one is measured.
		once, err := c.encoding.NewEncoder().String(string(r))
		twice, _ := c.encoding.NewEncoder().String(string(r) + string(r))
		if err == nil {
			size = len(twice) - len(once)
		}
		c.sizes[r] = size
	}
	return size
}

// Size returns how many bytes text takes in the encoding. C may be nil.
func (c *OutputCharset) Size(text []byte) (size int) {
	if c == nil {
		return len(text)
	}
	for _, r := range string(text) {
		size += c.size(r)
	}
	return size
}

// Fit returns text, or an error if the encoding lacks one of its characters. A letter and an accent that
// come apart, as they do from macOS, are joined if need be. C may be nil.
func (c *OutputCharset) Fit(text []byte) ([]byte, error) {
	if c == nil {
		return text, nil
	}
	for _, r := range string(text) {
		if r < utf8.RuneSelf || c.size(r) > 0 {
			continue
		}
		if !norm.NFC.IsNormal(text) {
			return c.Fit(norm.NFC.Bytes(text))
		}
		return nil, fmt.Errorf("%.80q has the character %q (%U), which %s lacks; replace it in a Map, or choose another Encoding", text, r, r, c.Name)
	}
	return text, nil
}

// NewWriter returns a writer that takes UTF-8. Close ends the text, and leaves w open.
func (c *OutputCharset) NewWriter(w io.Writer) io.WriteCloser {
	gathered := bufio.NewWriterSize(w, 32<<10) // the converter writes 4 KiB at a time
	return charsetWriter{transform.NewWriter(gathered, c.encoding.NewEncoder()), gathered}
}

type charsetWriter struct {
	*transform.Writer
	gathered *bufio.Writer
}

func (w charsetWriter) Close() error { return cmp.Or(w.Writer.Close(), w.gathered.Flush()) }

// RowError is an [Encoder]'s refusal of one row.
type RowError struct {
	Row int // in the block, from 0
	Err error
}

func (e *RowError) Error() string { return e.Err.Error() }
func (e *RowError) Unwrap() error { return e.Err }

// ErrLineBreak refuses a value in a place that has no quotes.
var ErrLineBreak = errors.New("it has a line break, which would start another record; replace that in a Map")
