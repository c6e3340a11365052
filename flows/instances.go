package flows

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/flowrun/flowrun/expr"
)

const (
	// MaxInstances is how many a flow file can have.
	MaxInstances = 1000
	// InstanceSeparator joins the name of a flow, or of its file, to that of an instance, as in orders@north.
	InstanceSeparator = "@"
	// StateNameKey is the one key of an instance that is no parameter. It is to the instance what Name is to a flow.
	StateNameKey = "$Name"

	longestInstanceName = 64
)

// Instance is one entry of a flow's Instances: a set of parameters with which the file runs as a flow of its own.
type Instance struct {
	Name string
	Pos  Pos
	// FlowName is the name under which it keeps its state.
	FlowName string
	Params   *Value // an object, never nil

	problems Problems // which concern no other instance
}

// QualifyName returns the name of a flow's instance, or the flow's own if instance is empty.
func QualifyName(flow, instance string) string {
	if instance == "" {
		return flow
	}
	return flow + InstanceSeparator + instance
}

// CutInstance splits a path such as orders.json@north into the file's and the instance's name. The
// instance is empty for any other path.
func CutInstance(path string) (file, instance string) {
	for _, ending := range []string{".json", ".jsonc"} {
		if i := strings.LastIndex(path, ending+InstanceSeparator); i >= 0 {
			file, instance = path[:i+len(ending)], path[i+len(ending+InstanceSeparator):]
			if isInstanceName(instance) {
				return file, instance
			}
		}
	}
	return path, ""
}

// InstanceNames returns the names of the file's Instances, in its order.
func (f *Flow) InstanceNames() (names []string) {
	for _, instance := range f.Instances {
		names = append(names, instance.Name)
	}
	return names
}

// FlowNames returns the names under which the file keeps state: that of each instance, or else its own.
func (f *Flow) FlowNames() (names []string) {
	if len(f.Instances) == 0 {
		return []string{f.Name}
	}
	for _, instance := range f.Instances {
		names = append(names, instance.FlowName)
	}
	return names
}

// Choose returns the flow that an instance is, with the problems of its entry. That flow has the
// instance's name and parameters, and shares the rest with f. For a file without Instances, name must be
// empty. The flow is nil if the name does not fit the file.
func (f *Flow) Choose(name string) (*Flow, Problems) {
	i := slices.IndexFunc(f.Instances, func(instance Instance) bool { return strings.EqualFold(instance.Name, name) })
	refuse := func(message string) (*Flow, Problems) { return nil, Problems{{File: f.File, Message: message}} }
	switch {
	case len(f.Instances) == 0 && name == "":
		return f, nil
	case len(f.Instances) == 0:
		return refuse(fmt.Sprintf("the flow has no Instances, and so none named %s", name))
	case name == "":
		return refuse("the flow has Instances; choose one, as in " + QualifyName(f.File, f.Instances[0].Name))
	case i < 0:
		return refuse(Unknown("instance", name, f.InstanceNames()))
	}
	chosen := *f
	chosen.Instance = &f.Instances[i]
	chosen.Name, chosen.Params = chosen.Instance.FlowName, Overlay(f.Params, chosen.Instance.Params)
	return &chosen, slices.Clone(chosen.Instance.problems)
}

// Overlay returns an object with the members of both. Where both have a key, it keeps the spelling of
// base and takes the value of over.
func Overlay(base, over *Value) *Value {
	merged := &Value{Pos: base.Pos, Kind: Object, Members: slices.Clone(base.Members)}
	for _, m := range over.Members {
		if same := merged.Get(m.Key); same != nil {
			same.Pos, same.Value = m.Pos, m.Value
		} else {
			merged.Members = append(merged.Members, m)
		}
	}
	return merged
}

func isInstanceName(name string) bool {
	return name != "" && len(name) <= longestInstanceName && !strings.ContainsFunc(name, isOddInName)
}

func isOddInName(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.", r)
}

// standInName stands for a name that is refused, so that its instance can be listed with that problem.
func standInName(name string) string {
	return fmt.Sprintf("%.32s~", strings.Join(strings.FieldsFunc(name, isOddInName), "~"))
}

// instances reads a flow's Instances, once its Name and Params are known.
func (p *parser) instances(root *Value, flow *Flow) (all []Instance) {
	entries := p.optional(root, "Instances", Object).Members
	if given := root.Member("Instances"); given.Kind == Object && len(entries) == 0 {
		p.report(given.Pos, "Instances is empty; in the flow's file, give it a name and parameters for each instance, or remove it to run the flow once with its Params")
	} else if len(entries) > MaxInstances {
		p.report(entries[MaxInstances].Pos, "a flow can have at most %d instances; spread them over several files", MaxInstances)
		return nil
	}
	if len(entries) == 0 {
		return nil
	}
	mentions := paramMentions(root)
	for _, entry := range entries {
		own := &parser{file: p.file}
		if !isInstanceName(entry.Key) {
			own.report(entry.Pos, "%q cannot name an instance; use at most %d letters, digits, dots, - and _", entry.Key, longestInstanceName)
			entry.Key = standInName(entry.Key)
		}
		instance := own.instance(entry, flow, mentions)
		instance.problems = own.problems
		all = append(all, instance)
	}
	return all
}

func (p *parser) instance(entry Member, flow *Flow, mentions string) Instance {
	instance := Instance{Name: entry.Key, Pos: entry.Pos, FlowName: QualifyName(flow.Name, entry.Key), Params: &Value{Pos: entry.Pos, Kind: Object}}
	if !p.is(entry.Value, Object, "an instance's parameters") {
		return instance
	}
	if name := strings.TrimSpace(p.optional(entry.Value, StateNameKey, String).Text); name != "" {
		instance.FlowName = name
	}
	for _, m := range entry.Value.Members {
		if strings.EqualFold(m.Key, StateNameKey) {
			continue
		}
		instance.Params.Members = append(instance.Params.Members, m)
		if _, isSecret := expr.SecretIn(m.Value.Text); !isSecret && (strings.HasPrefix(m.Value.Text, "=Secrets") || strings.HasPrefix(m.Value.Text, "=Params")) {
			p.report(m.Value.Pos, "a parameter is a plain value or =Secrets.Name, and no other expression; compute the value in the setting that uses it")
		}
		// A mistyped name would leave the instance running on a default, which may be another partner's.
		if flow.Params.Get(m.Key) == nil && !strings.Contains(mentions, fold(m.Key)) {
			known := []string{StateNameKey}
			for _, declared := range flow.Params.Members {
				known = append(known, declared.Key)
			}
			p.report(m.Pos, "neither Params nor any expression has this key: %s", Unknown("parameter", m.Key, known))
		}
	}
	return instance
}

// paramMentions joins, in one letter case, all the texts of a flow that may use a parameter.
func paramMentions(root *Value) string {
	var all strings.Builder
	var visit func(*Value)
	visit = func(v *Value) {
		if strings.Contains(v.Text, "Params") {
			all.WriteString(fold(v.Text) + "\n")
		}
		for _, item := range v.Items {
			visit(item)
		}
		for _, m := range v.Members {
			visit(m.Value)
		}
	}
	visit(root)
	return all.String()
}
