package formats

import (
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/transform"
)

// newDecoder returns what turns text in a charset into UTF-8.
func newDecoder(charset encoding.Encoding) transform.Transformer {
	characters, ok := charset.(*charmap.Charmap)
	if !ok {
		return charset.NewDecoder()
	}
	page := new(codePage)
	for c := range page.encoded {
		page.sizes[c] = uint8(utf8.EncodeRune(page.encoded[c][:], characters.DecodeByte(byte(c))))
	}
	return page
}

// codePage decodes a charset that has one byte for each character. Unlike the library's decoder it
// does not branch on the character, which makes it much faster where accents are frequent.
type codePage struct {
	transform.NopResetter
	encoded [256][utf8.UTFMax]byte
	sizes   [256]uint8
}

func (p *codePage) Transform(dst, src []byte, _ bool) (written, read int, err error) {
	for read, c := range src {
		if written+utf8.UTFMax > len(dst) {
			return written, read, transform.ErrShortDst
		}
		*(*[utf8.UTFMax]byte)(dst[written : written+utf8.UTFMax]) = p.encoded[c] // the next one overwrites the excess
		written += int(p.sizes[c])
	}
	return written, len(src), nil
}
