package reference

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/flows"
)

// Mermaid draws a valid flow as a flowchart. Wires from pins other than Output carry the pin's name.
func Mermaid(flow *flows.Flow, registry engine.Registry) string {
	var b strings.Builder
	b.WriteString("flowchart LR\n")
	index := map[string]int{}
	for i, node := range flow.Nodes {
		index[strings.ToLower(node.ID)] = i
		fmt.Fprintf(&b, "  n%d[\"%s<br>%s\"]\n", i, label(node.ID), label(registry.Node(node.Type).Name))
		if node.Disabled {
			fmt.Fprintf(&b, "  style n%d stroke-dasharray: 4 4,opacity:0.5\n", i)
		}
	}
	for _, wire := range flow.Wires {
		arrow := "-->"
		if pin := wire.From.Pin; pin != "" && !strings.EqualFold(pin, "Output") {
			arrow += `|"` + label(pin) + `"|`
		}
		fmt.Fprintf(&b, "  n%d %s n%d\n", index[strings.ToLower(wire.From.Node)], arrow, index[strings.ToLower(wire.To.Node)])
	}
	return b.String()
}

// label writes as an entity code whatever Mermaid could read as syntax, HTML or Markdown.
func label(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == ' ' || r == '-' {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return b.String()
}
