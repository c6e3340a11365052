package server

import (
	"errors"
	"net/http"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/internal/scheduler"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
)

type changed struct {
	Changed int
	Message string
}

// isMarked reports whether a receipt keeps its file from being taken again.
func isMarked(f *scheduler.Flow, record state.Receipt) (bool, error) {
	if !record.CountsAsTaken() || record.Lasting {
		return record.CountsAsTaken(), nil
	}
	mark, err := state.GetMark(f.History(), record.Place.Key(state.Taken))
	return mark != nil && mark.Receipt == record.Ref(), err
}

func forgetFile(x *exchange, f *scheduler.Flow) error {
	record, err := recordOf(x, f)
	if err != nil {
		return err
	}
	if marked, err := isMarked(f, record); err != nil {
		return err
	} else if !marked {
		return x.reply(changed{0, "This file has no mark, so the next run takes it anyway if the source still has it under this name."})
	}
	n, err := f.History().Forget(func(r state.Receipt) bool { return r.Ref() == record.Ref() })
	if err != nil {
		return err
	}
	return x.reply(changed{n, "The next run takes this file again, if the source still has it under this name."})
}

func listPending(x *exchange, f *scheduler.Flow) error {
	steps, err := batch.PendingSteps(f.History())
	if err != nil {
		return err
	}
	if f.Status().Run != nil {
		steps = batch.Stuck(steps)
	}
	return x.reply(steps)
}

func abandonCommit(x *exchange, f *scheduler.Flow) error {
	var n int
	err := f.BetweenRuns(x.Context(), func(journal state.Backend) (err error) {
		n, err = batch.Abandon(journal, x.PathValue("commit"))
		return err
	})
	if err != nil {
		return err
	} else if n == 0 {
		return failf(http.StatusNotFound, "no commit %s is pending", x.PathValue("commit"))
	}
	return x.reply(changed{n, "Outputs that were not published are lost, and the source files stay where they are."})
}

func acceptHostKey(x *exchange, f *scheduler.Flow) error {
	var request struct{ Address, Type, Fingerprint string }
	if err := x.decode(4<<10, &request); err != nil {
		return err
	}
	_, fingerprint, err := store.ParseHostKey(request.Fingerprint)
	if err != nil {
		return unprocessable(err)
	}
	history := f.History()
	key, found, err := history.HostKey(request.Address)
	if err != nil {
		return err
	} else if !found {
		return unprocessable(errors.New("the flow has no host key for this address; its first run stores the one that the server shows"))
	}
	key.Type, key.Fingerprint, key.Seen = request.Type, fingerprint, time.Now()
	if err := history.SetHostKey(request.Address, key); err != nil {
		return err
	}
	return x.reply(changed{1, "The host key of " + key.Address + " is now " + fingerprint + "."})
}
