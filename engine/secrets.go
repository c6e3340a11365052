package engine

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"

	"github.com/flowrun/flowrun/flows"
)

// loadSecret fetches a secret that a setting uses, or reports at the given place that it is missing.
func (f *flow) loadSecret(name string, s *Setting, at flows.Problem) (found bool) {
	f.secretNames = append(f.secretNames, name)
	secret, err := f.options.Secrets.Lookup(name)
	if err != nil {
		at.Message, at.Warning = err.Error(), f.options.CheckOnly
		f.report(at)
		return false
	}
	if _, known := f.secrets[name]; !known { // a change during the load is then noticed afterwards
		f.secrets[name] = secret
	}
	if !s.showsWhole(f.secrets[name]) {
		f.redactor.Add(f.secrets[name])
	}
	return true
}

// RefreshSecrets brings the flow's settings up to date with its secrets, as the start of each run
// does. It is for a node that repeats for long, between two of its rounds; see [Call.Round].
func (c *Call) RefreshSecrets() error {
	return c.run.flow.refreshSecrets(c.run.flow.connections.CloseAtEndOfRun)
}

// refreshSecrets decodes anew the settings that use secrets, if any of those has changed. The nodes stay
// the same, so timers go on. A fresh load checks the new values first, so an error leaves the flow as it was.
func (f *flow) refreshSecrets(disconnect func()) error {
	if !f.secretsChanged() {
		return nil
	}
	loaded, problems := f.registry.Load(f.file, nil, f.options, f.subflows, f.caller)
	fresh := loaded.(*flow)
	f.redactor.AddAll(&fresh.redactor) // the old values stay secret too
	if i := slices.IndexFunc(problems, func(p flows.Problem) bool { return !p.Warning }); i >= 0 {
		return fmt.Errorf("the flow cannot run with its secrets as they are now: %s", problems[i])
	}
	f.secrets = fresh.secrets
	for _, n := range f.nodes {
		if n.kind.inlet == nil {
			continue // a trigger's Watch may be reading its settings
		}
		d := &decoder{node: n, report: func(flows.Pos, string, string) {}} // the fresh load has found no fault
		for _, setting := range n.fromSecrets {
			d.field(setting)
		}
	}
	f.connections.Redeclare(&fresh.connections)
	disconnect()
	f.log.Info("using the changed secrets")
	return nil
}

func (f *flow) secretsChanged() bool {
	for name, was := range f.secrets {
		if now, err := f.options.Secrets.Lookup(name); err != nil || now != was {
			return true
		}
	}
	return false
}

// hide keeps a secret setting out of logs: the parts that its value names, or else all its text.
func (d *decoder) hide(text string, target reflect.Value) {
	secrets := []string{text}
	if partly, ok := target.Addr().Interface().(interface{ Secrets() []string }); ok {
		secrets = partly.Secrets()
	}
	for _, secret := range secrets {
		d.node.flow.redactor.Add(secret)
	}
}

// showsWhole reports whether a value of the setting may be shown even if it comes from a secret, as the
// address of a database may if it has no password. Such a setting's type has a Label for people.
func (s *Setting) showsWhole(text string) bool {
	return s.Secret && s.goType != nil && reflect.PointerTo(s.goType).Implements(reflect.TypeFor[interface{ Label() string }]()) && !s.Hides(text)
}

var (
	publicHeader     = regexp.MustCompile(`(?i)^(accept(-.*)?|content-.*|user-agent|cache-control|prefer|.*-version)$`)
	credentialHeader = regexp.MustCompile(`(?i)auth|token|key|secret|pass|cookie|session|signature|credential`)
)

// IsPublicHeader reports whether an entry of a secret map, which is a header, never holds a credential.
func IsPublicHeader(name string) bool {
	return publicHeader.MatchString(name) && !credentialHeader.MatchString(name)
}

// isSecretEntry reports whether an entry of a secret map, which is a header, may be a credential. Masking
// the others would take text such as a file's name out of the whole history.
func (d *decoder) isSecretEntry(m flows.Member) bool {
	if credentialHeader.MatchString(m.Key) {
		return true
	}
	return !d.node.dependsOnRun(m.Value) && !publicHeader.MatchString(m.Key)
}
