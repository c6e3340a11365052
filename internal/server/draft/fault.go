package draft

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/flows"
)

// placeFaults notes which node and which setting a test run's error concerns, and which setting each line of its log.
func (d Draft) placeFaults(file *flows.Flow, result *TestResult) {
	settingIn := func(id, message string) string {
		i := slices.IndexFunc(file.Nodes, func(n flows.Node) bool { return n.ID == id })
		if i < 0 {
			return ""
		}
		return namedSetting(message, d.Options.Registry.Node(file.Nodes[i].Type).Settings())
	}
	if at := strings.Index(result.Error, `node "`); at >= 0 { // not every failure is a node's
		_, _ = fmt.Sscanf(result.Error[at:], "node %q", &result.Node)
		result.Setting = settingIn(result.Node, result.Error)
	}
	for i, line := range result.Log {
		result.Log[i].Setting = settingIn(line.Node, line.Text)
	}
}

// messagePart is a quotation, a path or a word, with any colon behind it.
var messagePart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"[^"]*"|[\pL\pN_./-]+:?`)
})

// namedSetting returns the setting that an error blames, as in "Condition: ...", or else the first that it
// mentions, as its remedy does. A run gives its error only as text.
func namedSetting(message string, settings []engine.Setting) (first string) {
	for _, part := range messagePart().FindAllString(message, -1) {
		word, blames := strings.CutSuffix(part, ":")
		name, entry, _ := strings.Cut(word, ".")
		i := slices.IndexFunc(settings, func(s engine.Setting) bool { return s.Name == name })
		switch {
		case i < 0, entry != "" && settings[i].Item == nil && settings[i].Fields == nil: // such as Table.csv
		case blames:
			return name
		case first == "":
			first = name
		}
	}
	return first
}
