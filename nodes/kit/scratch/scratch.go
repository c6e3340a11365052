// Package scratch keeps content that a node needs whole. What does not fit in memory goes to the
// flow's private folder.
package scratch

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

// Files creates temporary files in the flow's private folder.
func Files(c *engine.Call) spill.Files {
	return func() (*os.File, error) {
		file, _, err := c.Ledger().Scratch()
		return file, err
	}
}

// NewBuffer returns an empty buffer, which fails once the run is aborted.
func NewBuffer(c *engine.Call) *spill.Buffer { return spill.NewBuffer(c, Files(c)) }

// ReaderAt opens a stream for reading at any offset. It copies the content only if it has to.
func ReaderAt(c *engine.Call, stream *pins.FileStream) (*spill.File, error) {
	return spill.Open(c, stream, Files(c))
}

// WithoutEnding returns a stream's path less its ending, if that is one of these, in any letter case.
func WithoutEnding(stream *pins.FileStream, endings ...string) string {
	whole, ending := cmp.Or(stream.RelativePath, stream.Name), path.Ext(stream.Name)
	if ending != stream.Name && slices.Contains(endings, strings.ToLower(ending)) {
		return strings.TrimSuffix(whole, ending)
	}
	return whole
}
