package flows

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Problem is one thing that is wrong with a flow.
type Problem struct {
	File     string
	Pos      Pos    `json:",omitzero"`  // zero when the problem concerns the whole file
	Instance string `json:",omitempty"` // set where the problems of several instances are told together
	Node     string `json:",omitempty"`
	Setting  string `json:",omitempty"`
	Message  string // the cause and the remedy
	Warning  bool   `json:",omitempty"` // the flow can run all the same
}

// String gives `file:line:col: warning: instance "i": node "x": Setting: message`, less the parts that do not apply.
func (p Problem) String() string {
	var parts []string
	if p.Pos.Line > 0 {
		parts = append(parts, fmt.Sprintf("%s:%d:%d", p.File, p.Pos.Line, p.Pos.Column))
	} else if p.File != "" {
		parts = append(parts, p.File)
	}
	if p.Warning {
		parts = append(parts, "warning")
	}
	if p.Instance != "" {
		parts = append(parts, fmt.Sprintf("instance %q", p.Instance))
	}
	if p.Node != "" {
		parts = append(parts, fmt.Sprintf("node %q", p.Node))
	}
	if p.Setting != "" {
		parts = append(parts, p.Setting)
	}
	return strings.Join(append(parts, p.Message), ": ")
}

// Problems is everything that is wrong with a flow.
type Problems []Problem

// Error lists the problems, one a line.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// HasErrors reports whether any problem is more than a warning.
func (ps Problems) HasErrors() bool {
	return slices.ContainsFunc(ps, func(p Problem) bool { return !p.Warning })
}

// Sort orders the problems by file and position. Problems at one place keep their order.
func (ps Problems) Sort() {
	slices.SortStableFunc(ps, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Pos.Line-b.Pos.Line, a.Pos.Column-b.Pos.Column)
	})
}

// Unknown words the message for a name that is not among the known ones, as in
// "unknown setting RemoteHots; did you mean RemoteHost?".
func Unknown(what, name string, known []string) string {
	const few = 12
	message := fmt.Sprintf("unknown %s %s", what, name)
	if name == "" || strings.ContainsAny(name, " \t\r\n") {
		message = fmt.Sprintf("unknown %s %q", what, name)
	}
	if match := nearest(name, known); match != "" {
		return fmt.Sprintf("%s; did you mean %s?", message, match)
	}
	switch {
	case len(known) == 1:
		return message + "; the only one is " + known[0]
	case len(known) > 1 && len(known) <= few:
		return message + "; use one of " + strings.Join(known, ", ")
	}
	return message
}

// nearest returns the known name that is a few typing slips away, or else the only one that
// contains the name, as RemoteHost does Host.
func nearest(name string, known []string) string {
	const longestName = 64 // the distance takes quadratic time
	if len(name) > longestName {
		return ""
	}
	name = strings.ToLower(name)
	best, bestDistance := "", min(3, (len(name)+2)/3)+1
	var containing []string
	for _, candidate := range known {
		lower := strings.ToLower(candidate)
		if len(name) >= 3 && strings.Contains(lower, name) {
			containing = append(containing, candidate)
		}
		if gap := len(lower) - len(name); max(gap, -gap) >= bestDistance {
			continue
		}
		if d := levenshtein.ComputeDistance(name, lower); d < bestDistance && d < len(name) {
			best, bestDistance = candidate, d
		}
	}
	if len(containing) == 1 && bestDistance > 1 {
		return containing[0]
	}
	return best
}

// ShellQuote quotes text for a command that a message suggests, so that a shell takes it as one word and runs none of it.
func ShellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
