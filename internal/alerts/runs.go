package alerts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/state"
)

const (
	// pendingGrace lets the next runs try a step again before anyone is told.
	pendingGrace = 10 * time.Minute
	maxFiles     = 200 // that an alert lists
)

// trigger is where runs come from. Each fails and recovers by itself.
type trigger struct {
	ID        string
	Partition int `json:",omitempty"`
}

// outcome is a run that has ended, with what its state tells.
type outcome struct {
	runner.Ended
	failed, skipped []state.Receipt
	taken           map[string]bool // or set aside; of the files that open alerts list
	// explained says that the run's error is that of one of its files.
	explained bool
}

// AfterRun opens and closes the alerts that a run gives cause for. It is for [runner.Options].
func (m *Monitor) AfterRun(ended runner.Ended) {
	name := ended.Flow.Name()
	if ended.Flow.Deadline() != nil && ended.Run.TotalWithCalled().Files > 0 {
		m.checkDeadline(Watched{Flow: ended.Flow, History: ended.State}, true)
	}
	// Whoever aborts a run, or asks for a replay, sees its result. So a replay can only end alerts.
	if ended.Run.Error == engine.ErrAborted.Error() {
		return
	}
	o := m.readOutcome(ended)
	steps, stepsErr := batch.PendingSteps(ended.State)
	m.edit(func(e edit) {
		defer e.notePresent(map[string]string{name: ended.Flow.File().File})
		e.noteFiles(key{FileFailed, name}, o, o.failed)
		e.noteFiles(key{FileSkipped, name}, o, o.skipped)
		if ended.Run.Trigger == state.ReplayTrigger {
			return
		}
		if !ended.Called { // the caller's run fails with it
			e.noteRun(o)
		}
		if stepsErr == nil {
			e.notePending(o, steps)
		}
	})
}

// NoteSetAside takes files off their flow's alert at once, where its next run may be a day away.
func (b *Book) NoteSetAside(flow string, files []state.Receipt) error {
	o := outcome{taken: map[string]bool{}}
	for _, file := range files {
		o.taken[file.URL] = file.SetAside
	}
	return b.update(func(l *ledger) { edit{ledger: l, now: b.now()}.noteFiles(key{FileFailed, flow}, o, nil) })
}

func (m *Monitor) readOutcome(ended runner.Ended) outcome {
	o, run := outcome{Ended: ended, taken: map[string]bool{}}, ended.Run
	all, _ := m.read() // edit logs the error
	for _, kind := range []Kind{FileFailed, FileSkipped} {
		for _, url := range (edit{ledger: &all}).open(key{kind, ended.Flow.Name()}).Files {
			o.taken[url] = false
		}
	}
	if len(o.taken) > 0 {
		aside, _ := ended.State.SetAsideFiles() // the next run looks again
		for _, r := range aside {
			o.taken[r.URL] = true
		}
	}
	if run.FailedFiles+run.Differing == 0 && (run.Files == 0 || len(o.taken) == 0) {
		return o
	}
	// Without receipts, as on a full disk, the failure is told as the run's.
	_ = state.ScanReceipts(ended.State, run.ID, func(r state.Receipt) bool {
		_, listed := o.taken[r.URL]
		switch {
		case r.IsReplay() && !makesGood(ended.State, r):
		case r.Error != "":
			o.taken[r.URL] = false // it may be a new version of one that is set aside
			o.failed = append(o.failed[:min(len(o.failed), maxFiles)], r)
			o.explained = o.explained || strings.Contains(run.Error, r.Error)
		case r.Skipped:
			o.skipped = append(o.skipped[:min(len(o.skipped), maxFiles)], r)
		case listed:
			o.taken[r.URL] = true
		}
		return true
	})
	return o
}

