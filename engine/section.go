package engine

import (
	"slices"
	"strings"

	"github.com/flowrun/flowrun/deadline"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/flows"
)

// SettingsOf lists the settings that a struct declares.
func SettingsOf[T any]() []Setting { return Trigger[T]("", "", nil).Settings() }

// DecodeSection decodes and checks settings that belong to no flow, as those of a node are. Their
// expressions can use Secrets, and the Params of the options. Redact removes their secrets from a text.
func DecodeSection[T any](key string, section *flows.Value, options host.Options) (settings *T, redact func(string) string, problems flows.Problems) {
	f := &flow{file: &flows.Flow{Params: &flows.Value{Kind: flows.Object}}, options: options, secrets: map[string]string{}}
	f.setParams()
	settings = decodeSection[T](f, key, section)
	for i := range f.problems {
		f.problems[i].Message = f.Redact(f.problems[i].Message)
	}
	return settings, f.Redact, f.problems
}

// decodeSection treats the section as a trigger, since a trigger's settings are known at load too.
func decodeSection[T any](f *flow, key string, section *flows.Value) *T {
	before := len(f.problems)
	n := newNode(f, flows.Node{Pos: section.Pos, Settings: section}, Trigger[T](key, "", nil))
	n.configure()
	n.check(n.unknown, f.report)
	for i := before; i < len(f.problems); i++ {
		f.problems[i].Setting = key + "." + f.problems[i].Setting
	}
	return n.impl.(*T)
}

func (f *flow) Deadline() *deadline.Deadline { return f.deadline }

// CheckSharedConnections reports the unknown settings in all of a folder's connections. A flow reports
// only those in the connections that it uses, so that one slip does not stop every flow.
func CheckSharedConnections(shared flows.Shared) (problems flows.Problems) {
	for _, group := range shared.Connections.Members {
		problems = append(problems, unknownSettings(group)...)
	}
	return problems
}

func unknownSettings(group flows.Member) (problems flows.Problems) {
	known := names(LocationSettings(), settingName)
	for _, m := range group.Value.Members {
		if !slices.ContainsFunc(known, func(name string) bool { return strings.EqualFold(name, m.Key) }) {
			problems = append(problems, flows.Problem{File: m.Pos.File, Pos: m.Pos, Setting: "Connections." + group.Key, Message: flows.Unknown("setting", m.Key, known)})
		}
	}
	return problems
}
