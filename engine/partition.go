package engine

import (
	"fmt"
	"slices"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/state"
)

// Partitioned is a source whose files a cluster can split into partitions. It takes only those of [Call.Partition].
type Partitioned interface {
	// PartitionCount returns the number of partitions. It may use only fixed settings.
	PartitionCount() int
}

// Partition returns the share of the files that this run is to take. On a single machine, that is all.
func (c *Call) Partition() state.Partition { return c.run.lease.Partition }

// RefuseInPartitions reports a setting that is wrong when several runs of the flow are under way at
// once, each with other files. So is one whose value is not known before the run.
func (c *Checker) RefuseInPartitions(setting string, wrong bool, cause string) {
	varies := slices.ContainsFunc(c.node.varying, func(f field) bool { return f.name == setting })
	if source := c.node.flow.partitioned; source != nil && (wrong && c.Known(setting) || varies) {
		c.report(flows.Problem{Pos: c.node.position(setting), Node: c.node.id, Setting: setting,
			Message: fmt.Sprintf("%s; do without it, or remove Partitions from %s", cause, source.id)})
	}
}

// Partitions returns among how many runs a cluster is to share the flow's files, or 0.
func (f *flow) Partitions() int {
	if f.partitioned == nil {
		return 0
	}
	return f.partitioned.impl.(Partitioned).PartitionCount()
}

// checkPartitions refuses the nodes that would need to see a whole run, or that each partition would repeat.
func (f *flow) checkPartitions() {
	i := slices.IndexFunc(f.nodes, func(n *node) bool {
		source, ok := n.impl.(Partitioned)
		return ok && source.PartitionCount() > 1
	})
	if i < 0 {
		return
	}
	f.partitioned = f.nodes[i]
	for _, n := range f.nodes {
		if cause := n.partitionConflict(f.partitioned); cause != "" {
			f.report(flows.Problem{Pos: n.position("BatchScope"), Node: n.id, Message: fmt.Sprintf("%s, or remove Partitions from %s", cause, f.partitioned.id)})
		}
	}
}

func (n *node) partitionConflict(source *node) string {
	_, receives := n.impl.(Receiver)
	oncePerRun := func(o *outlet) bool {
		return o.node.kind.inlet == nil || o.node.kind.consulted && o != o.node.failed ||
			o.node == source && o != source.failed && !slices.Equal(o.Types, typeNames[*pins.FileInfo]())
	}
	switch {
	case n == source, n.kind.consulted, n.kind.inlet == nil && !receives:
		return ""
	case receives, n.kind.inlet.Kind == pins.Start:
		return "each partition would run this node by itself; move it to a flow of its own"
	case n.outlasts(source):
		return "this node gathers a whole run, and a partition has only some of its files; have it work on one file at a time"
	case slices.ContainsFunc(n.feeds, oncePerRun):
		return "each partition would set this node off, whether the others are done or not; wire it behind the source's Output or Failed"
	}
	return ""
}

// OnCluster reports whether the flow's runs may each be on another machine.
func (c *Checker) OnCluster() bool { return c.node.flow.options.Shared != nil }

// checkOnCluster refuses what works only on a single machine.
func (n *node) checkOnCluster(c *Checker) {
	if _, ok := n.impl.(host.Timetabled); !ok && n.kind.inlet == nil && n.repeats {
		c.Errorf("", "a cluster cannot keep the schedule of a %s; use a Timer", n.kind.Name)
	}
	for _, at := range n.locations {
		if err := n.flow.connections.Reachable(at.Location.Location); err != nil && c.Known(at.prefix+"TransferProtocol") {
			c.Errorf(at.prefix+"RemotePath", "%v", err)
		}
	}
}
