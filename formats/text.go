package formats

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/transform"

	"github.com/flowrun/flowrun/pins"
)

// Charset returns the encoding with this IANA name, or nil for UTF-8, which needs no conversion.
func Charset(name string) (encoding.Encoding, error) {
	if name == "" || strings.EqualFold(name, "UTF-8") {
		return nil, nil
	}
	charset, err := ianaindex.IANA.Encoding(name)
	if err != nil || charset == nil {
		return nil, fmt.Errorf("Encoding %q is not known; use an IANA name such as UTF-8, windows-1252 or UTF-16LE", name)
	}
	return charset, nil
}

// OpenText opens a file as valid UTF-8, by its byte order mark or else its Encoding, and without
// padding at its end. Bytes that do not fit, and the signature of an archive or the like, give a
// [pins.BadFile] error. Reads need room for at least utf8.UTFMax bytes.
func OpenText(ctx context.Context, file *pins.FileStream) (io.ReadCloser, error) {
	t, err := openText(ctx, file, nil)
	if err != nil {
		return nil, err
	}
	return t, nil
}

// openText lets declared, if it is not nil, name the encoding of a file for which the flow names none.
func openText(ctx context.Context, file *pins.FileStream, declared func(head []byte) string) (*text, error) {
	raw, err := file.Open(ctx)
	if err != nil {
		return nil, err
	}
	t := &text{Closer: raw, file: file.Name}
	if err := t.start(raw, file.Encoding, declared); err != nil {
		raw.Close()
		return nil, err
	}
	return t, nil
}

type text struct {
	io.Closer
	source         unpadded
	file, charset  string
	decoded        bool   // the source is a decoder, which gives only valid UTF-8
	partial        []byte // the start of a character that the last read cut
	feeds, returns int    // line feeds and carriage returns so far
}

func (t *text) start(raw io.Reader, name string, declared func([]byte) string) error {
	head := make([]byte, signatureBytes)
	n, err := Fill(raw, head)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	head = head[:n]
	if what := binaryKind(head); what != "" {
		return pins.BadFile(fmt.Errorf("%s is %s", t.file, what))
	}
	if declared != nil && (name == "" || strings.EqualFold(name, "UTF-8")) {
		name = declared(head)
		if _, err := Charset(name); err != nil {
			return Fault(t.file, 1, "the file declares the unknown encoding %q; set Encoding on ReadFile", name)
		}
	}
	for _, bom := range [...][2]string{{"\xef\xbb\xbf", "UTF-8"}, {"\xff\xfe", "UTF-16LE"}, {"\xfe\xff", "UTF-16BE"}} {
		if rest, ok := bytes.CutPrefix(head, []byte(bom[0])); ok {
			head, name = rest, bom[1]
			break
		}
	}
	source := io.MultiReader(bytes.NewReader(head), raw)
	charset, err := Charset(name)
	if charset != nil {
		encodedReplacement, _ := charset.NewEncoder().Bytes([]byte(replacement + replacement))
		source = bufio.NewReaderSize(source, 32<<10) // the library would read 4 KiB at a time
		source = transform.NewReader(source, strict{newDecoder(charset), encodedReplacement[max(len(encodedReplacement)-2, 0):]})
	}
	t.source.source, t.charset, t.decoded = source, cmp.Or(name, "UTF-8"), charset != nil
	return err
}

func (t *text) Read(p []byte) (int, error) {
	if len(p) < utf8.UTFMax {
		return 0, io.ErrShortBuffer
	}
	partial := copy(p, t.partial)
	n, err := t.source.Read(p[partial:])
	n += partial
	whole := n
	if !errors.Is(err, io.EOF) {
		whole = wholeCharacters(p[:n])
	}
	t.partial = append(t.partial[:0], p[whole:n]...)
	valid := whole
	if !t.decoded {
		valid = validPrefix(p[:whole])
	}
	t.feeds += bytes.Count(p[:valid], []byte{'\n'})
	t.returns += bytes.Count(p[:valid], []byte{'\r'})
	if valid < whole || errors.Is(err, errInvalidBytes) {
		err = Fault(t.file, max(t.feeds, t.returns)+1,
			"the text is not valid %s; set Encoding on ReadFile to the one that the file was saved in, such as windows-1252", t.charset)
	}
	return valid, err
}

// wholeCharacters returns the length of p without a last character that is incomplete.
func wholeCharacters(p []byte) int {
	for i := len(p) - 1; i >= max(len(p)-utf8.UTFMax, 0); i-- {
		if utf8.RuneStart(p[i]) && !utf8.FullRune(p[i:]) {
			return i
		}
	}
	return len(p)
}

func validPrefix(p []byte) int {
	if utf8.Valid(p) {
		return len(p)
	}
	for i := 0; ; {
		r, size := utf8.DecodeRune(p[i:])
		if r == utf8.RuneError && size == 1 {
			return i
		}
		i += size
	}
}

const replacement = string(utf8.RuneError)

var errInvalidBytes = errors.New("bytes do not fit the encoding")

// strict stops where a decoder would put a replacement character that the file does not hold.
type strict struct {
	transform.Transformer
	encodedReplacement []byte // how that character ends in the file's encoding, if it has one
}

func (s strict) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	written, read, err = s.Transformer.Transform(dst, src, atEOF)
	if n := bytes.Count(dst[:written], []byte(replacement)); n > 0 && (len(s.encodedReplacement) == 0 || n > bytes.Count(src[:read], s.encodedReplacement)) {
		return bytes.Index(dst[:written], []byte(replacement)), read, errInvalidBytes
	}
	return written, read, err
}

// Fill reads until p is full, or too full for the next character, and returns io.EOF at the end.
// Unlike with io.ReadFull, a transfer that was cut cannot pass for a short file.
func Fill(r io.Reader, p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = r.Read(p[n:])
		n += more
	}
	if errors.Is(err, io.ErrShortBuffer) && n > 0 {
		return n, nil
	}
	if err != io.EOF && errors.Is(err, io.EOF) { // only a bare io.EOF is a proper end
		return n, fmt.Errorf("%w: %s", io.ErrUnexpectedEOF, err.Error())
	}
	return n, err
}
