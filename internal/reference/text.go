// Package reference describes nodes and flows from the nodes' own declarations: as text for a
// terminal, as the pages of docs/nodes, as a JSON Schema and as a flowchart.
package reference

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/flowrun/flowrun/engine"
)

const textWidth = 100

// Text describes a node for a terminal.
func Text(t *engine.NodeType) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n\n%s\nPins\n", t.Name, wrap(t.Doc, "  "))
	for _, pin := range t.Pins() {
		fmt.Fprintf(&b, "  %s (%s: %s)\n%s", pin.Name, pin.Kind, strings.Join(pin.Types, ", "), wrap(pin.Doc, "      "))
	}
	for _, g := range groups(t) {
		fmt.Fprintf(&b, "\n%s\n", strings.TrimSuffix("Settings: "+g.name, ": "))
		for _, s := range flatten(g.settings, "") {
			facts := typeOf(s)
			if s.Required {
				facts += "; required"
			} else if s.Default != "" {
				facts += "; default " + s.Default
			}
			fmt.Fprintf(&b, "  %s (%s)\n%s", s.Name, facts, wrap(meaning(s), "      "))
		}
	}
	return b.String()
}

// group is settings under one heading. A node's own have no name.
type group struct {
	name     string
	settings []engine.Setting
}

// groups returns a node's own settings, if it has any, and then its named groups.
func groups(t *engine.NodeType) []group {
	all, index := []group{{}}, map[string]int{"": 0}
	for _, s := range t.Settings() {
		i, ok := index[s.Group]
		if !ok {
			i, index[s.Group] = len(all), len(all)
			all = append(all, group{name: s.Group})
		}
		all[i].settings = append(all[i].settings, s)
	}
	if len(all[0].settings) == 0 {
		return all[1:]
	}
	return all
}

// flatten follows each setting with those inside it, named as in "Columns.Type".
func flatten(settings []engine.Setting, prefix string) (flat []engine.Setting) {
	for _, s := range settings {
		s.Name = prefix + s.Name
		inner := s
		for inner.Item != nil {
			inner = *inner.Item
		}
		flat = append(append(flat, s), flatten(inner.Fields, s.Name+".")...)
	}
	return flat
}

func typeOf(s engine.Setting) string {
	switch s.Type {
	case engine.TypeChoice:
		choices := make([]string, len(s.Choices))
		for i, choice := range s.Choices {
			choices[i] = fmt.Sprintf("%d %s", i+1, choice)
		}
		return strings.Join(choices, ", ")
	case engine.TypeList, engine.TypeMap:
		return fmt.Sprintf("%s of %s", s.Type, typeOf(*s.Item))
	}
	text, unit := string(s.Type), ""
	if s.Type == engine.TypeText {
		unit = " characters"
	}
	number := func(n *float64) string { return strconv.FormatFloat(*n, 'f', -1, 64) }
	switch {
	case s.Min != nil && s.Max != nil:
		text += ", " + number(s.Min) + " to " + number(s.Max) + unit
	case s.Min != nil:
		text += ", at least " + number(s.Min) + unit
	case s.Max != nil:
		text += ", at most " + number(s.Max) + unit
	}
	return text
}

func meaning(s engine.Setting) string {
	text := s.Doc
	if len(s.For) > 0 {
		text += " Applies to " + strings.Join(s.For, ", ") + "."
	}
	if s.Secret {
		text += " It is never logged or stored."
	}
	return oneLine(text)
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func wrap(text, indent string) (wrapped string) {
	line := ""
	for word := range strings.FieldsSeq(text) {
		if line != "" && len(indent)+len(line)+len(word) >= textWidth {
			wrapped, line = wrapped+indent+line+"\n", ""
		}
		line = strings.TrimPrefix(line+" "+word, " ")
	}
	if line != "" {
		wrapped += indent + line + "\n"
	}
	return wrapped
}
