package encode

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/parquet"
	"github.com/flowrun/flowrun/nodes/kit/scratch"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

// Files is the files that a node makes in one batch. K tells them apart. End it with Discard.
type Files[K comparable] struct {
	call     *engine.Call
	settings *Settings
	buffer   *spill.Buffer // shared, so that many files take no more memory than one
	byKey    map[K]*file
}

// Place is the file into which the current block goes.
type Place[K comparable] struct {
	Key K
	// Name's ending gives the format, unless the settings do.
	Name string
	// Series names the Parquet files that keep the same column types. It is empty for one that stands alone.
	Series string
}

// NewFiles returns no files yet. The settings are the node's own, which the engine keeps up to date.
func NewFiles[K comparable](c *engine.Call, settings *Settings) *Files[K] {
	return &Files[K]{call: c, settings: settings, buffer: scratch.NewBuffer(c), byKey: map[K]*file{}}
}

// Write adds a block to its file. For a new file it calls create, which says where the bytes go.
func (all *Files[K]) Write(at Place[K], block *pins.Records, create func() io.Writer) error {
	if all.byKey[at.Key] == nil {
		f, err := newFile(all.call, all.settings, at, create(), all.buffer)
		if err != nil {
			return err
		}
		all.byKey[at.Key] = f
	}
	f := all.byKey[at.Key]
	f.schema = block.Schema
	if err := f.encoder.Write(block); err != nil {
		return withRow(all.call, err)
	}
	return addToLines(all.call, slices.Concat(f.headers, f.trailers), block)
}

// Vet returns the function that an engine.Vetter does.
func (all *Files[K]) Vet(locate func() (Place[K], error)) func(*pins.Records) error {
	dryRuns := map[K]func(*pins.Records) error{}
	lines := slices.Concat(tallyLines("HeaderLines", all.settings.HeaderLines), tallyLines("TrailerLines", all.settings.TrailerLines))
	return func(block *pins.Records) error {
		at, err := locate()
		if err != nil {
			return err
		}
		if dryRuns[at.Key] == nil {
			f := all.byKey[at.Key]
			if f == nil {
				if f, err = newFile(all.call, all.settings, at, io.Discard, all.buffer); err != nil {
					return err
				}
			}
			dryRuns[at.Key] = f.encoder.DryRun()
		}
		if err := dryRuns[at.Key](block); err != nil {
			return withRow(all.call, err)
		}
		return addToLines(all.call, lines, block)
	}
}

func withRow(c *engine.Call, err error) error {
	if refusal, ok := errors.AsType[*formats.RowError](err); ok {
		return c.BadRow(refusal.Row, refusal.Err)
	}
	return err
}

// NewContent returns a place for a file's bytes that lasts until Discard.
func (all *Files[K]) NewContent() *Content { return &Content{buffer: all.buffer} }

// Finish writes the rest of a file.
func (all *Files[K]) Finish(key K) error { return all.byKey[key].finish() }

// Discard removes the temporary file.
func (all *Files[K]) Discard() { all.buffer.Discard() }

const byteOrderMark = "\uFEFF"

// file is one of [Files].
type file struct {
	call     *engine.Call
	settings Settings // as they were for its first block
	format   Format
	style    formats.Style
	encoder  formats.Encoder
	schema   *pins.Schema // of its last block

	text              io.Writer    // the file, behind the conversion to its encoding
	endText           func() error // ends that conversion
	headers, trailers []talliedLine
	body              *Content // the rows, while they wait for header lines; nil if there are none
}

func newFile[K comparable](c *engine.Call, s *Settings, at Place[K], w io.Writer, buffer *spill.Buffer) (_ *file, err error) {
	f := &file{call: c, settings: *s, text: w, endText: func() error { return nil },
		headers: tallyLines("HeaderLines", s.HeaderLines), trailers: tallyLines("TrailerLines", s.TrailerLines)}
	if f.format, err = s.format(at.Name); err != nil {
		return nil, err
	}
	if setting := s.ignoredBy(f.format); setting != "" {
		return nil, fmt.Errorf("%s: "+doesNotApply, at.Name, f.format, setting)
	}
	if f.style, err = s.style(); err != nil {
		return nil, err
	}
	if f.style.Charset != nil {
		converter := f.style.Charset.NewWriter(w)
		f.text, f.endText = converter, converter.Close
	}
	if s.ByteOrderMark && !strings.EqualFold(s.Encoding, "UTF-16") { // that one writes its own
		if _, err := io.WriteString(f.text, byteOrderMark); err != nil {
			return nil, err
		}
	}
	rows := f.text
	if len(f.headers) > 0 {
		f.body = &Content{buffer: buffer}
		rows = f.body
	}
	var types parquet.TypeStore
	if at.Series != "" {
		types = storedTypes{c.Ledger(), at.Series}
	}
	f.encoder = s.encoder(f.format, rows, f.style, buffer, types)
	return f, nil
}

func (f *file) finish() error {
	if err := f.encoder.Finish(); err != nil {
		return err
	}
	if err := f.writeLines(f.headers); err != nil {
		return err
	}
	if f.body != nil {
		if _, err := io.Copy(f.text, f.body.Reader()); err != nil {
			return err
		}
	}
	if err := f.writeLines(f.trailers); err != nil {
		return err
	}
	return f.endText()
}
