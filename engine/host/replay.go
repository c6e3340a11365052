package host

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flowrun/flowrun/state"
)

// ReplayRequest says which of a flow's files are to be taken again, from their kept originals. A file has to meet
// every condition that is given.
type ReplayRequest struct {
	// File is a text for [state.Matching].
	File string
	// Since and Until bound the time at which a file was first taken; Until itself is too late.
	Since, Until time.Time `json:",omitzero"`
	// Run and Seq name one run of the history, or one file of it.
	Run string
	Seq int
	// DryRun only says what would happen. Confirmed accepts the effects that are a Risk.
	DryRun, Confirmed bool
}

// ErrNothingChosen is why a request without any condition is refused.
var ErrNothingChosen = errors.New("say which files to replay: by name, by dates or by their run")

// SetDates sets Since and Until from dates or times as people type them. Either may be empty. One without an
// offset is in this machine's zone, and a date as the end includes that day.
func (r *ReplayRequest) SetDates(since, until string) (err error) {
	if r.Since, _, err = parseDate(since); err != nil {
		return err
	}
	end, isDay, err := parseDate(until)
	if r.Until = end; isDay {
		r.Until = end.AddDate(0, 0, 1)
	}
	if err == nil && !end.IsZero() && !r.Since.Before(r.Until) {
		err = errors.New("the period ends before it begins; swap the two dates")
	}
	return err
}

func parseDate(text string) (t time.Time, isDay bool, err error) {
	plain := strings.Replace(strings.ToUpper(strings.TrimSpace(text)), "T", " ", 1)
	if plain == "" {
		return t, false, nil
	}
	for i, layout := range []string{"2006-1-2", "2006-1-2 15:04", "2006-1-2 15:04:05", "2006-1-2 15:04Z07:00", "2006-1-2 15:04:05Z07:00"} {
		if t, err = time.ParseInLocation(layout, plain, time.Local); err == nil {
			return t, i == 0, nil
		}
	}
	return t, false, fmt.Errorf(`%q is no date; give one such as 2026-04-12, "2026-04-12 07:30" or 2026-04-12T07:30:00+02:00`, text)
}

// Replay is the plan of a replay and, once that is carried out, its result.
type Replay struct {
	Outcome ReplayOutcome
	// Files are in the order in which they were first taken.
	Files []*ReplayFile
	// Runs has a run for each earlier one whose files are replayed.
	Runs []state.Run
}

// Objection gives the first reason why the replay is impossible or unconfirmed, or "".
func (r *Replay) Objection() string {
	for _, file := range r.Files {
		if file.Problem != "" {
			return fmt.Sprintf("%s of %s cannot be replayed: %s", file.First.Name(), file.First.Time.Local().Format(time.DateTime), file.Problem)
		}
		if i := slices.IndexFunc(file.Effects, isRisk); i >= 0 && r.Outcome == ReplayUnconfirmed {
			return fmt.Sprintf("for %s, the node %q %s", file.First.Name(), file.Effects[i].Node, file.Effects[i].Text)
		}
	}
	return ""
}

// ReplayOutcome is how far a replay has come.
type ReplayOutcome string

// The outcomes. Only the last two have changed anything.
const (
	ReplayImpossible  ReplayOutcome = "impossible"  // a file has a Problem
	ReplayPlanned     ReplayOutcome = "planned"     // it is a dry run
	ReplayUnconfirmed ReplayOutcome = "unconfirmed" // an effect is a Risk
	ReplayIncomplete  ReplayOutcome = "incomplete"  // a run failed or was stopped, and the files without a Result are as they were
	ReplayDone        ReplayOutcome = "done"
)

// ReplayFile is one file of a replay.
type ReplayFile struct {
	// First is the file's own receipt.
	First state.Receipt
	// Passes are the receipts, oldest first, under which its rows have been delivered: its own, those of
	// the shorter files that it has grown from, and those of earlier replays.
	Passes []state.Receipt
	// Problem, unless empty, says why it cannot be replayed.
	Problem string `json:",omitempty"`
	Effects []ReplayEffect
	// Result is its new receipt.
	Result *state.Receipt `json:",omitempty"`

	// Source is the Id that its source has now.
	Source string `json:"-"`
	// Notes are what nodes have found while planning, by their ids.
	Notes map[string]any `json:"-"`
}

// ReplayEffect is one thing that a replay does at a node.
type ReplayEffect struct {
	Node, Text string
	// Risk says that it may double data, or put old data in the place of newer.
	Risk bool `json:",omitempty"`
}

// IsRisky reports whether replaying the file has to be confirmed.
func (f *ReplayFile) IsRisky() bool { return slices.ContainsFunc(f.Effects, isRisk) }

func isRisk(e ReplayEffect) bool { return e.Risk }

// LeftAlone returns, once the file is replayed, its earlier outputs that the replay has not written to.
func (f *ReplayFile) LeftAlone() []string {
	if f.Result == nil || !f.Result.Committed() {
		return nil
	}
	return slices.DeleteFunc(f.Delivered(), func(output string) bool {
		return slices.Contains(f.Result.Outputs, output) || slices.Contains(f.Result.Pending, output)
	})
}

// Delivered returns the outputs of the file's Passes, each once.
func (f *ReplayFile) Delivered() (outputs []string) {
	for _, pass := range f.Passes {
		for _, output := range pass.Outputs {
			if !slices.Contains(outputs, output) {
				outputs = append(outputs, output)
			}
		}
	}
	return outputs
}
