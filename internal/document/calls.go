package document

import (
	"path/filepath"
	"strings"

	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/flows"
)

// CallsOf returns the values by which a flow's RunFlow nodes name a file of the same folder: their
// Flow settings, and the parameters that such a setting consists of.
func CallsOf(flow *flows.Value, file string) (calls []*flows.Value) {
	for _, node := range flow.Member("Nodes").Items {
		if !strings.EqualFold(strings.TrimSpace(node.Member("Type").Text), "RunFlow") {
			continue
		}
		for _, v := range withParams(flow, node.Member("Settings").Member("Flow")) {
			if path, _ := flows.CutInstance(v.Text); filepath.Clean(path) == file {
				calls = append(calls, v)
			}
		}
	}
	return calls
}

// withParams returns a value or, if it only reads a parameter, each value that the flow has for that.
func withParams(flow, v *flows.Value) []*flows.Value {
	source, computed := expr.IsExpression(v.Text)
	if !computed || !onlyParam().MatchString(source) {
		return []*flows.Value{v}
	}
	name := strings.TrimPrefix(strings.TrimSpace(source), "Params.")
	values := []*flows.Value{flow.Member("Params").Member(name)}
	for _, instance := range flow.Member("Instances").Members {
		values = append(values, instance.Value.Member(name))
	}
	return values
}

// Redirect has a flow run the file to wherever it ran the file from, in place.
func Redirect(flow *flows.Value, from, to string) {
	for _, call := range CallsOf(flow, from) {
		_, instance := flows.CutInstance(call.Text)
		call.Text = flows.QualifyName(to, instance)
	}
}
