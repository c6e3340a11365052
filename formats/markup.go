package formats

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"regexp"
	"sync"

	"github.com/flowrun/flowrun/pins"
)

// OpenMarkup is [OpenText] for XML or a web page, which may declare its own encoding.
func OpenMarkup(ctx context.Context, file *pins.FileStream) (io.ReadCloser, error) {
	t, err := openText(ctx, file, func(head []byte) string { return cmp.Or(DeclaredEncoding(head), encodingIn(head, metaCharset())) })
	if err != nil {
		return nil, err
	}
	return t, nil
}

var (
	xmlDeclaration = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*<\?xml\s[^>]*encoding\s*=\s*["']([^"']+)`) })
	metaCharset    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)<meta\s[^>]*charset\s*=\s*["']?([\w-]+)`) })
)

// DeclaredEncoding returns the encoding that the start of an XML file shows, or "" for UTF-8.
func DeclaredEncoding(head []byte) string {
	switch {
	case bytes.HasPrefix(head, []byte("<\x00")):
		return "UTF-16LE"
	case bytes.HasPrefix(head, []byte("\x00<")):
		return "UTF-16BE"
	}
	return encodingIn(head, xmlDeclaration())
}

func encodingIn(head []byte, declaration *regexp.Regexp) string {
	match := declaration.FindSubmatch(head)
	if match == nil || bytes.HasPrefix(bytes.ToLower(match[1]), []byte("utf")) { // .NET declares UTF-16 and writes UTF-8
		return ""
	}
	return string(match[1])
}
