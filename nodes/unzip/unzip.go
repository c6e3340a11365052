// Package unzip is the Unzip node.
package unzip

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/unicode/norm"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/nodes/kit/scratch"
	"github.com/flowrun/flowrun/nodes/kit/selection"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Processor("Unzip", `Unpacks a zip, tar, gzip, zstd or bzip2 file, told by its content.
It gives a stream for each file in a zip or a tar, compressed or not, and leaves out folders, links and macOS sidecars. Any other compressed file gives its content, named without the ending.
Each stream is unpacked and its checksum verified before it is passed on. Only decoders read along meanwhile, and a fault then discards their rows.
The data folder needs room for the largest entry, and for the whole of a compressed tar. A gzip or zstd file that a decoder reads straight through needs none.
A zip may use Deflate, Deflate64, bzip2 or zstd, and a password with AES or ZipCrypto. An archive of more than a million entries fails the file.`, (*node).unzip)

const maxEntries = 1_000_000

type node struct {
	Output   engine.Output[*pins.FileStream] `doc:"Each file in the archive. Its subfolder is the archive's, followed by its own."`
	Continue engine.Continue

	EntryPattern  []string         `default:"*" doc:"Which files of a zip or a tar to take: one pattern or a list, in any letter case. A leading ! excludes. A pattern with a / is matched against the path in the archive."`
	PatternSyntax selection.Syntax `default:"Glob" doc:"The language of EntryPattern."`
	NameEncoding  string           `default:"IBM437" doc:"The IANA name of the encoding of entry names that are not UTF-8, such as IBM850, IBM866 or Shift_JIS."`
	Password      string           `secret:"true" doc:"The password of a zip. AES entries are authenticated before they are unpacked; ZipCrypto has only a checksum. Entries without a password are read too, with a warning, so it does not prove who sent a file."`
	scratch.Expansion
	BatchMode engine.BatchMode `default:"Always"`
}

func (n *node) Check(c *engine.Checker) {
	selection.CheckPatterns(c, "EntryPattern", n.EntryPattern, n.PatternSyntax)
	if encoding, _ := ianaindex.IANA.Encoding(n.NameEncoding); encoding == nil {
		c.Errorf("NameEncoding", "%q is not a supported IANA name; give one such as IBM437, IBM850 or Shift_JIS", n.NameEncoding)
	}
}

// archive is one file that is being unpacked.
type archive struct {
	*node
	call     *engine.Call
	stream   *pins.FileStream
	patterns *selection.Patterns
	budget   *scratch.Budget
	// files counts the entries that EntryPattern was asked about, and emitted those that were passed on.
	files, emitted int
}

func (n *node) unzip(c *engine.Call, stream *pins.FileStream) error {
	patterns, err := (&selection.Selection{FileNamePattern: n.EntryPattern, PatternSyntax: n.PatternSyntax}).Patterns()
	if err != nil {
		return err
	}
	file, err := scratch.ReaderAt(c, stream)
	if err != nil {
		return err
	}
	defer file.Close()
	a := &archive{node: n, call: c, stream: stream, patterns: patterns, budget: n.Budget(c, stream.Name, file.Size())}
	switch decompress := decompressorOf(file); {
	case isTar(file.Reader(), stream.Name):
		err = a.tar(file)
	case decompress != nil:
		err = a.compressed(file, decompress)
	default:
		err = a.zip(file)
	}
	if err != nil || a.emitted > 0 {
		return err
	}
	return a.gaveNothing()
}

// choose returns the safe path of an entry, or "" if it is not wanted.
func (a *archive) choose(name string) string {
	if !utf8.ValidString(name) {
		encoding, _ := ianaindex.IANA.Encoding(a.NameEncoding)
		name, _ = encoding.NewDecoder().String(name) // it replaces what it cannot read
	}
	name = strings.Map(func(r rune) rune {
		switch {
		case r == '\\':
			return '/'
		case unicode.IsControl(r):
			return '_'
		}
		return r
	}, norm.NFC.String(name)) // macOS writes accents as characters of their own
	if strings.HasSuffix(name, "/") {
		return ""
	}
	if len(name) > 2 && name[1:3] == ":/" {
		name = name[2:]
	}
	name = path.Clean("/" + name)[1:] // at the root, .. leads nowhere
	base := path.Base(name)
	if slices.Contains(strings.Split(name, "/"), "__MACOSX") || strings.HasPrefix(base, "._") || base == ".DS_Store" {
		return ""
	}
	a.files++
	if !a.patterns.Match(name) {
		return ""
	}
	return name
}

// entry unpacks an entry's content, and passes it on.
func (a *archive) entry(name string, modified time.Time, content io.Reader, damaged func(error) error) error {
	relative, err := paths.Clean(path.Join(path.Dir(a.stream.RelativePath), name))
	if err != nil {
		return a.fault("has an entry that cannot be unpacked: %w", err)
	}
	unpacked := a.budget.Start(content, func(err error) error { return damaged(fmt.Errorf("entry %s: %w", name, err)) })
	defer unpacked.Close()
	return a.emitStored(unpacked, relative, modified)
}

// emitStored passes content on when it is verified. Decoders get it earlier, and parse while it is unpacked.
func (a *archive) emitStored(content *scratch.Expanding, relativePath string, modified time.Time) error {
	stream, err := content.Stream(a.stream, relativePath, a.Output.FeedsOnlyDecoders())
	if err != nil {
		return err
	}
	stream.Modified = modified
	return a.emit(stream, func() error {
		_, err := content.Wait()
		return err
	})
}

func (a *archive) emit(stream *pins.FileStream, verify func() error) error {
	a.emitted++
	return a.call.Batch(a.BatchMode, func() error {
		err := a.Output.Emit(stream)
		return cmp.Or(verify(), err) // damage is the cause of whatever a decoder made of it
	})
}

func (a *archive) skipLink(name string) {
	a.call.Log().Warn("an entry is left out, because it is a link or a device", "file", a.stream.Name, "entry", name)
}

func (a *archive) fault(format string, args ...any) error {
	return pins.BadFile(fmt.Errorf("%s %w", a.stream.Name, fmt.Errorf(format, args...)))
}

func (a *archive) damaged(err error) error {
	state := "damaged"
	if errors.Is(err, io.ErrUnexpectedEOF) {
		state = "cut off"
	}
	return a.fault("is %s (%w); have it sent again", state, err)
}

func (a *archive) tooManyEntries() error {
	return a.fault("has more than %d entries; have it sent in parts", maxEntries)
}