// makesGood reports whether a replay has delivered a file that was set aside or skipped. One of an
// earlier file with the same name proves nothing.
func makesGood(history *state.Store, replayed state.Receipt) bool {
	first, _ := state.GetReceipt(history, replayed.Replays) // without it, the alert stays open
	return replayed.Committed() && first != nil && !first.Committed()
}

// noteRun keeps the alert open until each trigger that has failed has had a good run.
func (e edit) noteRun(o outcome) {
	k, own := key{RunFailed, o.Flow.Name()}, trigger{o.Run.Trigger, o.Run.Partition}
	r := e.open(k)
	plain, receivers := o.Flow.Triggers()
	others := slices.DeleteFunc(slices.Clone(r.Failing), func(t trigger) bool {
		gone := !slices.Contains(plain, t.ID) && !slices.Contains(receivers, t.ID) || t.Partition > o.Flow.Partitions()
		return gone || t.ID == own.ID && (t.Partition == own.Partition || t.Partition == 0 || own.Partition == 0)
	})
	switch {
	case o.Run.Status == state.Failed && !o.explained:
		r = e.raise(trouble{key: k, flow: k.subject, message: "a run failed: " + o.Run.Error})
		r.Failing = append(others, own)
		e.put(r)
	case o.Run.Status == state.Stopped, !r.isOpen():
	case len(others) > 0:
		r.Failing = others
		e.put(r)
	case o.explained:
		e.resolve(k, "runs get as far as their files again, though a file fails")
	default:
		e.resolve(k, "runs succeed again")
	}
}

// noteFiles keeps the alert open until each of its files has been taken or set aside. A good run
// alone proves nothing, since the file may only have been moved away.
func (e edit) noteFiles(k key, o outcome, found []state.Receipt) {
	was := e.open(k)
	files := slices.DeleteFunc(slices.Clone(was.Files), func(url string) bool { return o.taken[url] })
	r, isNews := was, false
	for _, receipt := range found {
		if slices.Contains(files, receipt.URL) {
			continue
		}
		if len(files) == maxFiles {
			r.Unlisted = true
			break
		}
		files, isNews = append(files, receipt.URL), true
	}
	switch {
	case len(found) > 0:
		unlisted := r.Unlisted
		r = e.raise(trouble{key: k, flow: k.subject, message: describeFiles(found[0], len(files)-1)})
		r.Files, r.Unlisted = files, unlisted
		if isNews && was.Recovered.IsZero() {
			r.addNews()
		}
		e.put(r)
	case len(files) < len(was.Files):
		r.Files = files
		if len(files) > 0 {
			r.Message = "still not taken: " + shorten(strings.Join(files, ", "))
		}
		e.put(r)
		if len(files) == 0 && !r.Unlisted {
			e.resolve(k, "the files have now been taken or set aside")
		}
	}
}

func describeFiles(first state.Receipt, others int) string {
	text := "a file failed: " + first.Error
	if first.Skipped {
		text = fmt.Sprintf("%s was skipped as a duplicate, although its content is new; `flowrun state forget` would have it taken", first.Name())
	}
	if others > 0 {
		text += fmt.Sprintf(" (and %d more)", others)
	}
	return text
}

func (e edit) notePending(o outcome, steps []batch.PendingStep) {
	k := key{StepPending, o.Flow.Name()}
	// On a cluster, the journal also has the steps that other partitions are about to do.
	stuck := slices.DeleteFunc(slices.Clone(steps), func(s batch.PendingStep) bool { return s.Attempts == 0 && s.LastError == "" })
	switch {
	case len(stuck) == 0:
		e.resolve(k, "no step is pending any more")
	case o.Run.Status != state.Failed || o.explained: // otherwise the run's alert tells of it
		message := fmt.Sprintf("a step stays pending (%d in all; see `flowrun state pending`): %s: %s", len(stuck), stuck[0].Summary, cmp.Or(stuck[0].LastError, "not done"))
		e.raise(trouble{key: k, flow: k.subject, message: o.Flow.Redact(message), grace: pendingGrace})
	}
}
