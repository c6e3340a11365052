package document

import (
	"cmp"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"github.com/flowrun/flowrun/flows"
)

// Problem is one of the engine's problems, with the part of the picture that it concerns.
type Problem struct {
	Message    string
	Warning    bool   `json:",omitzero"`
	Instance   string `json:",omitzero"`
	Node       string `json:",omitzero"`
	Setting    string `json:",omitzero"`
	Wire       *int   `json:",omitzero"`
	Connection string `json:",omitzero"`
	Line       int    `json:",omitzero"`
	Column     int    `json:",omitzero"`
}

// HasErrors reports whether any problem is more than a warning.
func HasErrors(problems []Problem) bool {
	return slices.ContainsFunc(problems, func(p Problem) bool { return !p.Warning })
}

// Place tells, from their positions in a flow's content, which wires and connections problems concern.
func Place(content []byte, problems flows.Problems) (placed []Problem) {
	if len(problems) == 0 {
		return nil
	}
	root := &flows.Value{}
	if doc, _ := flows.ParseDocument("", content); doc != nil {
		root = doc.Root
	}
	for _, p := range problems {
		if filepath.Base(p.File) == flows.SharedFile { // its position means nothing in the flow
			placed = append(placed, Problem{Message: p.String(), Warning: p.Warning, Node: p.Node})
			continue
		}
		problem := Problem{Message: p.Message, Warning: p.Warning, Instance: p.Instance, Node: p.Node, Setting: p.Setting, Line: p.Pos.Line, Column: p.Pos.Column}
		switch part := memberAt(root, p.Pos); strings.ToLower(part.Key) {
		case "wires":
			wires := part.Value.Items
			if i := sort.Search(len(wires), func(i int) bool { return before(p.Pos, wires[i].Pos) }); i > 0 {
				problem.Wire = new(i - 1)
			}
		case "connections":
			group := memberAt(part.Value, p.Pos)
			problem.Connection, problem.Setting = group.Key, cmp.Or(memberAt(group.Value, p.Pos).Key, p.Setting)
		}
		placed = append(placed, problem)
	}
	return placed
}

// memberAt returns the last member of an object that starts no later than a position, or an empty one.
func memberAt(object *flows.Value, at flows.Pos) flows.Member {
	if i := sort.Search(len(object.Members), func(i int) bool { return before(at, object.Members[i].Pos) }); i > 0 {
		return object.Members[i-1]
	}
	return flows.Member{Value: &flows.Value{}}
}

func before(a, b flows.Pos) bool { return a.Line < b.Line || a.Line == b.Line && a.Column < b.Column }
