package engine

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/flowrun/flowrun/deadline"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/internal/connections"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/flows"
)

// Load is the engine's one entry for a host; see package runner. It checks a parsed flow file, and adds
// to the problems that parsing found.
func (r Registry) Load(file *flows.Flow, problems flows.Problems, options host.Options, subflows host.Subflows, caller host.Caller) (host.Flow, flows.Problems) {
	f := &flow{file: file, registry: r, options: options, subflows: subflows, caller: caller, problems: problems, secrets: map[string]string{}}
	if options.Sandbox != nil {
		f.sandbox = *options.Sandbox
	}
	for _, secret := range caller.Secrets {
		f.redactor.Add(secret)
	}
	f.log = slog.New(f.redactor.Handler(countWarnings{cmp.Or(options.Log, slog.New(slog.DiscardHandler)).Handler(), &f.warnings})).With("flow", file.Name)
	f.connections.Config = connections.Config{Flow: file.Name, Options: options, Drivers: r.Drivers, Log: f.log, Redact: f.Redact}
	f.setParams()
	f.checkConnections()
	if file.Deadline != nil {
		f.deadline = decodeSection[deadline.Deadline](f, "Deadline", file.Deadline)
	}
	f.buildGraph()
	for _, n := range f.nodes {
		n.inherit()
		n.configure()
	}
	f.hideParams()
	f.resolveScopes()
	f.checkPartitions()
	f.findReach()
	for _, n := range f.nodes {
		n.check(n.unknown, f.report)
	}
	f.warnOfDroppedRows()
	for _, n := range f.nodes {
		n.skipIfSandboxed()
	}

	problems, f.problems = f.problems, nil
	// Warnings reason about the whole graph, so they mislead while a node of it is missing.
	if slices.ContainsFunc(file.Nodes, func(n flows.Node) bool { return f.registry.Node(n.Type) == nil }) {
		problems = slices.DeleteFunc(problems, func(p flows.Problem) bool { return p.Warning })
	}
	problems.Sort()
	for i := range problems {
		problems[i].Message = f.redactor.String(problems[i].Message)
	}
	// A connection that several nodes share would have its problems told once for each.
	problems = slices.CompactFunc(problems, func(a, b flows.Problem) bool {
		return a.Pos == b.Pos && a.Message == b.Message && (a.Setting == b.Setting || a.Node != b.Node)
	})
	return f, problems
}

func (f *flow) report(p flows.Problem) {
	p.File = cmp.Or(p.File, p.Pos.File, f.file.File)
	f.problems = append(f.problems, p)
}

// setParams merges the overrides into the flow's parameters, keeping each one's type. Only the file can
// name a secret, since an override may come from a partner's data.
func (f *flow) setParams() {
	f.params = f.file.Params.Any().(map[string]any)
	for _, m := range f.file.Params.Members {
		if secret, ok := expr.SecretIn(m.Value.Text); ok {
			f.params[m.Key] = secret
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.options.Params)) {
		text := f.options.Params[name]
		declared := f.file.Params.Get(name)
		if declared == nil {
			f.params[name] = text
			continue
		}
		var err error
		f.params[declared.Key] = text
		switch declared.Value.Kind {
		case flows.Number:
			if f.params[declared.Key], err = strconv.Atoi(text); err != nil {
				f.params[declared.Key], err = strconv.ParseFloat(text, 64)
			}
		case flows.Bool:
			f.params[declared.Key], err = strconv.ParseBool(strings.ToLower(text))
		case flows.List:
			f.params[declared.Key] = strings.Split(text, ",")
		}
		if err != nil {
			f.report(flows.Problem{Pos: declared.Value.Pos, Setting: "Params." + declared.Key,
				Message: fmt.Sprintf("this parameter is %s, and %q was given for it", declared.Value.Kind, text)})
		}
	}
}

func (f *flow) UsesParam(name string) bool {
	return f.file.Params.Get(name) != nil || slices.ContainsFunc(f.sources, func(source string) bool {
		return strings.Contains(source, "Params") && strings.Contains(source, name)
	})
}

// constants is what expressions see at load.
func (f *flow) constants() *expr.Env { return &expr.Env{Secrets: f.secrets, Params: f.params} }
