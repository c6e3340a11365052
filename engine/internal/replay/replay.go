// Package replay finds in a flow's history the files that a replay means, what they have delivered, and
// which files have come after them.
package replay

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/state"
)

// Choice is the files of a replay, and what the files that it leaves out have done since.
type Choice struct {
	Files []*host.ReplayFile
	// The latest of those others: by the Id of its source, by its name, and by each output of Files.
	BySource, ByName, ByOutput map[string]state.Receipt
}

type chooser struct {
	saved  *state.Store
	chosen map[state.ReceiptRef]state.Receipt
	// kin are all receipts, oldest first, of the URLs of the chosen files.
	kin map[string][]state.Receipt
}

// Choose returns the files that a request means. A file that has grown since stands for its longest version.
// If goesWithItsRun says so of a file, the other such files of its run are chosen too.
func Choose(saved *state.Store, request host.ReplayRequest, goesWithItsRun func(state.Receipt) bool) (*Choice, error) {
	c := &chooser{saved: saved, chosen: map[state.ReceiptRef]state.Receipt{}}
	if err := c.match(request); err != nil {
		return nil, err
	}
	if err := c.readKin(); err != nil {
		return nil, err
	}
	c.takeLongestVersions()
	if err := c.completeRuns(goesWithItsRun); err != nil {
		return nil, err
	}
	choice := &Choice{}
	for _, first := range c.chosen {
		choice.Files = append(choice.Files, &host.ReplayFile{First: first, Passes: c.passesOf(first), Notes: map[string]any{}})
	}
	slices.SortFunc(choice.Files, func(a, b *host.ReplayFile) int {
		return cmp.Or(strings.Compare(a.First.Run, b.First.Run), a.First.Seq-b.First.Seq)
	})
	return choice, choice.findOthers(saved)
}

// firstOf returns the receipt that stands for a file, however often it has been replayed.
func firstOf(r state.Receipt) state.ReceiptRef { return cmp.Or(r.Replays, r.Ref()) }

func (c *chooser) match(request host.ReplayRequest) error {
	if request.File == "" && request.Run == "" && request.Since.IsZero() && request.Until.IsZero() {
		return host.ErrNothingChosen
	}
	if named, err := state.GetReceipt(c.saved, state.ReceiptRef{Run: request.Run, Seq: request.Seq}); err != nil {
		return err
	} else if named != nil {
		request.Run, request.Seq = firstOf(*named).Run, firstOf(*named).Seq
	}
	var found []state.Receipt
	delivered := map[state.ReceiptRef]bool{} // by a replay
	remedy := "`flowrun runs --file` searches the history"
	err := c.saved.Receipts(request.Run, func(r state.Receipt) bool {
		switch {
		case r.IsReplay():
			delivered[r.Replays] = delivered[r.Replays] || r.Committed()
		case request.Seq != 0 && r.Seq != request.Seq, !r.Mentions(request.File):
		case r.Time.Before(request.Since), !request.Until.IsZero() && !r.Time.Before(request.Until):
		case r.Error != "" && !r.SetAside: // its source may still take it
			remedy = r.Name() + " has failed, and can be replayed once it is set aside with `flowrun set-aside`"
		default:
			found = append(found, r)
		}
		return true
	})
	if request.File != "" {
		found = state.Matching(found, request.File)
	} else if request.Run == "" { // dates alone do not bring back what was skipped or set aside
		found = slices.DeleteFunc(found, func(r state.Receipt) bool { return !r.Committed() && !delivered[r.Ref()] })
	}
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("%w has been taken; %s", state.ErrNoSuchFile, remedy)
	}
	for _, r := range found {
		c.chosen[r.Ref()] = r
	}
	return err
}

func (c *chooser) readKin() error {
	c.kin = map[string][]state.Receipt{}
	for _, r := range c.chosen {
		c.kin[r.URL] = nil
	}
	return c.saved.Receipts("", func(r state.Receipt) bool {
		if kin, wanted := c.kin[r.URL]; wanted {
			c.kin[r.URL] = append(kin, r)
		}
		return true
	})
}

// shorterVersions maps each of a URL's files that has grown to the one that it has grown from.
func shorterVersions(kin []state.Receipt) map[state.ReceiptRef]state.ReceiptRef {
	firsts, shorter := map[state.ReceiptRef]state.ReceiptRef{}, map[state.ReceiptRef]state.ReceiptRef{}
	for _, r := range kin {
		firsts[r.Ref()] = firstOf(r)
		if previous, known := firsts[r.Previous]; known && r.Grown {
			shorter[r.Ref()] = previous
		}
	}
	return shorter
}

// takeLongestVersions replaces a file with the one that it has grown into, which has its rows too.
func (c *chooser) takeLongestVersions() {
	for _, kin := range c.kin {
		shorter, delivered := shorterVersions(kin), map[state.ReceiptRef]bool{}
		for _, r := range kin {
			delivered[firstOf(r)] = delivered[firstOf(r)] || r.Committed()
		}
		for _, r := range kin {
			_, isChosen := c.chosen[r.Ref()]
			if _, follows := c.chosen[shorter[r.Ref()]]; follows && (isChosen || delivered[r.Ref()]) {
				delete(c.chosen, shorter[r.Ref()])
				c.chosen[r.Ref()] = r
			}
		}
	}
}

func (c *chooser) completeRuns(goesWithItsRun func(state.Receipt) bool) error {
	runs := map[string]bool{}
	for _, r := range c.chosen {
		if r.Committed() && goesWithItsRun(r) {
			runs[r.Run] = true
		}
	}
	for run := range runs {
		err := c.saved.Receipts(run, func(r state.Receipt) bool {
			if r.Committed() && goesWithItsRun(r) {
				c.chosen[r.Ref()] = r
			}
			return true
		})
		if err != nil {
			return err
		}
	}
	if len(runs) == 0 {
		return nil
	}
	return c.readKin()
}

func (c *chooser) passesOf(file state.Receipt) (passes []state.Receipt) {
	kin := c.kin[file.URL]
	shorter, versions := shorterVersions(kin), map[state.ReceiptRef]bool{}
	for version := file.Ref(); version != (state.ReceiptRef{}); version = shorter[version] {
		versions[version] = true
	}
	for _, r := range kin {
		if versions[firstOf(r)] && r.Committed() {
			passes = append(passes, r)
		}
	}
	return passes
}

func (c *Choice) findOthers(saved *state.Store) error {
	c.BySource, c.ByName, c.ByOutput = map[string]state.Receipt{}, map[string]state.Receipt{}, map[string]state.Receipt{}
	own, names, outputs := map[state.ReceiptRef]bool{}, map[string]bool{}, map[string]bool{}
	for _, file := range c.Files {
		names[file.First.Name()] = true
		for _, pass := range file.Passes {
			own[pass.Ref()] = true
			for _, output := range pass.Outputs {
				outputs[output] = true
			}
		}
	}
	return state.ScanReceipts(saved, "", func(r state.Receipt) bool {
		if !r.Committed() || r.IsReplay() && !r.Remembered() || own[r.Ref()] {
			return true
		}
		c.BySource[r.Node] = r
		if names[r.Name()] {
			c.ByName[r.Name()] = r
		}
		for _, output := range r.Outputs {
			if outputs[output] {
				c.ByOutput[output] = r
			}
		}
		return true
	})
}
