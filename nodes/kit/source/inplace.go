package source

import (
	"context"
	"time"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/action"
	"github.com/flowrun/flowrun/nodes/kit/memory"
	"github.com/flowrun/flowrun/nodes/kit/selection"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/store"
)

// CheckInPlace is Check for a source that passes its files on where they are.
func (s *Source) CheckInPlace(c *engine.Checker) {
	s.Check(c)
	if c.Repeats() && !c.Reach().Output && !c.Given("DeduplicateFiles") {
		c.Warnf("DeduplicateFiles", "no output is behind this node, so every run will take the same files again; set this to true, or to false if that is meant")
	}
	if s.SequentialReads && s.Needs(memory.ByContent) {
		c.Errorf("DeduplicateBy", "Content reads each file twice, which SequentialReads rules out; use CollectFiles")
	}
}

// RunInPlace is Run for a source that passes its files on where they are.
func (s *Scan) RunInPlace() error { return s.Run(inPlace{s, s.Receipts.ExpectsLineEnds()}) }

type inPlace struct {
	*Scan
	expectsLineEnds bool
}

func (l inPlace) isLocal() bool { return l.At.Location().TransferProtocol == store.Local }

// Fetch reads a file ahead only where the decision to take it needs that, or where reading costs little.
func (l inPlace) Fetch(ctx context.Context, file *File) error {
	needed := l.Receipts.NeedsContent(&file.File) ||
		l.removesTaken() && selection.IsRough(file.Entry) || // no file is removed on a rough time alone
		l.expectsLineEnds && time.Now().Before(file.MidLineUntil) ||
		l.isLocal() && l.Output.Wired() && !l.Receipts.Repeats
	if !needed || l.SequentialReads {
		return nil
	}
	file.readAhead = true
	return file.Blame(l.inspect(ctx, &file.File))
}

func (l inPlace) Take(file *File, _ *pins.FileInfo, emit func() error) error {
	err := emit()
	// A download checks the size by itself. A file on this machine is read in place, and a new
	// version of it would be read under the old one's receipt.
	if err == nil && l.Output.Wired() && !l.SequentialReads && (l.isLocal() || l.Needs(memory.ByVersion) || l.removesTaken() || file.readAhead) {
		err = l.unchanged(l.Call, file)
	}
	return err
}

func (inPlace) Drop(*File)                                     {}
func (inPlace) KeepSkipped(*File) (string, error)              { return "", nil }
func (inPlace) AddOwnActions(action.When, *File, *action.Step) {}
func (inPlace) Plan(*File) string                              { return "pass it on" }

// Seen is the versions that the polls of one start have dealt with. It holds only files that are still listed.
type Seen map[string]store.Entry

// changed returns the listed files that are new or have changed, and forgets those that are gone.
func (seen Seen) changed(listed []store.Entry) (files []store.Entry) {
	var same []store.Entry
	for _, e := range listed {
		if before, ok := seen[e.Name]; ok && before.Same(e) {
			same = append(same, before)
		} else {
			files = append(files, e)
		}
	}
	clear(seen)
	for _, e := range same {
		seen.add(e)
	}
	return files
}

func (seen Seen) add(file store.Entry) {
	if seen != nil {
		seen[file.Name] = file
	}
}
