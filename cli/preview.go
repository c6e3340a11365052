package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"
	"github.com/spf13/cobra"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/internal/preview"
	"github.com/flowrun/flowrun/pins"
)

func (a *app) previewCommand() *cobra.Command {
	var encoding string
	var rows int
	command := &cobra.Command{
		Use:   "preview FILE",
		Short: "Show a file's format, columns and first rows, and the decoder that reads it so",
		Args:  cobra.ExactArgs(1),
		RunE:  func(c *cobra.Command, args []string) error { return a.preview(c.Context(), args[0], encoding, rows) },
	}
	command.Flags().StringVar(&encoding, "encoding", "", "the IANA `name` of the text's encoding, if it is not UTF-8")
	command.Flags().IntVar(&rows, "rows", 10, "the `number` of rows to show of each table")
	return command
}

// previewNode is a node as a flow file has it.
type previewNode struct {
	ID       string `json:"Id"`
	Type     string
	Settings map[string]any `json:",omitempty"`
}

func (a *app) preview(ctx context.Context, path, encoding string, rows int) error {
	info, err := os.Stat(path)
	if _, unknown := formats.Charset(encoding); unknown != nil {
		return usagef("%v", unknown)
	}
	switch {
	case err != nil:
		return usagef("%v", err)
	case !info.Mode().IsRegular():
		return usagef("%s is a folder or a pipe; give a file", path)
	case rows < 0:
		return usagef("--rows is negative; give 0 or more")
	}
	file := &pins.FileStream{Name: info.Name(), Size: info.Size(), Encoding: encoding,
		Open: func(context.Context) (io.ReadCloser, error) { return os.Open(path) }}
	look := func(file *pins.FileStream) (*preview.Preview, error) {
		p, err := preview.Look(ctx, file, formats.Settings{}, rows, slog.New(a.logHandler()))
		if err != nil && strings.Contains(err.Error(), "Encoding on ReadFile") {
			err = fmt.Errorf("%w (here: --encoding)", err)
		} else if err != nil && strings.Contains(err.Error(), "node before the decoder") {
			err = fmt.Errorf("%w (here: give the file that is inside)", err)
		}
		return p, err
	}
	read := previewNode{ID: "read", Type: "ReadFile"}
	if encoding != "" {
		read.Settings = map[string]any{"Encoding": encoding}
	}
	p, err := look(file)
	if err != nil && strings.Contains(err.Error(), "Unzip node") {
		return a.previewArchive(ctx, path, file, read, look)
	} else if err != nil {
		return err
	}
	nodes := []previewNode{read, {"decode", p.Type, p.Settings}}
	if a.json {
		a.console.printJSON(previewJSON(path, p, nodes), "  ")
	} else {
		a.previewText(file.Name, file.Size, p, nodes)
	}
	return firstRejected(file.Name, p)
}

func firstRejected(name string, p *preview.Preview) error {
	if len(p.Rejected) == 0 {
		return nil
	}
	return fmt.Errorf("%s, line %s, %s", name, p.Rejected[0].Line, p.Rejected[0].Reason)
}

func (a *app) previewText(name string, bytes int64, p *preview.Preview, nodes []previewNode) {
	a.console.printf("%s: %s, %s", name, p.Format, size(bytes))
	for _, table := range p.Tables {
		title := count(len(table.Schema.Columns), "column") + ", "
		if table.Schema.Name != "" {
			title = table.Schema.Name + ": " + title
		}
		if !p.Complete {
			title += "at least "
		}
		a.console.print("\n")
		a.console.printf("%s%s", title, count(table.Count, "row"))
		around := cmp.Or(table.Schema.PassedOver, new(pins.PassedOver))
		a.previewPassedOver("above", around.Titles)
		a.console.print(previewGrid(table))
		a.previewPassedOver("below", around.Footer)
	}
	if !p.Complete && len(p.Tables) > 0 && p.Tables[len(p.Tables)-1].Schema.PassedOver != nil {
		a.console.print("\nThe end of the file, with any footer, was not read.")
	}
	if len(p.Rejected) > 0 {
		a.console.print("\nRejected:")
	}
	for _, row := range p.Rejected {
		a.console.printf("  line %s, %s", row.Line, row.Reason)
	}
	a.console.print("\nTo read it in a flow:")
	for _, node := range nodes {
		a.console.printf("  %s,", jsonText(node))
	}
}

func (a *app) previewPassedOver(where string, rows [][]string) {
	for _, cells := range rows {
		a.console.printf("Passed over %s: %.200s", where, strings.Join(cells, " | "))
	}
}

// shownType goes by a column's cells, since a workbook or a JSON file types each by itself.
func shownType(table *preview.Table, column int) string {
	shown := pins.Null
	for _, row := range table.Rows {
		switch t := row[column].Type; {
		case t == pins.Null || t == shown:
		case shown == pins.Null:
			shown = t
		case min(t, shown) == pins.Integer && max(t, shown) == pins.Decimal:
			shown = pins.Decimal
		default:
			return "mixed"
		}
	}
	return cmp.Or(shown, table.Schema.Columns[column].Type).String()
}

// previewWidth is the most that a cell may take of a terminal's line.
const previewWidth = 40

// previewGrid lines cells up by their width on a terminal, which tabwriter does not know.
func previewGrid(table *preview.Table) string {
	lines := make([]string, len(table.Rows)+2)
	for i, column := range table.Schema.Columns {
		cells, width := []string{column.Name, "(" + shownType(table, i) + ")"}, 0
		for _, row := range table.Rows {
			cells = append(cells, row[i].Text)
		}
		for n, cell := range cells {
			cell = fmt.Sprintf("%.*s", utf8.UTFMax*previewWidth, cell)
			cells[n] = runewidth.Truncate(printable(cell), previewWidth, "…")
			width = max(width, runewidth.StringWidth(cells[n]))
		}
		for n, cell := range cells {
			lines[n] += runewidth.FillRight(cell, width+2)
		}
	}
	return strings.Join(lines, "\n")
}

func previewJSON(path string, p *preview.Preview, nodes []previewNode) any {
	type column struct{ Name, Type string }
	type table struct {
		Name           string `json:",omitempty"`
		Columns        []column
		Rows           [][]json.RawMessage
		RowsRead       int
		Titles, Footer [][]string `json:",omitempty"`
	}
	tables := []table{}
	for _, from := range p.Tables {
		around := cmp.Or(from.Schema.PassedOver, new(pins.PassedOver))
		t := table{from.Schema.Name, []column{}, [][]json.RawMessage{}, from.Count, around.Titles, around.Footer}
		for i, c := range from.Schema.Columns {
			t.Columns = append(t.Columns, column{c.Name, shownType(from, i)})
		}
		for _, row := range from.Rows {
			var values []json.RawMessage
			for _, value := range row {
				values = append(values, value.JSON())
			}
			t.Rows = append(t.Rows, values)
		}
		tables = append(tables, t)
	}
	return struct {
		File, Format string
		Complete     bool
		Tables       []table
		Rejected     []preview.Rejected `json:",omitempty"`
		Nodes        []previewNode
	}{path, p.Format, p.Complete, tables, p.Rejected, nodes}
}

func jsonText(value any) string {
	text, _ := json.Marshal(value) // strings and plain settings cannot fail
	return string(text)
}
