package engine

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"syscall"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine/internal/notices"
	"github.com/flowrun/flowrun/state"
)

// firing is one failure on its way through the nodes behind a Failed pin.
type firing struct {
	cause string // the same in each run, for as long as the failure lasts
	// late says that the run's work is over or has never begun, so nothing can commit.
	late bool
	// told are the nodes that have sent a notice of it. They go on to send for its other values.
	told []*node
}

func (n *node) fireFailed(cause error, late bool) error {
	r, others := n.call.run, &n.call.tolerated
	outer := r.firing
	defer func() { r.firing = outer }()
	r.firing, r.failedFired = &firing{cause: lastingCause(cause, others.files), late: late}, true
	return n.failed.emit(r.errorValue(others.withOtherFiles(cause)))
}

// fireFailedLate tells of a failure that no node has met: of the state, of an earlier run's commit, or of
// the outputs that end with the run. It fires the Failed pin of the trigger's first source that has one wired.
func (r *run) fireFailedLate(trigger *node, err error) {
	if trigger == nil || r.failedFired || errors.Is(err, ErrStopped) || r.ctx.Err() != nil {
		return
	}
	nodes := append([]*node{trigger}, reachedFrom(trigger.outlets, everyWire)...)
	first := slices.IndexFunc(nodes, func(n *node) bool { return n.failed.wired() })
	if first < 0 {
		return
	}
	source := nodes[first]
	if failedErr := batch.Protect(func() error { return source.fireFailed(source.blame(err), true) }); failedErr != nil {
		source.call.Log().Error("the nodes behind Failed failed too", "error", failedErr)
	}
}

// isTooLate reports whether the node needs a commit, behind a Failed pin that has fired when none is possible.
func (n *node) isTooLate() bool {
	if f := n.call.run.firing; f == nil || !f.late {
		return false
	}
	return n.kind.consumer || len(n.kind.steps) > 0 || slices.ContainsFunc(n.outlets, func(o *outlet) bool { return !o.AfterBatch })
}

// changeable matches what differs between two messages about one cause: ports, times, counts and temporary names.
var changeable = regexp.MustCompile(` \([^()]*\d[^()]*\)|\S*\d\S*`)

// lastingCause is the files that have failed and the innermost error, since what wraps that depends on when a run meets it.
func lastingCause(err error, otherFiles []string) string {
	if errors.Is(err, syscall.ENOSPC) {
		return syscall.ENOSPC.Error()
	}
	var file string
	if failure, ok := errors.AsType[*Failure](err); ok {
		file = failure.File
	}
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		err = inner
	}
	return fmt.Sprintf("%q %q %s", file, otherFiles, changeable.ReplaceAllString(err.Error(), ""))
}

// OncePerCause calls send, which tells people of something. Behind a Failed pin it leaves that out if the node
// has lately told of the same cause, in any process, and no run has succeeded since.
func (c *Call) OncePerCause(send func() error) error {
	f := c.run.firing
	if f == nil || c.Trial() || slices.Contains(f.told, c.node) {
		return send()
	}
	sent, err := c.run.notices().Once(c, c.node.id+" "+f.cause, send)
	if sent {
		f.told = append(f.told, c.node)
	} else if err == nil {
		c.log.Info("sending no notice, since this failure has been told of")
	}
	return err
}

// forgetNotices has a failure that returns after a good run told again.
func (r *run) forgetNotices() {
	if r.counts.Status == state.Succeeded && r.flow.options.Sandbox == nil &&
		slices.ContainsFunc(r.flow.nodes, func(n *node) bool { return n.failed.wired() }) {
		r.notices().Forget()
	}
}

// notices are owned by a trigger and a partition, since each of those fails and recovers by itself.
func (r *run) notices() notices.Book {
	return notices.Book{Dir: r.flow.ownDir(r.flow.options.DataDir), Owner: fmt.Sprint(r.counts.Trigger, " ", r.counts.Partition)}
}
