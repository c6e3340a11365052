package server

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/internal/server/draft"
	"github.com/flowrun/flowrun/state"
)

const (
	maxTrials = 4
	// lookTime bounds a test of a connection, and the listing of a folder.
	lookTime = time.Minute
)

type draftRequest struct {
	ID   string `json:"Id"`
	Flow jsontext.Value
}

func (s *Server) draft(request draftRequest) (draft.Draft, error) {
	r, err := s.receive(request.Flow)
	if err != nil {
		return draft.Draft{}, err
	}
	d := draft.Draft{Path: s.scheduler.Path(cmp.Or(request.ID, "draft")), Refused: r.refused, Options: s.config.Options, State: state.New(state.Memory())}
	d.Options.Log, d.Options.Observe = nil, nil
	// Laying a flow out drops unknown keys, which the engine should report.
	if d.Content, _ = r.flow.MarshalJSON(); wellFormed(d.Content) == nil {
		d.Content = flows.Format(r.flow)
	}
	if f, err := s.scheduler.Flow(request.ID); err == nil {
		d.State = f.History().Store
	}
	return d, nil
}

// while returns a context that ends with the request, with the server, or after a time.
func (s *Server) while(x *exchange, limit time.Duration) (context.Context, func()) {
	ctx, cancel := context.WithTimeout(x.Context(), limit)
	forget := context.AfterFunc(s.closing, cancel)
	return ctx, func() {
		forget()
		cancel()
	}
}

func (s *Server) validate(x *exchange) error {
	var request draftRequest
	if err := x.decode(maxBody, &request); err != nil {
		return err
	}
	d, err := s.draft(request)
	if err != nil {
		return err
	}
	return x.reply(d.Validate())
}

func (s *Server) connect(x *exchange) error {
	var request struct {
		draftRequest
		draft.Target
	}
	if err := x.decode(maxBody, &request); err != nil {
		return err
	} else if request.Target == (draft.Target{}) {
		return failf(http.StatusBadRequest, "give the Node or the Connection to try")
	}
	d, err := s.draft(request.draftRequest)
	if err != nil {
		return err
	}
	ctx, cancel := s.while(x, lookTime)
	defer cancel()
	checks, err := d.Connect(ctx, request.Target)
	if err != nil {
		return unusable(err)
	}
	return x.reply(checks)
}

func (s *Server) browse(x *exchange) error {
	var request struct {
		draftRequest
		draft.Target
		Path *string
	}
	if err := x.decode(maxBody, &request); err != nil {
		return err
	}
	var listing draft.Listing
	var err error
	if request.Target == (draft.Target{}) {
		listing, err = draft.BrowseData(s.config.Options.DataDir, *cmp.Or(request.Path, new("/")))
	} else if d, draftErr := s.draft(request.draftRequest); draftErr != nil {
		return draftErr
	} else {
		ctx, cancel := s.while(x, lookTime)
		defer cancel()
		listing, err = d.Browse(ctx, request.Target, request.Path)
	}
	if err != nil {
		return unusable(err)
	}
	return x.reply(listing)
}

func (s *Server) testRun(x *exchange) error {
	var request struct {
		draftRequest
		draft.TestOptions
	}
	if err := x.decode(maxBody, &request); err != nil {
		return err
	}
	d, err := s.draft(request.draftRequest)
	if err != nil {
		return err
	}
	select {
	case s.trials <- struct{}{}:
		defer func() { <-s.trials }()
	default:
		return failf(http.StatusTooManyRequests, "%d test runs are under way; try again when one has ended", maxTrials)
	}
	scratch, err := os.MkdirTemp(s.scratch, "test-")
	if err != nil {
		return err
	}
	ctx, cancel := s.while(x, lookTime)
	defer cancel()
	result := d.Test(ctx, scratch, request.TestOptions)
	os.RemoveAll(scratch) // or else a later start sweeps it
	return x.reply(result)
}
