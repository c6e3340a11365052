package engine

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/flows"
)

var (
	secretParam = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(password|passphrase|pwd|secret|token)$`) })
	secretInURL = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)://(?:[^/\s:]*:([^@\n]*(?:@[^@/\s]*)*)@|\S*[?&][\w-]*(?:sig|signature|token|secret|password|api[_-]?key)=([^&'"]+))`)
	})
)

// IsSecretParam reports whether a parameter's name says that it holds a credential, wherever that is used.
func IsSecretParam(name string) bool { return secretParam().MatchString(name) }

// SecretsInURLs returns the passwords and tokens that the addresses in a text spell out.
func SecretsInURLs(text string) (secrets []string) {
	for _, match := range secretInURL().FindAllStringSubmatch(text, -1) {
		secrets = append(secrets, match[1]+match[2])
	}
	return secrets
}

// hideParams keeps the credentials among the parameters out of logs, also where a plain setting reads them.
// The settings must have been decoded.
func (f *flow) hideParams() {
	overridden := map[string]bool{}
	for name, text := range f.options.Params {
		parts := []string{text}
		if declared := f.file.Params.Get(name); declared != nil {
			overridden[declared.Key] = true
			if declared.Value.Kind == flows.List {
				parts = strings.Split(text, ",")
			} else if declared.Value.Kind == flows.Bool {
				continue
			}
		}
		for _, part := range parts {
			f.hideParam(&flows.Value{Kind: flows.String, Text: part}, IsSecretParam(name))
		}
	}
	for _, m := range f.file.Params.Members {
		if !overridden[m.Key] {
			f.hideParam(m.Value, IsSecretParam(m.Key))
		}
	}
}

func (f *flow) hideParam(v *flows.Value, isSecret bool) {
	for _, item := range v.Items {
		f.hideParam(item, isSecret)
	}
	for _, m := range v.Members {
		f.hideParam(m.Value, isSecret || IsSecretParam(m.Key))
	}
	for _, secret := range SecretsInURLs(v.Text) {
		f.redactor.Add(secret)
	}
	// The name of a secret is none, and errors need it.
	_, standsForOne := expr.SecretIn(v.Text)
	if isSecret && (v.Kind == flows.String || v.Kind == flows.Number) && !standsForOne && !slices.Contains(f.secretNames, v.Text) {
		f.redactor.Add(v.Text)
	}
}
