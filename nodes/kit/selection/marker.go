package selection

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/flowrun/flowrun/store"
)

const (
	// markerLead is how much older than its file a marker can be, and still belong to the same delivery.
	markerLead = time.Minute
	// staleMarkerQuiet is how long a file with an older marker has to be unchanged.
	staleMarkerQuiet = 5 * time.Minute
)

// markers returns the times of a folder's done files by name, or nil if there is no DoneFile.
func (w *walker) markers(entries []store.Entry) map[string]time.Time {
	if w.isMarker == nil {
		return nil
	}
	markers := map[string]time.Time{}
	for _, e := range entries {
		if w.isMarker(e.Name) {
			markers[w.fold(e.Name)] = e.Modified
		}
	}
	return markers
}

// marked keeps the files that have their marker. An old marker may be left from the last delivery
// under that name, or only have kept its time in a copy, so its file is taken once it is no longer young.
func (w *walker) marked(ctx context.Context, files []store.Entry, markers map[string]time.Time) ([]store.Entry, error) {
	doubtful := map[string]bool{}
	files = slices.DeleteFunc(files, func(e store.Entry) bool {
		names := w.names
		names.File, names.Source = path.Base(e.Name), path.Base(e.Name)
		written, found := markers[w.fold(w.DoneFile.Expand(names))]
		if found && !written.IsZero() && e.Modified.Sub(written) > markerLead {
			doubtful[e.Name] = true
		}
		w.note(func(l *Listing) {
			if !found {
				l.Unfinished = append(l.Unfinished, e.Name)
			} else if !written.Before(e.Modified) {
				l.Vouched[e.Name] = true
			}
		})
		return !found
	})
	young := changedWithin(staleMarkerQuiet)
	waits := func(e store.Entry) bool { return doubtful[e.Name] && young(e) }
	files, err := Sharpen(ctx, w.at, files, waits)
	return slices.DeleteFunc(files, func(e store.Entry) bool {
		if waits(e) {
			w.log.Info("leaving a fresh file for a later run, because its marker is older than it is", "file", e.Name)
			w.note(func(l *Listing) { l.Unfinished = append(l.Unfinished, e.Name) })
		}
		return waits(e)
	}), err
}

func (w *walker) fold(name string) string {
	if w.CaseSensitive {
		return name
	}
	return strings.ToLower(name)
}
