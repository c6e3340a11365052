package server

import (
	"errors"
	"net/http"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/internal/scheduler"
	"github.com/flowrun/flowrun/state"
)

// replayedFile is a [host.ReplayFile] as the API has it.
type replayedFile struct {
	File      file
	Passes    []file
	Problem   string `json:",omitempty"`
	Effects   []host.ReplayEffect
	Result    *file `json:",omitzero"`
	LeftAlone []string
}

func replayFiles(x *exchange, f *scheduler.Flow) error {
	var body struct {
		File, Since, Until, Run string
		Seq                     int
		DryRun, Confirmed       bool
	}
	if err := x.decode(4<<10, &body); err != nil {
		return err
	}
	x.entry.Detail = givenFields(body)
	request := host.ReplayRequest{File: body.File, Run: body.Run, Seq: body.Seq, DryRun: body.DryRun, Confirmed: body.Confirmed}
	if err := request.SetDates(body.Since, body.Until); err != nil {
		return failure{http.StatusBadRequest, err}
	}
	replay, err := f.Replay(x.Context(), request)
	switch {
	case errors.Is(err, host.ErrNothingChosen):
		return failure{http.StatusBadRequest, err}
	case errors.Is(err, state.ErrNoSuchFile):
		return failure{http.StatusNotFound, err}
	case err != nil:
		return err
	case replay.Outcome == host.ReplayUnconfirmed:
		return failf(http.StatusConflict, `nothing was changed: %s. DryRun shows every effect, and "Confirmed": true accepts them`, replay.Objection())
	case replay.Outcome == host.ReplayImpossible && !request.DryRun:
		return failf(http.StatusUnprocessableEntity, "nothing was changed: %s", replay.Objection())
	}
	if body.Run != "" && len(replay.Files) == 1 { // a run's ID does not tell a reader which file it was
		x.entry.Detail += " " + replay.Files[0].First.URL
	}
	var all []replayedFile
	for _, each := range replay.Files {
		shown := replayedFile{File: fileOf(f, each.First), Passes: filesOf(f, each.Passes), Problem: each.Problem, Effects: each.Effects, LeftAlone: each.LeftAlone()}
		if each.Result != nil {
			shown.Result = new(fileOf(f, *each.Result))
		}
		all = append(all, shown)
	}
	return x.reply(map[string]any{"Outcome": replay.Outcome, "Files": all, "Runs": replay.Runs})
}

func filesOf(f *scheduler.Flow, receipts []state.Receipt) (all []file) {
	for _, r := range receipts {
		all = append(all, fileOf(f, r))
	}
	return all
}

func listSetAside(x *exchange, f *scheduler.Flow) error {
	receipts, err := f.History().SetAsideFiles()
	if err != nil {
		return err
	}
	return x.reply(files{Files: filesOf(f, receipts)})
}

func (s *Server) setAside(x *exchange, f *scheduler.Flow) error {
	var request state.AsideRequest
	if err := x.decode(4<<10, &request); err != nil {
		return err
	}
	x.entry.Detail = givenFields(request)
	receipts, err := f.History().SetAside(s.config.Options.DataDir, request)
	switch {
	case errors.Is(err, state.ErrNoSuchFile):
		return failure{http.StatusNotFound, err}
	case errors.Is(err, state.ErrIsPart):
		return failf(http.StatusConflict, `%w; have it sent again, or accept that with "Confirmed": true`, err)
	case err != nil:
		return err
	}
	_ = s.scheduler.Alerts().NoteSetAside(f.Status().Name, receipts) // the next run does so too
	for _, r := range receipts {
		if r.URL != request.File {
			x.entry.Detail += " " + r.URL
		}
	}
	return x.reply(files{Files: filesOf(f, receipts)})
}
