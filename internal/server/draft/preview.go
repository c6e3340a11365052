package draft

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/pins"
)

// How much of a test run is kept.
const (
	previewFiles  = 200 // on one wire
	previewTables = 20  // likewise
	previewCell   = 1000
	previewBytes  = 8 << 20 // of all cells
)

type wirePreview struct {
	Values int
	Files  []previewFile
	Tables []*table
	Errors []string

	rows int
	// isConsulted says that a node shows these rows, which it needs all of.
	isConsulted bool
}

type previewFile struct {
	Name     string
	Size     int64
	Modified time.Time `json:",omitzero"`
}

type table struct {
	Name    string
	File    string `json:",omitzero"`
	Columns []column
	Rows    [][]*string
	Count   int

	schema *pins.Schema
}

type column struct{ Name, Type string }

func newTable(schema *pins.Schema, redact func(string) string) *table {
	t := &table{Name: redact(schema.Name), schema: schema}
	for _, c := range schema.Columns {
		t.Columns = append(t.Columns, column{redact(c.Name), c.Type.String()})
	}
	return t
}

func shortened(cell string) string {
	if len(cell) > previewCell {
		return strings.ToValidUTF8(cell[:previewCell], "") + "…"
	}
	return cell
}

// endPreview is what left an outlet that has no wire, or what a node showed under a name.
type endPreview struct {
	Node, Pin string
	Preview   *wirePreview
}

// previews gathers what leaves a flow's outlets. The wires of one outlet share their preview.
type previews struct {
	wires    []*wirePreview
	ends     []endPreview
	shapes   map[string]host.NodeShape
	byOutlet map[string]*wirePreview
	redact   func(string) string
	stop     func()
	maxRows  int
	bytes    int
	sawData  bool
}

func outletKey(node, pin string) string { return strings.ToLower(node + "." + cmp.Or(pin, "Output")) }

func newPreviews(flow *runner.Flow, maxRows int, stop func()) *previews {
	p := &previews{byOutlet: map[string]*wirePreview{}, redact: flow.Redact, stop: stop, maxRows: maxRows}
	p.shapes, _ = flow.Shape()
	for _, wire := range flow.File().Wires {
		key := outletKey(wire.From.Node, wire.From.Pin)
		if p.byOutlet[key] == nil {
			p.byOutlet[key] = &wirePreview{}
		}
		p.wires = append(p.wires, p.byOutlet[key])
	}
	return p
}

func (p *previews) see(node, pin string, value pins.Value, from *pins.FileInfo) {
	w := p.byOutlet[outletKey(node, pin)]
	if w == nil {
		w = &wirePreview{isConsulted: !slices.ContainsFunc(p.shapes[node].Pins, func(own host.Pin) bool { return own.Name == pin })}
		p.byOutlet[outletKey(node, pin)], p.ends = w, append(p.ends, endPreview{node, pin, w})
	}
	w.Values++
	addFile := func(file *pins.FileStream) {
		p.sawData = true
		if len(w.Files) < previewFiles {
			w.Files = append(w.Files, previewFile{p.redact(cmp.Or(file.RelativePath, file.Name)), file.Size, file.Modified})
		}
	}
	switch v := value.(type) {
	case pins.File:
		addFile(v.Stream())
	case *pins.FileList:
		for _, file := range v.Files {
			addFile(file.Stream())
		}
	case *pins.Error:
		w.Errors = append(w.Errors[:min(len(w.Errors), previewFiles)], v.Message)
	case *pins.Records:
		if t := p.tableFor(w, v.Schema, from); t != nil {
			p.addRows(t, v)
		}
		w.rows += v.Len()
		if w.rows > maxTestRows && !w.isConsulted {
			p.stop()
		}
	}
}

// tableFor returns the table with these columns, or nil if the wire has too many others.
func (p *previews) tableFor(w *wirePreview, schema *pins.Schema, from *pins.FileInfo) *table {
	for _, t := range w.Tables {
		if t.schema.Name == schema.Name && slices.Equal(t.schema.Columns, schema.Columns) {
			return t
		}
	}
	if len(w.Tables) == previewTables {
		return nil
	}
	t := newTable(schema, p.redact)
	if from != nil {
		t.File = p.redact(from.RelativePath)
	}
	w.Tables = append(w.Tables, t)
	return t
}

func (p *previews) addRows(t *table, block *pins.Records) {
	t.Count += block.Len()
	for i := 0; i < block.Len() && len(t.Rows) < p.maxRows && p.bytes < previewBytes; i++ {
		row := make([]*string, len(t.Columns))
		for c, cell := range block.Row(i) {
			p.bytes += 16
			if cell.Type() == pins.Null {
				continue
			}
			text := shortened(p.redact(string(cell.In(block.Data()))))
			row[c], p.bytes = &text, p.bytes+len(text)
		}
		t.Rows = append(t.Rows, row)
	}
}
