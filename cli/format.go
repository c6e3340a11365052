package cli

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/flowrun/flowrun/state"
)

// showList prints items as a JSON list or as a table. The header's columns are separated by commas.
func showList[T any](a *app, items []T, none, header string, cells func(T) []any) {
	switch {
	case a.json:
		a.console.printJSON(append([]T{}, items...), "  ")
	case len(items) == 0:
		a.console.printf("%s", none)
	default:
		var b strings.Builder
		table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, strings.ReplaceAll(header, ",", "\t"))
		for _, item := range items {
			var row []string
			for _, cell := range cells(item) {
				row = append(row, printable(fmt.Sprint(cell)))
			}
			fmt.Fprintln(table, strings.Join(row, "\t"))
		}
		table.Flush()
		a.console.print(b.String())
	}
}

// showOne prints a result as JSON, indented as for printJSON, or else as a line of text.
func (a *app) showOne(result any, indent, format string, args ...any) {
	if a.json {
		a.console.printJSON(result, indent)
	} else {
		a.console.printf(format, args...)
	}
}

// count gives a number with its noun, as in "1 file" and "1,200 files".
func count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

func clock(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Local().Format(time.DateTime)
}

func took(run state.Run) string {
	if run.End.IsZero() {
		return "-"
	}
	return run.End.Sub(run.Start).Round(time.Millisecond).String()
}

// summary says in one line how a run went, less its error.
func summary(flow string, run state.Run) string {
	text := fmt.Sprintf("%s: %s", flow, run.Status)
	if !run.End.IsZero() {
		text += " after " + took(run)
	}
	text += fmt.Sprintf(": %s, %s, %s", count(run.Files, "file"), size(run.Bytes), count(run.Rows, "row"))
	if run.FailedFiles > 0 {
		text += "; " + count(run.FailedFiles, "file") + " failed"
	}
	if run.Skipped > 0 {
		text += "; " + count(run.Skipped, "duplicate") + " skipped"
	}
	if run.Differing > 0 {
		text += ", " + humanize.Comma(run.Differing) + " with different content"
	}
	if run.SetAside > 0 {
		text += "; " + count(run.SetAside, "file") + " set aside"
	}
	if run.Rejected > 0 {
		text += "; " + count(run.Rejected, "row") + " rejected"
	}
	if run.Waiting > 0 {
		text += "; " + count(run.Waiting, "file") + " left for a later run"
	}
	if run.Warnings > 0 {
		text += "; " + count(run.Warnings, "warning")
	}
	return text
}
