package runner

import (
	"cmp"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/state/datafile"
)

// servedTimes records how far the timers of a flow have been served, so that a start can tell what was missed.
// It is a file beside the state, since timers go on while the state is closed.
type servedTimes struct {
	path   string
	log    *slog.Logger
	timers map[string]catchUpTimer // by id
}

// catchUpTimer is a timer that makes up for missed times.
type catchUpTimer struct {
	host.Predictable
	key        string // changes with the schedule, since a new one has missed nothing
	runOnStart bool
}

// servedUntil is the file's content, by the timers' keys.
type servedUntil map[string]time.Time

func (f *Flow) servedTimesPath() string {
	return datafile.Path(f.options.DataDir, "timers", filepath.Base(state.Dir("", f.Name()))+".json")
}

func (f *Flow) servedTimes() servedTimes {
	s := servedTimes{f.servedTimesPath(), cmp.Or(f.options.Log, slog.New(slog.DiscardHandler)).With("flow", f.Name()), map[string]catchUpTimer{}}
	for _, trigger := range f.repeating() {
		timer, ok := trigger.Node.(interface {
			host.Timetabled
			host.Predictable
		})
		if !ok {
			continue
		}
		if table := timer.Timetable(); table.CatchUp {
			s.timers[trigger.ID] = catchUpTimer{timer, trigger.ID + " " + table.Cron + " " + table.Zone, table.RunOnStart}
		}
	}
	return s
}

// ForgetMissedTimes leaves the next [Flow.Watch] nothing to make up for, as after a pause.
func (f *Flow) ForgetMissedTimes() {
	if s := f.servedTimes(); s.exists() {
		s.update(func(until *servedUntil) { clear(*until) })
	}
}

func (s servedTimes) exists() bool {
	_, err := os.Stat(s.path)
	return !errors.Is(err, fs.ErrNotExist)
}

// begin starts the record of each new timer, drops those of former ones, and returns the ids of the timers that owe a run.
func (s servedTimes) begin(now time.Time) (missed []string) {
	if len(s.timers) == 0 && !s.exists() {
		return nil
	}
	s.update(func(until *servedUntil) {
		kept := servedUntil{}
		for id, timer := range s.timers {
			last := cmp.Or((*until)[timer.key], now)
			kept[timer.key] = last
			if slot := timer.Next(last, last); !slot.IsZero() && !slot.After(now) && !timer.runOnStart {
				s.log.Info("making up for a missed run", "node", id, "due", slot.Format("2006-01-02 15:04:05 MST"))
				missed = append(missed, id)
			}
		}
		*until = kept
	})
	return missed
}

// advance records that a timer's times up to t have been served. It does not bring back a record that was forgotten.
func (s servedTimes) advance(id string, t time.Time) {
	timer, ok := s.timers[id]
	if !ok {
		return
	}
	s.update(func(until *servedUntil) {
		if last, known := (*until)[timer.key]; known && t.After(last) {
			(*until)[timer.key] = t
		}
	})
}

// update only logs a failure, since the timers work without their record.
func (s servedTimes) update(edit func(*servedUntil)) {
	err := datafile.Update(s.path, func(until *servedUntil) error {
		edit(until)
		return nil
	})
	if err != nil {
		s.log.Warn("cannot record the timers' runs, so the next start may misjudge what it has missed", "error", err)
	}
}
