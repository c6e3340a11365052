package document

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/flows"
)

var notInNames = pattern(`[^A-Z0-9]+`)

// ExtractSecrets hands each secret that a flow's parameters, connections and nodes spell out to store, with a wish for
// its name, and puts =Secrets.NAME in its place. A marker stays, since its secret was in the file before.
func ExtractSecrets(id string, flow *flows.Value, options runner.Options, store func(wish, value string) (name string, err error)) (err error) {
	slots := survey(flow, options)
	extract := func(v *flows.Value) {
		s := slots[v]
		if err != nil || s == nil || !s.literal || s.plain || strings.HasPrefix(v.Text, Marker) {
			return
		}
		owner := cmp.Or(s.where.Connection, s.where.Node)
		value := v.Text
		if owner != "" {
			value, _ = expr.IsExpression(value) // a setting doubles its leading =, and a parameter does not
		}
		var name string
		if name, err = store(secretNameFor(id, owner, s.where.Setting), value); err != nil {
			err = fmt.Errorf("%s: %w", strings.TrimPrefix(owner+", "+s.where.Setting, ", "), err)
		}
		v.Kind, v.Text = flows.String, "=Secrets."+name
	}
	for _, param := range flow.Member("Params").Members {
		extract(param.Value)
	}
	eachLeaf(flow.Member("Connections"), extract)
	eachLeaf(flow.Member("Nodes"), extract)
	return err
}

// secretNameFor makes a name that suits both an expression and an environment variable.
func secretNameFor(parts ...string) string {
	name := strings.Trim(notInNames().ReplaceAllString(strings.ToUpper(strings.Join(parts, " ")), "_"), "_")
	if name < "A" {
		name = "FLOW_" + name
	}
	return fmt.Sprintf("%.100s", name)
}
