package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/flows"
)

// Checker takes the problems that a node's method Check(*Checker) finds in its settings. Check runs
// at load and must touch neither the network nor the disk. Where settings depend on the run, it runs
// again before each call, and what it says of them at load is ignored.
type Checker struct {
	node    *node
	unknown []string
	report  func(flows.Problem)
}

// Errorf reports a problem with a setting. The message gives the cause and the remedy.
func (c *Checker) Errorf(setting, format string, args ...any) {
	c.add(setting, fmt.Sprintf(format, args...), false)
}

// Warnf reports a setting that is allowed, but probably not what was meant.
func (c *Checker) Warnf(setting, format string, args ...any) {
	c.add(setting, fmt.Sprintf(format, args...), true)
}

func (c *Checker) add(setting, message string, warning bool) {
	if c.Known(setting) {
		c.report(flows.Problem{Pos: c.node.position(setting), Node: c.node.id, Setting: setting, Message: message, Warning: warning})
	}
}

// Known reports whether these settings have their values yet. One that is faulty, or that depends on
// the run, has not.
func (c *Checker) Known(settings ...string) bool {
	return !slices.ContainsFunc(settings, func(name string) bool { return slices.Contains(c.unknown, name) })
}

// Given reports whether the flow gives a setting, rather than leaving it at its default.
func (c *Checker) Given(setting string) bool {
	_, ok := c.node.given[setting]
	return ok
}

// Repeats reports whether a trigger with a schedule leads to the node.
func (c *Checker) Repeats() bool { return c.node.repeats }

// HasFile reports whether every path to the node brings a file, which name tokens need.
func (c *Checker) HasFile() bool { return c.node.hasName }

// check applies the rules between a node's settings.
func (n *node) check(unknown []string, report func(flows.Problem)) {
	c := &Checker{node: n, unknown: unknown, report: report}
	for _, at := range n.locations {
		if c.Known(at.prefix+"TransferProtocol", at.prefix+"RemotePath", at.prefix+"SasUri") { // each can say where the files are
			at.Check(func(setting, message string) { c.add(at.prefix+setting, message, false) })
			if at.namesOnlyAFolder() && !c.Given(at.prefix+"TransferProtocol") && c.Known(at.prefix+"RemoteHost", at.prefix+"UserName") {
				c.Warnf(at.prefix+"RemotePath", "this is a folder on an SFTP server at localhost; for one of this machine, set TransferProtocol to Local, or else give RemoteHost")
			}
		}
	}
	if c.OnCluster() {
		n.checkOnCluster(c)
	}
	if checked, ok := n.impl.(interface{ Check(*Checker) }); ok {
		checked.Check(c)
	}
}

// position returns where a setting is given, or else where the nearest thing around it is.
func (n *node) position(setting string) flows.Pos {
	for {
		if at, ok := n.given[setting]; ok {
			return at
		}
		dot := strings.LastIndexByte(setting, '.')
		if dot < 0 {
			return n.source.Pos
		}
		setting = setting[:dot]
	}
}
