package flowtest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/flows"
)

// editor takes out of a flow the secrets that are credentials, and the databases. It does so whether
// or not the secrets are set, so that a test gives the same result everywhere.
type editor struct {
	registry  engine.Registry
	databases []string // the settings that have been replaced, in order
	secret    *regexp.Regexp
}

func newEditor(registry engine.Registry) *editor {
	return &editor{registry: registry, secret: regexp.MustCompile(`\bSecrets\s*(?:\??\.\s*(\w+)|\[\s*["']([^"']+)["']\s*\]|\[(?:[^\[\]]|\[[^\]]*\])+\])`)}
}

func (e *editor) edit(flow *flows.Flow) {
	for _, group := range flow.Connections.Members {
		e.replaceSecrets(engine.LocationSettings(), group.Value, false)
	}
	for _, node := range flow.Nodes {
		kind := e.registry.Node(node.Type)
		if kind == nil {
			continue
		}
		e.replaceSecrets(kind.Settings(), node.Settings, slices.Contains([]string{"Notify", "SendHttp", "FileFromUrl", "Encrypt"}, kind.Name))
		if database := node.Settings.Get("Database"); database != nil && slices.Contains([]string{"WriteTable", "ReadTable", "Lookup"}, kind.Name) {
			e.replaceDatabase(database.Value)
			if schema := node.Settings.Get("Schema"); schema != nil && kind.Name == "WriteTable" { // SQLite has none
				schema.Value.Kind = flows.Null
			}
		}
	}
}

// replaceSecrets replaces the secrets in an object's location settings, or in all of them.
func (e *editor) replaceSecrets(settings []engine.Setting, object *flows.Value, all bool) {
	isLocation := slices.ContainsFunc(settings, func(s engine.Setting) bool { return s.Name == "RemotePath" })
	for _, s := range settings {
		m := object.Get(s.Name)
		switch {
		case m == nil:
		case s.Type == engine.TypeObject:
			e.replaceSecrets(s.Fields, m.Value, all)
		case all, isLocation && slices.ContainsFunc(engine.LocationSettings(), func(l engine.Setting) bool { return l.Name == s.Name }):
			e.standIn(s, m.Value)
		}
	}
}

// standIn gives a setting that uses a secret a value of the right form, named after the secret.
func (e *editor) standIn(s engine.Setting, v *flows.Value) {
	for _, item := range v.Items {
		e.standIn(s, item)
	}
	for _, m := range v.Members {
		e.standIn(engine.Setting{Type: engine.TypeText, Secret: true}, m.Value)
	}
	source, isExpression := expr.IsExpression(v.Text)
	found := e.secret.FindString(source)
	if !isExpression || found == "" {
		return
	}
	nameIn := func(use string) string {
		return cmp.Or(strings.ToLower(e.secret.ReplaceAllString(use, "$1$2")), "secret") // parameters may choose it
	}
	form, hasForm := map[string]string{
		"RemotePath": "/%s", "Url": "https://%s.invalid/", "TokenUrl": "https://%s.invalid/", "SasUri": "https://account.invalid/%s?sig=withheld",
		"From": "%s@example.invalid", "To": "%s@example.invalid",
	}[s.Name]
	switch {
	case found != strings.TrimSpace(source) && slices.Contains([]string{"RemotePath", "Url", "Message", "Subject"}, s.Name):
		v.Text = e.secret.ReplaceAllStringFunc(v.Text, func(use string) string { return fmt.Sprintf("%q", nameIn(use)) })
	case hasForm:
		v.Text = fmt.Sprintf(form, nameIn(found))
	case s.Type != engine.TypeText || slices.Contains([]string{"HostKey", "CertificateFingerprint", "ServerTimeZone"}, s.Name):
		v.Kind = flows.Null
	case s.Secret:
		v.Text = "withheld-in-tests" // it is redacted wherever it occurs, so it must be no ordinary word
	default:
		v.Text = nameIn(found)
	}
}

// replaceDatabase puts an SQLite file in the place of all that may be a server.
func (e *editor) replaceDatabase(v *flows.Value) {
	if v.Kind != flows.String || !strings.ContainsAny(v.Text, ":=") {
		return
	}
	if !slices.Contains(e.databases, v.Text) {
		e.databases = append(e.databases, v.Text)
	}
	v.Text = fmt.Sprintf("/database-%d", 1+slices.Index(e.databases, v.Text))
}
