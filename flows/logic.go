package flows

import (
	"fmt"
	"strings"
)

// SameLogic reports whether two flows do the same, whatever their notes, their layout and their other instances.
func (f *Flow) SameLogic(other *Flow) bool { return f.logic() == other.logic() }

func (f *Flow) logic() string {
	var text strings.Builder
	fmt.Fprintln(&text, f.Params.inline(), f.Connections.inline())
	for _, n := range f.Nodes {
		fmt.Fprintln(&text, n.ID, n.Type, n.Disabled, n.Settings.inline())
	}
	for _, w := range f.Wires {
		fmt.Fprintln(&text, w.From.Node, w.From.Pin, w.To.Node, w.To.Pin)
	}
	return text.String()
}
