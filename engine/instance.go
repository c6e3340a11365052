package engine

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/flows"
)

// Claim is something that a node uses, and that two instances of its flow should not share.
type Claim struct {
	// Settings are those whose values tell it from others, besides the node's server and folder. A
	// clash is reported at the first.
	Settings []string
	// AnyServer says that it is the same thing whatever server and folder the node has.
	AnyServer bool
	// Clash follows "the instances north and south would", and gives the remedy.
	Clash string
	// Tolerable makes a clash a warning.
	Tolerable bool
}

// placeSettings together say where a location is.
var placeSettings = []string{"RemoteHost", "UserName", "Bucket", "Share", "SasUri", "Port", "RemotePath", "Endpoint"}

// Claim has a clash reported if another instance gives the node the same settings.
func (c *Checker) Claim(claim Claim) {
	n := c.node
	if n.flow.file.Instance == nil || n.call != nil { // Check also runs in a call
		return
	}
	key := []string{n.id, claim.Clash}
	if !claim.AnyServer {
		claim.Settings = slices.Concat(claim.Settings, placeSettings)
	}
	for _, setting := range claim.Settings {
		value := strings.ToLower(n.resolved(setting))
		if strings.Contains(value, "%runid%") || strings.Contains(value, "run.id") {
			return // no two runs have the same
		}
		// What only a run can tell may differ after all.
		claim.Tolerable = claim.Tolerable || strings.HasPrefix(value, "=")
		if setting == "Path" || setting == "LocalFileGroup" {
			value = "/" + value
		}
		key = append(key, path.Clean(value))
	}
	n.flow.claims = append(n.flow.claims, host.Claim{Key: digest(strings.Join(key, "\x00")), Clash: flows.Problem{File: n.flow.file.File,
		Pos: n.position(claim.Settings[0]), Node: n.id, Setting: claim.Settings[0], Message: claim.Clash, Warning: claim.Tolerable}})
}

func (f *flow) Claims() []host.Claim { return f.claims }

// hasFixedParams reports whether the flow is an instance whose parameters are the same in every run.
func (f *flow) hasFixedParams() bool {
	isCalled := f.caller.Log != nil
	return f.file.Instance != nil && (!isCalled || len(f.options.Params) == 0)
}

// resolved is written with the parameters applied. A secret is spelled by its name, so the result
// holds none, and stays the same when one is rotated.
func (n *node) resolved(setting string) string { return n.spell(setting, n.flow.resolve) }

// resolve returns a literal as it is, and the result of an expression. If that depends on the run, it
// returns the expression with the values of the parameters that it mentions.
func (f *flow) resolve(text string) string {
	source, computed := expr.IsExpression(text)
	if !computed {
		return text
	}
	if program, err := expr.Compile(source, expr.Scope{Params: f.params}); err == nil && program.Static() {
		standIns := map[string]string{}
		for _, name := range program.Secrets() {
			standIns[name] = "Secrets." + strings.ToUpper(name)
		}
		if result, err := program.Eval(&expr.Env{Params: f.params, Secrets: standIns}); err == nil {
			return fmt.Sprint(result)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.params)) {
		if strings.Contains(strings.ToLower(source), strings.ToLower(name)) {
			text += fmt.Sprint("\x00", f.params[name])
		}
	}
	return text
}
