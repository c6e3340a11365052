package alerts

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	// A machine repeats that a condition holds, and others believe it for a while, so that a cluster's
	// healthy workers do not close the alert of a sick one.
	confirmInterval = time.Minute
	believeFor      = 3 * confirmInterval
	// editGrace is how long an edit may have errors while the flow's earlier version runs.
	editGrace = 10 * time.Minute
)

// condition opens or closes an alert for trouble that is found by looking, and has no message if it is absent.
func (e edit) condition(t trouble, resolution string) {
	r := e.open(t.key)
	holds, age := r.isOpen() && r.Recovered.IsZero(), e.now.Sub(r.Seen)
	switch {
	case holds && r.Host != e.host && age < believeFor:
	case t.message == "":
		e.resolve(t.key, resolution)
	case !holds || age >= confirmInterval:
		e.raise(t)
	}
}

func (e edit) noteStart(w Watched) {
	t := trouble{key: key{CannotStart, w.ID}, flow: w.Name}
	switch {
	case w.Problem == "" && w.Starting:
		return
	case w.Problem == "":
	case w.Paused:
		e.resolve(t.key, "the flow is paused")
		return
	case w.Flow != nil:
		t.message, t.grace = "its latest edit cannot start, so the version before it still runs: "+w.Problem, editGrace
	default:
		t.message = "the flow cannot start: " + w.Problem
	}
	e.condition(t, "the flow has started")
}

// noteDisk takes a disk for nearly full below a tenth of its size, within limits that suit both tiny and huge ones.
func (e edit) noteDisk(dataDir string, free, total uint64) {
	t := trouble{key: key{kind: DiskFull}}
	least := min(max(total/10, 64<<20), 2<<30)
	if e.open(t.key).isOpen() {
		least += least / 4 // so that one temporary file does not open and close it
	}
	if free < least {
		t.message = fmt.Sprintf("the disk of %s is nearly full: %s of %s are free; make room, since runs fail on a full one", dataDir, humanize.IBytes(free), humanize.IBytes(total))
	}
	e.condition(t, "the disk has room again")
}
