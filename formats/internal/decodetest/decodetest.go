// Package decodetest reads texts with a format, for the tests of readers.
package decodetest

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/encode"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

// Stream returns a file with this content.
func Stream(name, content string) *pins.FileStream {
	return &pins.FileStream{Name: name, Size: int64(len(content)), Open: func(context.Context) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(content)), nil
	}}
}

// Result is what a file gave.
type Result struct {
	Rows     []string // each as a JSON object, after its schema's name if it has one
	Rejected []string // each as line: reason
	Schemas  []*pins.Schema
	Err      error
}

// String gives the rows and then the rejections on one line, or else the error.
func (r Result) String() string {
	if r.Err != nil {
		return "error: " + r.Err.Error()
	}
	return strings.Join(append(r.Rows[:len(r.Rows):len(r.Rows)], r.Rejected...), " ")
}

// Read decodes a file. It fails the test on a cell that breaks the rules of its type, and on an
// error that does not blame the file.
func Read(t testing.TB, format formats.Format, settings formats.Settings, file *pins.FileStream) (r Result) {
	t.Helper()
	open, release, err := formats.Load(t.Context(), format, file, spill.SystemFiles)
	if err != nil && !pins.IsBadFile(err) {
		t.Fatal(err)
	} else if err != nil {
		return Result{Err: err}
	}
	defer release()
	r.Err = settings.Decode(t.Context(), formats.Job{
		File: file.Name, Now: time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC), Log: slog.New(slog.DiscardHandler),
		Open: open,
		Output: func(block *pins.Records) error {
			if len(r.Schemas) == 0 || r.Schemas[len(r.Schemas)-1] != block.Schema {
				r.Schemas = append(r.Schemas, block.Schema)
			}
			for i := range block.Len() {
				r.Rows = append(r.Rows, block.Schema.Name+object(t, block, i))
			}
			return nil
		},
		Rejected: func(block *pins.Records) error {
			for i := range block.Len() {
				r.Rejected = append(r.Rejected, fmt.Sprintf("%s: %s", block.Row(i)[1].In(block.Data()), block.Row(i)[3].In(block.Data())))
			}
			return nil
		},
	})
	if r.Err != nil && !pins.IsBadFile(r.Err) {
		t.Fatal(r.Err)
	}
	return r
}

func object(t testing.TB, block *pins.Records, row int) string {
	var members []string
	for i, cell := range block.Row(row) {
		text := string(cell.In(block.Data()))
		if !utf8.ValidString(text) || cell.IsPlain() && !encode.IsPlain([]byte(text)) {
			t.Fatalf("%q is not UTF-8, or is wrongly marked plain", text)
		}
		switch cell.Type() {
		case pins.Null:
			text = "null"
		case pins.Text, pins.Date, pins.DateTime:
			text = quote(text)
		default:
			if !json.Valid([]byte(text)) || strings.ContainsAny(text, "\r\n") {
				t.Fatalf("%q is no %s", text, cell.Type())
			}
		}
		members = append(members, quote(block.Schema.Columns[i].Name)+":"+text)
	}
	return "{" + strings.Join(members, ",") + "}"
}

func quote(text string) string { return string(encode.AppendJSONString(nil, []byte(text))) }

// Expect checks the [Result.String] of a text. A want that ends in ... is only its start.
func Expect(t testing.TB, format formats.Format, settings formats.Settings, text, want string) {
	t.Helper()
	got := Read(t, format, settings, Stream("f", text)).String()
	if start, open := strings.CutSuffix(want, "..."); got != want && (!open || !strings.HasPrefix(got, start)) {
		t.Errorf("%+v on %.200q:\n got %.400s\nwant %s", format, text, got, want)
	}
}
