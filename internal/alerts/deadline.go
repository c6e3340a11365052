package alerts

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/flowrun/flowrun/deadline"
	"github.com/flowrun/flowrun/state"
)

// longestCatchUp bounds how far back deadlines are judged after flowrun was down.
const longestCatchUp = 35 * 24 * time.Hour

// Standing is how a flow's deadline stands. The API's description explains its fields.
type Standing struct {
	State           string
	Due, Next       time.Time
	Files, Expected int
}

// tally is what is known of a flow's deadlines. The flow's history has the truth; this spares reading it.
type tally struct {
	// Judged is the time up to which deadlines have been judged.
	Judged time.Time
	count
}

// count is the files of one period, up to as many as are due.
type count struct {
	Due   time.Time
	Files int
	Last  time.Time `json:",omitzero"` // when the last of them was taken
}

// NoteRestored is told the paths of the files that a backup has put back. If the alerts are among them, the deadlines
// that have passed since the backup are not judged: their files may have come, and the restored history lacks them.
func (b *Book) NoteRestored(paths []string) error {
	if !slices.ContainsFunc(paths, func(path string) bool { return filepath.Base(path) == filepath.Base(b.path) }) {
		return nil
	}
	return b.update(func(l *ledger) {
		for name, known := range l.Deadlines {
			known.Judged = b.now()
			l.Deadlines[name] = known
		}
	})
}

// checkDeadline judges the deadlines that have passed, and with recount counts the files of the current one.
func (m *Monitor) checkDeadline(w Watched, recount bool) Standing {
	all, _ := m.read() // edit logs the error
	return m.judge(w, all.Deadlines[w.Flow.Name()], recount)
}

func (m *Monitor) judge(w Watched, known tally, recount bool) Standing {
	d, name, now := w.Flow.Deadline(), w.Flow.Name(), m.now()
	current := d.Current(now)
	var counts []count
	if !known.Judged.IsZero() { // a deadline that is new has not been missed
		since := slices.MaxFunc([]time.Time{known.Judged, now.Add(-longestCatchUp)}, time.Time.Compare)
		for p := d.Next(since); !p.Due.After(now); p = d.Next(p.Due) {
			counts = append(counts, m.countFiles(w, p, known.count))
		}
	}
	if len(counts) == 0 && !known.Judged.IsZero() && !recount {
		return standing(d, current, known.count, now)
	}
	latest := m.countFiles(w, current, known.count)
	m.edit(func(e edit) {
		known = e.Deadlines[name]
		for _, c := range counts {
			if c.Due.After(known.Judged) { // no other process was first
				e.noteDeadline(name, d, c.atLeast(known.count), true)
				known.Judged = c.Due
			}
		}
		if known.Judged.IsZero() {
			known.Judged = now
		}
		known.count = latest.atLeast(known.count)
		e.noteDeadline(name, d, known.count, false)
		e.Deadlines[name] = known
	})
	return standing(d, current, known.count, now)
}

func (c count) atLeast(other count) count {
	if other.Due.Equal(c.Due) && other.Files > c.Files {
		return other
	}
	return c
}

// noteDeadline opens the alert if a deadline that has just passed was missed, and closes it if the files are there.
func (e edit) noteDeadline(name string, d *deadline.Deadline, c count, justPassed bool) {
	k, complete := key{DeadlineMissed, name}, c.Files >= d.Files
	at := func(t time.Time) string { return t.In(d.Zone()).Format(timeLayout) }
	late := c.Last.After(c.Due)
	if justPassed && (!complete || late) {
		message := fmt.Sprintf("the deadline of %s for %s was missed", at(c.Due), english.Plural(d.Files, "file", ""))
		if !complete {
			message += fmt.Sprintf("; %d taken so far", c.Files)
		}
		r := e.raise(trouble{key: k, flow: name, message: message})
		r.addNews()
		e.put(r)
	}
	if complete && late {
		e.resolve(k, fmt.Sprintf("the files due %s have come after all, at %s", at(c.Due), at(c.Last)))
	} else if complete {
		e.resolve(k, fmt.Sprintf("the files due %s have come in time, but the earlier ones did not come", at(c.Due)))
	}
}

// countFiles reads the history, unless the period is known to have all its files.
func (m *Monitor) countFiles(w Watched, p deadline.Period, known count) count {
	d := w.Flow.Deadline()
	c := count{Due: p.Due.UTC()}.atLeast(known)
	if c.Files >= d.Files {
		return c
	}
	times, err := takenBetween(w.History, p.Opens, d.Next(p.Due).Opens, d.Files)
	if err != nil {
		m.options.Log.Error("cannot count the files for the deadline", "flow", w.Flow.Name(), "error", w.Flow.Redact(err.Error()))
	}
	if len(times) > c.Files {
		c.Files, c.Last = len(times), times[len(times)-1].UTC()
	}
	return c
}

// takenBetween returns when the first files from one time up to another were taken, in order.
func takenBetween(history *state.Store, from, until time.Time, most int) (times []time.Time, err error) {
	runs, err := history.Runs(0)
	for _, run := range slices.Backward(runs) {
		if run.Trigger == state.ReplayTrigger { // its files came earlier
			continue
		}
		if !run.End.Before(from) && run.End.Before(until) { // the receipts of these are in other flows' histories
			times = append(times, slices.Repeat([]time.Time{run.End}, min(int(run.Called.Files), most))...)
		}
		hasEnded := !run.End.IsZero()
		if err != nil || len(times) >= most || !run.Start.Before(until) || hasEnded && (run.Files == 0 || run.End.Before(from)) {
			continue
		}
		err = state.ScanReceipts(history, run.ID, func(r state.Receipt) bool {
			if r.Error == "" && !r.Skipped && !r.Time.Before(from) && r.Time.Before(until) {
				times = append(times, r.Time)
			}
			return len(times) < most
		})
	}
	slices.SortFunc(times, time.Time.Compare)
	return times[:min(len(times), most)], err
}

func standing(d *deadline.Deadline, current deadline.Period, known count, now time.Time) Standing {
	c := count{Due: current.Due}.atLeast(known)
	s := Standing{State: "waiting", Due: current.Due, Next: d.Next(now).Due, Files: min(c.Files, d.Files), Expected: d.Files}
	switch complete := c.Files >= d.Files; {
	case complete && c.Last.After(c.Due):
		s.State = "late"
	case complete:
		s.State = "met"
	case !now.Before(c.Due):
		s.State = "missed"
	}
	return s
}
