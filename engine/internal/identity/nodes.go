// Package identity keeps a node's records attached to it when a flow is edited: it gives each node
// that remembers something a lasting id, and refuses a flow that is another one under a new name.
package identity

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/state"
)

// Node describes a node that remembers something. It is stored, so it holds digests and no settings.
type Node struct {
	ID string
	// StateID is the id under which the node keeps its records: as a rule, the first that it had.
	StateID  string `json:"MemoryID"`
	Series   string // the kind of its records
	Place    string // where its files come from; empty if they are handed in
	Resolved string `json:",omitempty"` // the same with the parameters applied; for files that are handed in to an instance, its parameters
	Account  string // the part of that which tells one partner from another
	Pattern  string // which files it takes there
	Unused   bool   `json:",omitempty"` // its settings switch its records off
	Gone     bool   `json:",omitempty"` // the flow has run without it

	Memory Memory `json:"-"`
}

// Memory describes a node's records.
type Memory struct {
	// Kind names them, and Series is the setting, if any, of which each value has records of its own.
	Kind, Series string
	// Unused says that the settings have switched the records off.
	Unused bool
	// ByPlace says that each record names its file, so that those of another node can do no harm.
	ByPlace bool
	// Exists reports whether a flow has records without which it would repeat its work.
	Exists func(state.Backend) (bool, error)
	// Afresh tells a user how to do without the records of a former flow, as in "give it a salt of its own".
	Afresh string
}

const nodesTable state.Table = "roster"

const nodesKey = "nodes"

// Flow is a flow as it is about to run.
type Flow struct {
	Name, File string
	// Instance is its key in the file, and Siblings has the Name of each instance there. Both are empty without Instances.
	Instance string
	Siblings []string
	State    state.Backend
	Nodes    []*Node
	// Has reports whether the flow's file has a node with this id, even a disabled one.
	Has func(id string) bool
	// Dir is the flow's own folder. ReadOnly keeps it as it is.
	Dir      string
	ReadOnly bool
	// Shared says that each worker of a cluster may have the flow files at another path.
	Shared bool
	// Visit opens the state of another flow.
	Visit func(name string) (*state.Store, error)
	Log   *slog.Logger
}

// AssignStateIDs sets each node's StateID, or refuses a run that might repeat what the flow has done.
func (f *Flow) AssignStateIDs() error {
	stored, err := f.State.Get(nodesTable, nodesKey)
	if err != nil || stored == nil && len(f.Nodes) == 0 {
		return err
	}
	var former []*Node
	if stored == nil {
		err = f.checkRenamedFlow()
	} else if json.Unmarshal(stored, &former) != nil {
		err = errors.New("the list of the flow's sources is damaged; restore the flow's state from a backup")
	} else {
		err = f.checkSharedName()
	}
	if err != nil {
		return err
	}
	all, err := f.matchFormerNodes(former)
	if err = cmp.Or(err, f.saveNote()); err != nil {
		return err
	}
	record, _ := json.Marshal(all) // only text
	if bytes.Equal(record, stored) {
		return nil
	}
	return f.State.Write([]state.Change{{Table: nodesTable, Key: nodesKey, Value: record}})
}

// likeness ranks how sure it is that n is the former node old; 0 means that it is not. The files count
// for more than the Id, since Ids can be swapped or used again.
func likeness(old, n *Node) int {
	sameID, samePlace := strings.EqualFold(old.ID, n.ID), old.Series == n.Series && old.Place == n.Place
	sameFiles := samePlace && old.Pattern == n.Pattern
	ranks := []bool{
		sameID && sameFiles,
		!old.Gone && sameFiles,
		sameID && samePlace,
		!old.Gone && samePlace,
		!old.Gone && sameID,
		samePlace,
		sameID && old.Account == n.Account,
		!old.Gone && old.Series == n.Series && n.Memory.ByPlace,
	}
	if i := slices.Index(ranks, true); i >= 0 {
		return len(ranks) - i
	}
	return 0
}

// matchFormerNodes hands the records of former nodes to present ones, and returns all the nodes to store.
func (f *Flow) matchFormerNodes(former []*Node) ([]*Node, error) {
	type pair struct{ old, n *Node }
	var pairs []pair
	isDisabled := func(old *Node) bool {
		return f.Has(old.ID) && !slices.ContainsFunc(f.Nodes, func(n *Node) bool { return strings.EqualFold(n.ID, old.ID) })
	}
	for _, old := range former {
		for _, n := range f.Nodes {
			if likeness(old, n) > 0 && !isDisabled(old) {
				pairs = append(pairs, pair{old, n})
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return likeness(b.old, b.n) - likeness(a.old, a.n) })
	for _, p := range pairs {
		i := slices.Index(former, p.old)
		if i < 0 || p.n.StateID != "" {
			continue
		}
		p.n.StateID, former = p.old.StateID, slices.Delete(former, i, i+1)
		if !strings.EqualFold(p.old.ID, p.n.ID) {
			f.Log.Info("this node has been renamed, and goes on where it left off", "node", p.n.ID, "was", p.old.ID)
		}
	}
	left := slices.DeleteFunc(slices.Clone(former), isDisabled)
	all := slices.Concat(f.Nodes, former)
	for _, n := range f.Nodes {
		if n.StateID != "" {
			continue
		}
		if err := f.checkNewNode(n, left); err != nil {
			return nil, err
		}
		id := n.ID
		for slices.ContainsFunc(all, func(other *Node) bool { return strings.EqualFold(other.StateID, id) }) {
			id += "+"
		}
		n.StateID = id
	}
	for _, old := range left {
		old.Gone = true
	}
	return all, nil
}

// checkNewNode refuses a node, such as a Bookmark, that may or may not be one that has just left the flow.
func (f *Flow) checkNewNode(n *Node, left []*Node) error {
	i := slices.IndexFunc(left, func(old *Node) bool { return !old.Gone && old.Series == n.Series })
	if i < 0 {
		return nil
	}
	if exists, err := n.Memory.Exists(f.State); err != nil || !exists {
		return err
	}
	return fmt.Errorf("%[1]s is new and %[2]s is gone, so it may repeat what that one has done. If it is %[2]s, give it that Id again "+
		"and run the flow; you can then rename it. If it is to start afresh, run the flow once with it disabled", n.ID, left[i].ID)
}
