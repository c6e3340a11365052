package deliver_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/engine"
	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/json"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/nodes/kit/deliver"
	"github.com/flowrun/flowrun/pins"
)

// receiver refuses bodies that hold a word, and takes each key once.
type receiver struct {
	refuses    string
	losesReply bool
	keys       []string // of all requests
	mayBeDone  []bool
	bodies     []string // that it has accepted
}

var receivers = map[string]*receiver{}

type sender struct {
	Continue engine.Continue

	To   string
	Rows int
}

func (n *sender) RowsPerDelivery() int                   { return n.Rows }
func (n *sender) NewEncoder(w io.Writer) formats.Encoder { return json.NewEncoder(w) }

func (n *sender) Deliver(_ context.Context, d *deliver.Delivery) error {
	r := receivers[n.To]
	content, err := io.ReadAll(d.Body)
	body, seen := strings.NewReplacer("\n", "", `"`, "").Replace(string(content)), slices.Contains(r.keys, d.Key)
	r.keys, r.mayBeDone = append(r.keys, d.Key), append(r.mayBeDone, d.MayBeDone)
	if r.refuses != "" && strings.Contains(body, r.refuses) {
		r.keys[len(r.keys)-1] = ""
		return pins.BadFile(errors.New("the receiver refuses it"))
	}
	if !seen {
		r.bodies = append(r.bodies, body)
	}
	if r.losesReply {
		return errors.New("no reply")
	}
	return err
}

func (r *receiver) expect(t *testing.T, want ...string) {
	t.Helper()
	if !slices.Equal(r.bodies, want) {
		t.Errorf("the receiver has %q, want %q", r.bodies, want)
	}
}

// newRig collects and deletes files, and has the nodes between ReadFile and the sender.
func newRig(t *testing.T, rows int, between ...FlowNode) (*Rig, *receiver) {
	receivers[t.Name()] = &receiver{}
	rig := New(t, nodes.Builtin().With(deliver.Node[sender, pins.Value]("Send", "")))
	chain := []FlowNode{rig.Collect(Settings{"RemotePostProc": "Delete", "OnFileError": "Continue"}), Node("ReadFile", nil)}
	rig.Chain("timer", slices.Concat(chain, between, []FlowNode{Node("Send", Settings{"To": t.Name(), "Rows": rows})})...)
	return rig, receivers[t.Name()]
}

func TestARefusalFailsOnlyItsFile(t *testing.T) {
	rig, r := newRig(t, 0)
	rig.Chain("readfile", Node("WriteFile", Settings{"Path": "/out/%FILENAME%"}))
	rig.Put("a", "one\n")
	rig.Put("b", "bad\n")
	rig.Put("c", "one\n")
	r.refuses = "bad"
	if run := rig.MustFail(`node "send"`, "b: the receiver refuses it"); run.FailedFiles != 1 {
		t.Errorf("%d files failed", run.FailedFiles)
	}
	r.expect(t, "one", "one")
	rig.Expect(rig.In, map[string]string{"b": "bad\n"})
	rig.Expect("out", map[string]string{"a": "one\n", "c": "one\n"})

	r.refuses = ""
	rig.Put("a", "one\n") // the same bytes again are a new delivery
	rig.MustRun()
	r.expect(t, "one", "one", "one", "bad")
	for name := range rig.Files(".flowrun") {
		if strings.Contains(name, "staging/") {
			t.Errorf("%s is left over", name)
		}
	}
}

func TestAFileThatFailsElsewhereIsNotSent(t *testing.T) {
	rig, r := newRig(t, 0)
	rig.Chain("collect", Node("ReadFile", nil).As("again"), Node("CsvDecoder", nil), Node("WriteRecords", Settings{"Path": "/out/rows.csv"}))
	rig.Put("a.csv", "id,n\n1,2\n\"never closed,3\n")
	rig.MustFail("a.csv")
	r.expect(t)
}

func TestARepeatHasTheSameKey(t *testing.T) {
	rig, r := newRig(t, 0)
	rig.Put("a", "one\n")
	r.losesReply = true
	rig.MustFail("deliver a to send", "no reply")
	rig.Expect(rig.In, map[string]string{"a": "one\n"})
	r.losesReply = false
	rig.MustRun()
	r.expect(t, "one")
	rig.Expect(rig.In, nil)
	if len(r.keys) != 2 || r.keys[0] != r.keys[1] || !slices.Equal(r.mayBeDone, []bool{false, true}) {
		t.Errorf("keys %q, MayBeDone %v", r.keys, r.mayBeDone)
	}
}

func TestAcceptedRowsAreNotSentAgain(t *testing.T) {
	rig, r := newRig(t, 2, Node("CsvDecoder", nil))
	rig.Put("a.csv", "id,n\na,x\nb,x\nc,x\nbad,x\ne,x\n")
	rig.Put("none.csv", "id,n\n")
	r.refuses = "bad"
	rig.MustFail("keeps the 2 rows")
	rig.MustFail("keeps the 2 rows")
	r.refuses = ""
	rig.MustRun()
	r.expect(t, "[{id:a,n:x},{id:b,n:x}]", "[{id:c,n:x},{id:bad,n:x}]", "[{id:e,n:x}]")
}

func TestDataOfAWholeRunIsAStepOfItsCommit(t *testing.T) {
	rig, r := newRig(t, 0, Node("Zip", Settings{"BatchScope": "collect"}))
	rig.Put("a", "one\n")
	rig.Put("b", "two\n")
	r.refuses = "PK"
	rig.MustFail("the receiver refuses it", "state abandon")
	rig.Expect(rig.In, map[string]string{"a": "one\n", "b": "two\n"})
	r.refuses = ""
	rig.MustRun()
	rig.Expect(rig.In, nil)
	if len(r.bodies) != 1 {
		t.Errorf("the receiver has %d zips", len(r.bodies))
	}
}

func TestAPendingDeliveryNeedsItsNode(t *testing.T) {
	rig, r := newRig(t, 0)
	rig.Put("a", "one\n")
	r.losesReply = true
	rig.MustFail("no reply")
	rig.Nodes[len(rig.Nodes)-1] = Node("WriteFile", Settings{"Path": "/out/%FILENAME%"}).As("send")
	rig.MustFail("no node of the flow writes there any more")
}

func TestATrialSendsNothing(t *testing.T) {
	rig, r := newRig(t, 0)
	rig.Put("a", "one\n")
	rig.Options.Sandbox = &host.Sandbox{DropCommits: true}
	var plans []string
	rig.Options.Observe = func(e host.Event) {
		if e.Kind == host.NodePlan {
			plans = append(plans, e.Text)
		}
	}
	rig.MustRun()
	r.expect(t)
	if !slices.Contains(plans, "deliver 4 bytes of a to send") {
		t.Errorf("the plans are %q", plans)
	}
}

func TestSettingsCannotDependOnTheFile(t *testing.T) {
	rig, _ := newRig(t, 0)
	rig.Nodes[len(rig.Nodes)-1].Settings["To"] = "=File.FileName"
	if _, problems := rig.Load(); !problems.HasErrors() || !strings.Contains(problems.Error(), "only Params and Secrets") {
		t.Errorf("the problems are: %v", problems)
	}
}

func TestASourceRemembersWhatItHasDelivered(t *testing.T) {
	rig, r := newRig(t, 0)
	rig.Nodes[1] = rig.Collect(nil)
	rig.Put("a", "one\n")
	rig.MustRun()
	rig.MustRun()
	r.expect(t, "one")
}
