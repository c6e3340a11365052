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
	maxTestRuns = 4
	// draftTimeout bounds a test of a connection, and the listing of a folder.
	draftTimeout = time.Minute
)

type draftRequest struct {
	ID       string `json:"Id"`
	Instance string
	Flow     jsontext.Value
}

func (s *Server) draft(request draftRequest) (draft.Draft, error) {
	r, err := s.receive(request.ID, request.Flow)
	if err != nil {
		return draft.Draft{}, err
	}
	file, instance := s.locateDraft(request, r.flow)
	d := draft.Draft{Path: s.scheduler.Path(cmp.Or(file, "draft")), Refused: r.refused, Options: s.config.Options, State: state.New(state.Memory())}
	d.Options.Log, d.Options.Observe, d.Options.Instance = nil, nil, instance
	// Laying a flow out drops unknown keys, which the engine should report.
	d.Content, _ = r.flow.MarshalJSON()
	if wellFormed(d.Content) == nil {
		d.Content = flows.Format(r.flow)
	}
	if f, err := s.scheduler.Flow(flows.QualifyName(file, instance)); err == nil {
		d.State = f.History().Store
	}
	return d, nil
}

func (r draftRequest) base() draftRequest { return r }

// onDraft decodes a request R, and answers with the result of work. The context ends with the
// request, with the server, or after draftTimeout.
func onDraft[R interface{ base() draftRequest }](s *Server, work func(context.Context, R, draft.Draft) (any, error)) handler {
	return func(x *exchange) error {
		var request R
		if err := x.decode(maxBody, &request); err != nil {
			return err
		}
		x.entry.Flow = request.base().ID
		d := draft.Draft{Options: s.config.Options}
		if browse, ok := any(request).(browseRequest); !ok || browse.Target != (draft.Target{}) { // the data folder needs no flow
			var err error
			if d, err = s.draft(request.base()); err != nil {
				return err
			}
		}
		ctx, cancel := context.WithTimeout(x.Context(), draftTimeout)
		defer cancel()
		defer context.AfterFunc(s.closing, cancel)()
		result, err := work(ctx, request, d)
		if err != nil {
			return err
		}
		return x.reply(result)
	}
}

func validate(_ context.Context, _ draftRequest, d draft.Draft) (any, error) {
	return d.Validate(), nil
}

type connectRequest struct {
	draftRequest
	draft.Target
}

func connect(ctx context.Context, request connectRequest, d draft.Draft) (any, error) {
	if request.Target == (draft.Target{}) {
		return nil, failf(http.StatusBadRequest, "give the Node or the Connection to try")
	}
	checks, err := d.Connect(ctx, request.Target)
	return checks, unprocessable(err)
}

type browseRequest struct {
	connectRequest
	Path *string
}

func browse(ctx context.Context, request browseRequest, d draft.Draft) (any, error) {
	listing, err := d.Browse(ctx, request.Target, request.Path)
	return listing, unprocessable(err)
}

type testRequest struct {
	draftRequest
	draft.TestOptions
}

func (s *Server) testRun(ctx context.Context, request testRequest, d draft.Draft) (any, error) {
	return s.inScratch(func(scratch string) (any, error) { return d.Test(ctx, scratch, request.TestOptions), nil })
}

type sampleRequest struct {
	draftRequest
	draft.SampleOptions
}

func (s *Server) sample(ctx context.Context, request sampleRequest, d draft.Draft) (any, error) {
	return s.inScratch(func(scratch string) (any, error) {
		reading, err := d.Sample(ctx, scratch, request.SampleOptions)
		return reading, unprocessable(err)
	})
}

// inScratch gives a test run its turn and its folder.
func (s *Server) inScratch(run func(scratch string) (any, error)) (any, error) {
	if !s.testRuns.TryAcquire(1) {
		return nil, failf(http.StatusTooManyRequests, "%d test runs are under way; try again when one has ended", maxTestRuns)
	}
	defer s.testRuns.Release(1)
	scratch, err := os.MkdirTemp(s.scratch, "test-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch) // or else a later start removes it
	return run(scratch)
}
