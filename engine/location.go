package engine

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/store"
)

// Location is the group of settings that says where files are. A node embeds it, and opens it
// with [Call.Open].
type Location struct {
	Connection string `doc:"The name of a group of these settings under the flow's Connections. Settings given here win."`
	store.Location

	computed []string // the settings that are expressions
	fixed    []string // those of them that an instance's parameters decide
}

// Computed reports whether an expression gives one of the named settings.
func (l *Location) Computed(settings ...string) bool {
	return slices.ContainsFunc(settings, func(name string) bool { return slices.Contains(l.computed, name) })
}

// Varies is Computed without the settings that an instance's parameters decide, which for that instance
// are as fixed as a literal.
func (l *Location) Varies(settings ...string) bool {
	return slices.ContainsFunc(settings, func(name string) bool { return l.Computed(name) && !slices.Contains(l.fixed, name) })
}

// namesOnlyAFolder reports whether RemotePath is a plain path, with neither a server nor an account beside it.
func (l *Location) namesOnlyAFolder() bool {
	resolved, err := l.Resolve()
	return err == nil && l.RemotePath != "" && !strings.Contains(l.RemotePath, "://") && resolved.TransferProtocol == store.SFTP &&
		l.RemoteHost == store.Defaults().RemoteHost && l.Port == 0 && l.UserName == ""
}

// locator is a struct that is, or embeds, a Location.
type locator interface{ location() *Location }

func (l *Location) location() *Location { return l }

// Connection is a setting that names a group under the flow's Connections.
type Connection struct {
	// Location is nil when the setting is not given.
	Location *Location
}

var locationSettings = sync.OnceValue(func() []Setting { return declare(reflect.TypeFor[Location]()).settings })

// LocationSettings lists what a group under Connections may hold.
func LocationSettings() []Setting { return locationSettings()[1:] }

// withConnection returns an object's members, followed by those of the connection that it names.
func (d *decoder) withConnection(object *flows.Value, prefix string) []flows.Member {
	m := object.Get("Connection")
	if m == nil {
		return object.Members
	}
	var name string
	probe := *d
	probe.unresolved = false
	probe.value(&locationSettings()[0], prefix+"Connection", m.Value, reflect.ValueOf(&name).Elem())
	if probe.unresolved {
		if _, varies := d.node.programs[m.Value]; varies {
			d.report(m.Value.Pos, prefix+"Connection", "a connection is picked when the flow loads; use only Params and Secrets here")
		}
	}
	if name == "" {
		return object.Members
	}
	return slices.Concat(object.Members, d.group(name, m.Value.Pos, prefix+"Connection"))
}

// group returns the usable members of a named connection.
func (d *decoder) group(name string, at flows.Pos, setting string) []flows.Member {
	connections := d.node.flow.file.Connections
	group := connections.Get(name)
	if group == nil {
		known := names(connections.Members, func(m flows.Member) string { return m.Key })
		d.report(at, setting, flows.Unknown("connection", name, known))
		d.node.flow.reportOnce(d.node.flow.file.SharedProblems)
		d.unknown = append(d.unknown, names(locationSettings(), settingName)...)
		return nil
	}
	if group.Pos.File != "" {
		d.node.flow.reportOnce(unknownSettings(*group))
	}
	return slices.DeleteFunc(slices.Clone(group.Value.Members), func(m flows.Member) bool {
		return find(LocationSettings(), m.Key, settingName).Name == "" // it has been reported
	})
}

func (d *decoder) connection(target *Connection, name string, at flows.Pos, setting string) {
	if name == "" {
		return
	}
	computed := d.computed
	d.computed = ""
	target.Location = &Location{}
	group := &flows.Value{Pos: at, Kind: flows.Object, Members: d.group(name, at, setting)}
	d.object(locationSettings(), group, reflect.ValueOf(target.Location).Elem(), setting+".")
	d.computed = computed
}

// locate notes a decoded location, to be checked with its node and to be found again by the journal.
func (d *decoder) locate(l *Location, given *flows.Value, prefix string) {
	for _, s := range LocationSettings() {
		if m := given.Get(s.Name); m != nil && m.Value.Kind == flows.String {
			if _, ok := expr.IsExpression(m.Value.Text); ok {
				l.computed = append(l.computed, s.Name)
			}
		}
	}
	varies := func(setting string) bool { return slices.Contains(d.unknown, prefix+setting) }
	at := nodeLocation{Location: l, prefix: prefix, varies: d.env != nil || slices.ContainsFunc(l.computed, varies)}
	n := d.node
	if d.env == nil && n.flow.hasFixedParams() {
		l.fixed = slices.DeleteFunc(slices.Clone(l.computed), varies)
	}
	n.locations = append(slices.DeleteFunc(n.locations, func(other nodeLocation) bool { return other.prefix == prefix }), at)
	if d.env == nil {
		n.flow.connections.Declare(l.Location, varies)
	}
}

// nodeLocation is a location among a node's settings, with the prefix of its settings' names.
type nodeLocation struct {
	*Location
	prefix string
	varies bool // with the run
}

// checkConnections reports what is wrong in the flow's own groups, whether or not a node uses them.
func (f *flow) checkConnections() {
	for _, group := range f.file.Connections.Members {
		if group.Pos.File == "" {
			for _, p := range unknownSettings(group) {
				f.report(p)
			}
		}
	}
}

// reportOnce is for problems that each node with a certain connection comes upon.
func (f *flow) reportOnce(problems flows.Problems) {
	for _, p := range problems {
		if !slices.Contains(f.problems, p) {
			f.report(p)
		}
	}
}
