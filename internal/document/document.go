// Package document prepares a flow's JSON for the editor, and takes it back: it gives keys their
// declared spelling, keeps literal secrets on the server, and says where problems lie.
package document

import (
	"slices"
	"strings"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/flows"
)

// Respell gives keys and node types their declared letter case, in place.
func Respell(flow *flows.Value, registry engine.Registry) {
	respellKeys(flow, flows.Keys()...)
	for _, wire := range flow.Member("Wires").Items {
		respellKeys(wire, "From", "To")
	}
	for _, group := range flow.Member("Connections").Members {
		respellSettings(group.Value, engine.LocationSettings())
	}
	for _, node := range flow.Member("Nodes").Items {
		respellKeys(node, "Id", "Type", "Settings", "Note", "Disabled")
		if kind := registry.Node(strings.TrimSpace(node.Member("Type").Text)); kind != nil {
			node.Member("Type").Text = kind.Name
			respellSettings(node.Member("Settings"), kind.Settings())
		}
	}
}

func respellKeys(object *flows.Value, keys ...string) {
	for _, key := range keys {
		if m := object.Get(key); m != nil {
			m.Key = key
		}
	}
}

func respellSettings(v *flows.Value, settings []engine.Setting) {
	for _, item := range v.Items {
		respellSettings(item, settings)
	}
	for i := range v.Members {
		m := &v.Members[i]
		s, known := declared(settings, m.Key)
		if !known {
			continue
		}
		m.Key = s.Name
		if s.Type != engine.TypeMap {
			respellSettings(m.Value, fieldsOf(s))
			continue
		}
		for _, entry := range m.Value.Members {
			respellSettings(entry.Value, fieldsOf(s))
		}
	}
}

func declared(settings []engine.Setting, name string) (engine.Setting, bool) {
	if i := slices.IndexFunc(settings, func(s engine.Setting) bool { return strings.EqualFold(s.Name, name) }); i >= 0 {
		return settings[i], true
	}
	return engine.Setting{}, false
}

// fieldsOf returns the settings of the objects that a setting is or holds.
func fieldsOf(s engine.Setting) []engine.Setting {
	for s.Item != nil {
		s = *s.Item
	}
	return s.Fields
}

// Complete gives a flow the form that the API promises: with Nodes and Wires, and no part that is null.
func Complete(flow *flows.Value) {
	for _, object := range append([]*flows.Value{flow}, flow.Member("Nodes").Items...) {
		object.Members = slices.DeleteFunc(object.Members, func(m flows.Member) bool { return m.Value.Kind == flows.Null })
	}
	for _, key := range []string{"Nodes", "Wires"} {
		if flow.Get(key) == nil {
			flow.Members = append(flow.Members, flows.Member{Key: key, Value: &flows.Value{Kind: flows.List}})
		}
	}
}

// TakeRenames removes each node's Was, and returns the former Ids by the present ones.
func TakeRenames(flow *flows.Value) map[string]string {
	renamed := map[string]string{}
	for _, node := range flow.Member("Nodes").Items {
		renamed[node.Member("Id").Text] = node.Member("Was").Text
		node.Delete("Was")
	}
	return renamed
}
