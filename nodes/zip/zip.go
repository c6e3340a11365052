// Package zip is the Zip node.
package zip

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zip"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/nodes/kit/scratch"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

// Type declares the node.
var Type = engine.Consumer("Zip", `Packs the files of a batch into one zip archive.
The archive is passed on when the batch ends; a batch without files gives none. Entries keep their subfolders, and a repeated name gets a number.`,
	(*node).begin)

type node struct {
	Output   engine.Output[*pins.FileStream] `doc:"The archive."`
	Continue engine.Continue

	Name       expr.Template `default:"files_%TIMESTAMP%.zip" doc:"The archive's name. Name tokens stand for its first file."`
	BatchScope engine.BatchScope
}

func (n *node) Check(c *engine.Checker) {
	if n.Name.IsZero() || strings.Contains(n.Name.String(), "/") {
		c.Errorf("Name", "give a name without a folder, such as orders_%%DATE%%.zip; the folder belongs in the writer's Path")
	}
}

// archive is one batch's zip.
type archive struct {
	*node
	call    *engine.Call
	name    string
	content *spill.Buffer
	writer  *zip.Writer
	entries map[string]int // how often each name has come, in lower case, as on the systems that unpack it
}

func (n *node) begin(c *engine.Call) (engine.Sink[pins.File], error) {
	content := scratch.NewBuffer(c)
	return &archive{n, c, n.Name.Expand(c.Names()), content, zip.NewWriter(content), map[string]int{}}, nil
}

func (a *archive) Add(file pins.File) error {
	stream := file.Stream()
	header := &zip.FileHeader{Name: a.entryName(stream), Method: zip.Deflate, Modified: stream.Modified}
	header.SetMode(0o644)
	entry, err := a.writer.CreateHeader(header)
	if err != nil {
		return err
	}
	return stream.Open.CopyTo(a.call, entry)
}

func (a *archive) entryName(stream *pins.FileStream) string {
	// On Windows a backslash would separate folders, and could lead out of the one that is unpacked into.
	wanted := strings.ReplaceAll(cmp.Or(stream.RelativePath, stream.Name), `\`, "_")
	name := wanted
	for a.entries[strings.ToLower(name)] > 0 {
		a.entries[strings.ToLower(wanted)]++
		name = paths.WithSuffix(wanted, strconv.Itoa(a.entries[strings.ToLower(wanted)]))
	}
	a.entries[strings.ToLower(name)] = 1
	return name
}

func (a *archive) Finish() error {
	defer a.Abort()
	if err := a.writer.Close(); err != nil {
		return err
	}
	file := a.content.File()
	return a.Output.Emit(&pins.FileStream{Name: a.name, RelativePath: a.name, Size: file.Size(), Modified: a.call.Now(), Open: file.Open})
}

func (a *archive) Abort() { a.content.Discard() }
