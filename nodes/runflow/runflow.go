// Package runflow is the RunFlow node.
package runflow

import (
	"errors"

	"github.com/flowrun/flowrun/engine"
)

// Type declares the node.
var Type = engine.Source("RunFlow", `Runs another flow once, and waits for it.
It fires each of that flow's Timers. The other flow commits by itself, and keeps its marks and history under its own Name, so a later failure here takes nothing back. Its callers take turns in the order in which they come, so for many partners Instances are faster. It fails if another process keeps that flow between runs, as flowrun serve and flowrun run without --once do. It cannot run while a source's file is being worked on.`,
	(*node).run)

type node struct {
	Continue engine.Continue `doc:"Fires when the other flow has succeeded."`
	Failed   engine.Failed

	Flow   string            `required:"true" fixed:"true" doc:"The other flow's file, in this flow's folder or below it, such as load.json, or load.json@north for one of its Instances. It is read again for each run."`
	Params map[string]string `doc:"Values that override the other flow's Params. Its marks are shared between all values, unless its DeduplicateHashSalt uses them."`
}

const inUnit = "the other flow commits by itself, so RunFlow cannot run inside a unit, while a file is being worked on; wire it to the source's Continue"

func (n *node) Check(c *engine.Checker) {
	if c.InUnit() {
		c.Errorf("", inUnit)
	}
	params := n.Params
	if !c.Known("Params") {
		params = nil
	}
	if c.Known("Flow") {
		if err := c.CheckFlow(n.Flow, params); err != nil {
			c.Errorf("Flow", "%v", err)
		}
	}
}

func (n *node) run(c *engine.Call) error {
	if c.Ledger().InUnit() {
		return errors.New(inUnit)
	}
	return c.RunFlow(n.Flow, n.Params)
}
