package document

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/flows"
)

// Marker starts the text that stands for a literal secret.
const Marker = "@kept:"

// Vault swaps the literal secrets of flows for markers, and back. A marker is honoured wherever its
// secret would reach only servers that it reached when it was hidden.
type Vault struct {
	options runner.Options
	key     string
	kept    sync.Map // of keptSecret, by marker
}

type keptSecret struct {
	value   flows.Value
	reaches []string
}

// NewVault returns an empty vault for flows that are loaded with these options. Vaults with the
// same key make the same markers, so that opening a flow again teaches a new vault those of an earlier one.
func NewVault(options runner.Options, key string) *Vault { return &Vault{options: options, key: key} }

// Hide replaces the literal secrets of a saved flow, in place. The same secret gets the same marker again.
func (v *Vault) Hide(id string, flow *flows.Value) {
	for value, s := range survey(flow, v.options) {
		if !s.secret {
			continue
		}
		slices.Sort(s.reaches)
		mac := hmac.New(sha256.New, []byte(v.key))
		fmt.Fprintf(mac, "%q %d %q %q", id, value.Kind, value.Text, s.reaches)
		marker := Marker + base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:18])
		v.kept.Store(marker, keptSecret{*value, s.reaches})
		value.Kind, value.Text = flows.String, marker
	}
}

// Open returns a saved flow as an editor needs it, and without its literal secrets. It returns nil
// for content that is not well formed, in which secrets cannot be told from the rest.
func (v *Vault) Open(id string, content []byte) *flows.Value {
	if _, problems := flows.Parse(id, content); len(problems) > 0 {
		return nil
	}
	doc, _ := flows.ParseDocument(id, content)
	Respell(doc.Root, v.options.Registry)
	Complete(doc.Root)
	v.Hide(id, doc.Root)
	return doc.Root
}

// Knows reports whether the vault has hidden the secret of each marker in a flow.
func (v *Vault) Knows(flow *flows.Value) bool {
	return !slices.ContainsFunc(markersIn(flow), func(marker *flows.Value) bool {
		_, known := v.kept.Load(marker.Text)
		return !known
	})
}

func markersIn(flow *flows.Value) (markers []*flows.Value) {
	for _, part := range []string{"Params", "Instances", "Connections", "Nodes"} {
		eachLeaf(flow.Member(part), func(value *flows.Value) {
			if strings.HasPrefix(value.Text, Marker) {
				markers = append(markers, value)
			}
		})
	}
	return markers
}

// Reveal puts the secrets back, in place. Where a marker is not honoured, it leaves empty text and a problem.
func (v *Vault) Reveal(flow *flows.Value) (problems []Problem) {
	revealed := map[*flows.Value]*keptSecret{}
	order := markersIn(flow)
	for _, value := range order {
		if found, ok := v.kept.Load(value.Text); ok {
			revealed[value] = new(found.(keptSecret))
			value.Kind, value.Text = revealed[value].value.Kind, revealed[value].value.Text
		}
	}
	if len(order) == 0 {
		return nil
	}
	slots := survey(flow, v.options)
	for _, value := range order {
		kept, s := revealed[value], slots[value]
		if s == nil {
			s = &slot{}
		}
		switch problem := s.where; {
		case kept == nil:
			problem.Message = "this stands for a secret that this server does not know; type the secret again"
			problems = append(problems, problem)
		case !s.secret || slices.ContainsFunc(s.reaches, func(to string) bool { return !slices.Contains(kept.reaches, to) }):
			problem.Message = "the saved secret is only for the setting and the server that it was saved with; type it again, or use =Secrets.Name"
			problems = append(problems, problem)
		default:
			continue
		}
		value.Kind, value.Text = flows.String, ""
	}
	return problems
}

func eachLeaf(v *flows.Value, visit func(*flows.Value)) {
	if v.Kind != flows.List && v.Kind != flows.Object {
		visit(v)
	}
	for _, item := range v.Items {
		eachLeaf(item, visit)
	}
	for _, m := range v.Members {
		eachLeaf(m.Value, visit)
	}
}
