package cli

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/flowrun/flowrun/internal/preview"
	"github.com/flowrun/flowrun/pins"
)

const maxPreviewedEntries = 10

var globMarks = regexp.MustCompile(`[][*?{}\\]|^!`)

// previewedEntry is a file in an archive, with its preview or the reason why it has none.
type previewedEntry struct {
	path    string
	size    int64
	preview *preview.Preview
	err     error
}

// previewArchive shows the first files of an archive. One that no decoder reads is no fault beside others, since EntryPattern can leave it out.
func (a *app) previewArchive(ctx context.Context, path string, archive *pins.FileStream, read previewNode, look func(*pins.FileStream) (*preview.Preview, error)) error {
	var entries []previewedEntry
	complete := true
	err := preview.Unpack(ctx, a.registry, archive, func(file *pins.FileStream) bool {
		if complete = len(entries) < maxPreviewedEntries; complete {
			p, err := look(file)
			entries = append(entries, previewedEntry{file.RelativePath, file.Size, p, err})
		}
		return complete
	})
	switch {
	case err != nil:
		return err
	case len(entries) == 0:
		return fmt.Errorf("%s holds no file; have it sent again", archive.Name)
	case !slices.ContainsFunc(entries, func(e previewedEntry) bool { return e.err == nil }):
		return fmt.Errorf("in %s: %w", archive.Name, entries[0].err)
	}
	var shown []any
	for i, e := range entries {
		if i > 0 && !a.json {
			a.console.print("\n")
		}
		if e.err != nil {
			if shown = append(shown, struct{ File, Error string }{e.path, e.err.Error()}); !a.json {
				a.console.printf("%s in %s cannot be shown: %v", e.path, archive.Name, e.err)
			}
			continue
		}
		unzip := previewNode{ID: "unzip", Type: "Unzip"}
		if len(entries) > 1 {
			unzip.Settings = map[string]any{"EntryPattern": globMarks.ReplaceAllString(e.path, `\$0`)}
		}
		nodes := []previewNode{read, unzip, {"decode", e.preview.Type, e.preview.Settings}}
		if shown = append(shown, previewJSON(e.path, e.preview, nodes)); !a.json {
			a.previewText(e.path+" in "+archive.Name, e.size, e.preview, nodes)
		}
		err = cmp.Or(err, firstRejected(e.path, e.preview))
	}
	if a.json {
		a.console.printJSON(struct {
			File     string
			Complete bool
			Entries  []any
		}{path, complete, shown}, "  ")
	} else if !complete {
		a.console.print("\nThe rest of the archive was not read.")
	}
	return err
}
