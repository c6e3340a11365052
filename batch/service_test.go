package batch_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/flowrun/flowrun/batch"
)

// request is a step on a service, which reports what its attempt says.
type request struct{ note }

func (*request) Kind() string  { return "request/1" }
func (*request) Place() string { return "service" }

func (r *request) Do(_ context.Context, a *batch.Attempt) error {
	r.bench.done <- fmt.Sprint(r.Name, " ", a.MayBeDone)
	return r.bench.before(r.Name)
}

type bulk struct{ request }

func (*bulk) Kind() string { return "bulk/1" }

func (b *bulk) DoAll(_ context.Context, a *batch.Attempt, _ []batch.Step) error {
	b.bench.done <- fmt.Sprint("all ", a.MayBeDone)
	return b.bench.before(b.Name)
}

func newServiceBench(t *testing.T) *bench {
	b := newBench(t)
	b.Steps["request/1"] = func() batch.Step { return &request{note{bench: b}} }
	b.Steps["bulk/1"] = func() batch.Step { return &bulk{request{note{bench: b}}} }
	b.FindService = func(string) (batch.Service, error) { return batch.NodeService{}, nil }
	b.Find = func(ref string) (batch.Place, error) {
		if ref != "" {
			return batch.Place{}, errors.New("that is no store")
		}
		return b.Data, nil
	}
	return b
}

func publishing(steps ...batch.Step) func(batch.Coordinator) error {
	return func(l batch.Coordinator) error {
		for _, step := range steps {
			l.Add(batch.Publish, step)
		}
		return nil
	}
}

func TestAStepOnAServiceNeedNotBeJoint(t *testing.T) {
	b := newServiceBench(t)
	b.failOn("a")
	mustSay(t, b.run(publishing(&request{note{"a", b}}, &request{note{"b", b}})), "refused")
	b.failOn("")
	must(t, b.run(idle))
	b.expect("a false", "a true", "b false")
}

func TestBulkStepsLearnThatTheyMayBeDone(t *testing.T) {
	b := newServiceBench(t)
	b.failOn("a")
	mustSay(t, b.run(publishing(&bulk{request{note{"a", b}}}, &bulk{request{note{"b", b}}})), "refused")
	b.failOn("")
	must(t, b.run(idle))
	b.expect("all false", "a true", "all true")
}

func TestAnUndeclaredStepNeverCommits(t *testing.T) {
	b := newBench(t)
	mustSay(t, b.run(publishing(&request{note{"a", b}})), "WithSteps")
	must(t, b.run(idle))
	b.expect()
}
