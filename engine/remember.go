package engine

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/engine/internal/identity"
	"github.com/flowrun/flowrun/flows"
)

// Rememberer is a node that keeps records under its [Call.StateID], and would repeat its work
// without them. The engine sees to it that they survive a change of the node's Id. A node whose
// settings call for no records at all returns the zero Memory.
type Rememberer interface{ Remembers(Reach) Memory }

// Memory describes a node's records.
type Memory = identity.Memory

// StateID returns the id under which a [Rememberer] keeps its records: as a rule, the first that it had.
func (c *Call) StateID() string {
	if known := c.run.identities[c.node]; known != nil {
		return known.StateID
	}
	return c.node.id
}

// assignStateIDs describes the flow's Rememberers by their settings as written, which no run's values change.
func (r *run) assignStateIDs() error {
	f := r.flow
	flow := identity.Flow{Name: f.Name(), File: f.file.File, State: f.state, Dir: f.ownDir(f.options.DataDir),
		ReadOnly: f.sandbox.DropCommits, Shared: f.options.Shared != nil, Visit: f.visit, Log: f.log, Has: f.hasNode}
	if f.file.Instance != nil {
		flow.Instance, flow.Siblings = f.file.Instance.Name, f.file.FlowNames()
	}
	r.identities = map[*node]*identity.Node{}
	for _, n := range f.nodes {
		impl, ok := n.impl.(Rememberer)
		if !ok {
			continue
		}
		memory := impl.Remembers(n.reach)
		if memory.Kind == "" {
			continue
		}
		// The instances of a file are written alike, and differ only in what their parameters make of that.
		spell := (*node).written
		if f.file.Instance != nil {
			spell = (*node).resolved
		}
		account, place := n.accountAndPlace(spell)
		_, resolved := n.accountAndPlace((*node).resolved)
		params, _ := f.file.Params.MarshalJSON()
		if strings.Contains(place, "Params") {
			place += string(params)
		}
		if resolved == "" && f.file.Instance != nil {
			resolved = string(params)
		}
		if n.delivers() { // flows of two partners may well write to one account
			account = ""
		}
		r.identities[n] = &identity.Node{ID: n.id, Memory: memory, Unused: memory.Unused,
			Series: digest(memory.Kind + "\x00" + n.written(memory.Series)),
			Place:  digest(place), Resolved: digest(resolved), Account: digest(account), Pattern: digest(n.inherited(spell, "FileNamePattern"))}
		flow.Nodes = append(flow.Nodes, r.identities[n])
	}
	return flow.AssignStateIDs()
}

// hasNode reports whether the file has a node of this Id, even a disabled one.
func (f *flow) hasNode(id string) bool {
	return slices.ContainsFunc(f.file.Nodes, func(n flows.Node) bool { return strings.EqualFold(n.ID, id) })
}

// accountAndPlace says where a node's files come from, and the part of that which tells one partner from another.
func (n *node) accountAndPlace(spell func(*node, string) string) (account, place string) {
	account = n.inherited(spell, "RemoteHost", "UserName", "Bucket", "Share", "SasUri")
	place = account + n.inherited(spell, "Port", "RemotePath", "Endpoint", "Url", "Query")
	if at, err := url.Parse(spell(n, "RemotePath")); err == nil {
		account += at.User.Username() + at.Hostname()
	}
	return account, place
}

// inherited spells the node's own settings of these names, or else those of the sources before it.
func (n *node) inherited(spell func(*node, string) string, settings ...string) (all string) {
	for _, setting := range settings {
		if text := spell(n, setting); text != "" {
			all += setting + "\x00" + text + "\x00"
		}
	}
	if _, hasOwn := n.impl.(locator); all == "" && !hasOwn {
		for _, source := range n.units() {
			all += source.inherited(spell, settings...)
		}
	}
	return all
}

// written returns a setting's text in the file, from the node or from its connection.
func (n *node) written(setting string) string {
	return n.spell(setting, func(text string) string { return text })
}

// spell is written with each piece of text passed through resolve.
func (n *node) spell(setting string, resolve func(string) string) string {
	settings := n.source.Settings
	if settings.Get(setting) == nil {
		settings = n.flow.file.Connections.Member(resolve(settings.Member("Connection").Text))
	}
	value := settings.Member(setting)
	text := resolve(value.Text)
	for _, item := range value.Items {
		text += resolve(item.Text) + "\x00"
	}
	return text
}

// revision stands for all of the flow's settings.
func (f *flow) revision() string {
	settings, _ := f.file.Connections.MarshalJSON() // it has been parsed
	for _, n := range f.file.Nodes {
		text, _ := n.Settings.MarshalJSON()
		settings = append(settings, text...)
	}
	return digest(string(settings))
}

func digest(text string) string {
	if text == "" {
		return ""
	}
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text)))
}
