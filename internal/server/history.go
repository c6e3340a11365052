package server

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/flowrun/flowrun/internal/scheduler"
	"github.com/flowrun/flowrun/state"
)

// file is a record of the history as the API has it.
type file struct {
	Flow, Name string
	state.Receipt
	Outputs []string // also when there are none
}

func fileOf(f *scheduler.Flow, record state.Receipt) file {
	return file{f.ID, record.Name(), record, record.Outputs}
}

type files struct {
	Files []file
	More  bool
}

func listRuns(x *exchange, f *scheduler.Flow) error {
	limit, err := x.number("limit", 50, 1000)
	if err != nil {
		return err
	}
	runs, err := f.History().Runs(0) // the history has some 2,100 at most
	if err != nil {
		return err
	}
	before, busy := x.query("before"), x.flag("busy")
	runs = slices.DeleteFunc(runs, func(r state.Run) bool {
		return before != "" && r.ID >= before || busy && r.Status == state.Succeeded && r.Files+r.FailedFiles+r.Differing == 0
	})
	return x.reply(map[string]any{"Runs": runs[:min(len(runs), limit)], "More": len(runs) > limit})
}

func listFiles(x *exchange, f *scheduler.Flow) error {
	limit, limitErr := x.number("limit", 100, 1000)
	after, afterErr := x.number("after", 0, math.MaxInt)
	if err := cmp.Or(limitErr, afterErr); err != nil {
		return err
	}
	var page files
	err := f.History().Receipts(x.PathValue("run"), func(record state.Receipt) bool {
		if page.More = len(page.Files) == limit; record.Seq > after && !page.More {
			page.Files = append(page.Files, fileOf(f, record))
		}
		return !page.More
	})
	if err != nil {
		return err
	}
	return x.reply(page)
}

// recordOf returns the file that the request's path names.
func recordOf(x *exchange, f *scheduler.Flow) (state.Receipt, error) {
	seq, _ := strconv.Atoi(x.PathValue("seq")) // no file has the Seq 0
	record, found, err := f.History().Receipt(state.ReceiptRef{Run: x.PathValue("run"), Seq: seq})
	if err == nil && !found {
		err = failf(http.StatusNotFound, "the history has no such file; it keeps the last %d, and those that still count as taken", state.KeepReceipts)
	}
	return record, err
}

func (s *Server) traceFile(x *exchange, f *scheduler.Flow) error {
	const mostOthers = 20
	record, err := recordOf(x, f)
	if err != nil {
		return err
	}
	trail := struct {
		File                          file
		Run                           *state.Run `json:",omitzero"`
		Marked, Failing, OriginalKept bool
		LocalOutputs                  []string
		Others                        []file
	}{File: fileOf(f, record)}
	trail.OriginalKept, trail.LocalOutputs = s.downloadable(record)
	runs, err := f.History().Runs(0)
	if i := slices.IndexFunc(runs, func(r state.Run) bool { return r.ID == record.Run }); i >= 0 {
		trail.Run = &runs[i]
	}
	marked, marksErr := isMarked(f, record)
	namesakes, searchErr := search([]*scheduler.Flow{f}, record.Name(), 50*mostOthers)
	if err = cmp.Or(err, marksErr, searchErr); err != nil {
		return err
	}
	others := slices.DeleteFunc(namesakes.Files, func(other file) bool {
		return other.URL != record.URL || other.Run == record.Run && other.Seq == record.Seq
	})
	trail.Failing = record.Error != "" && !record.SetAside && record.Place != (state.Place{}) &&
		!slices.ContainsFunc(others, func(other file) bool { return other.Ref().IsAfter(record.Ref()) })
	trail.Marked, trail.Others = marked, others[:min(len(others), mostOthers)]
	return x.reply(trail)
}

// chosenFlows returns the flow, or the instances of the file, that the query names, or else all.
func (s *Server) chosenFlows(x *exchange) ([]*scheduler.Flow, error) {
	if x.query("flow") == "" {
		return s.scheduler.Flows(), nil
	}
	return s.scheduler.OfFile(x.query("flow"))
}

func (s *Server) searchFiles(x *exchange) error {
	chosen, err := s.chosenFlows(x)
	limit, limitErr := x.number("limit", 50, 500)
	if err = cmp.Or(err, limitErr); err != nil {
		return err
	}
	found, err := search(chosen, strings.TrimSpace(x.query("q")), limit)
	if err != nil {
		return err
	}
	return x.reply(found)
}

// search asks each flow's index, and opens only the stores that have one of the newest matches.
func search(flows []*scheduler.Flow, part string, limit int) (found files, err error) {
	type match struct {
		flow *scheduler.Flow
		state.ReceiptRef
	}
	var matches []match
	for _, f := range flows {
		refs, err := f.Search(part, limit+1)
		if err != nil {
			return found, fmt.Errorf("cannot search the history of %s: %w", f.ID, err)
		}
		for _, ref := range refs {
			matches = append(matches, match{f, ref})
		}
	}
	slices.SortFunc(matches, func(a, b match) int { return cmp.Or(strings.Compare(b.Run, a.Run), b.Seq-a.Seq) })
	matches = slices.Compact(matches) // a run that has just ended may be found twice
	for _, m := range matches[:min(len(matches), limit)] {
		if record, kept, err := m.flow.History().Receipt(m.ReceiptRef); err != nil {
			return found, err
		} else if kept {
			found.Files = append(found.Files, fileOf(m.flow, record))
		}
	}
	found.More = len(matches) > limit && len(found.Files) == limit
	return found, nil
}
