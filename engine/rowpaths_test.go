package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/nodes"
)

func TestRowsThatAreDoubledOrDroppedGetAWarning(t *testing.T) {
	const middle = `{"Id": "filter", "Type": "Filter", "Settings": {"Condition": "Row.qty > 0"}},
		{"Id": "route", "Type": "Route", "Settings": {"Routes": {"big": "Row.qty > 9", "small": "Row.qty > 0"}}}`
	for wires, want := range map[string]string{
		"csv>filter filter>route route.big>write route.small>write":                    "",
		"csv>route route.big>filter filter>write route.small>write route.Other>write":  "",
		"csv>filter filter>route route.big>write route.small>write csv.Rejected>write": "",
		"csv>write csv>filter filter>route route.big>write route.small>write":          "the rows of csv.Output can reach it twice, by the wires to filter and to write",
		"csv>filter csv>route filter>write route.big>write route.small>write":          "the rows of csv.Output can reach it twice",
		"csv>filter filter>route route.big>write":                                      "nothing is wired to its outlet small",
		"csv>filter csv>route route.big>write route.small>write":                       "nothing is wired to its outlet Output",
	} {
		var list []string
		for wire := range strings.FieldsSeq("timer>list list>read read>csv " + wires) {
			from, to, _ := strings.Cut(wire, ">")
			list = append(list, fmt.Sprintf(`{"From": %q, "To": %q}`, from, to))
		}
		content := fmt.Sprintf(`{"Nodes": [{"Id": "timer", "Type": "Timer"},
			{"Id": "list", "Type": "ListFiles", "Settings": {"TransferProtocol": "Local", "RemotePath": "/in", "DeduplicateFiles": false}},
			{"Id": "read", "Type": "ReadFile"}, {"Id": "csv", "Type": "CsvDecoder"}, %s,
			{"Id": "write", "Type": "WriteRecords", "Settings": {"Path": "/out/%%BASENAME%%.csv"}}], "Wires": [%s]}`, middle, strings.Join(list, ","))
		flow, problems := runner.Load("f.json", []byte(content), runner.Options{Registry: nodes.Builtin(), Options: host.Options{CheckOnly: true}})
		if flow == nil || len(problems) != min(len(want), 1) || !strings.Contains(problems.Error(), want) {
			t.Errorf("%s: want %q, got %v", wires, want, problems)
		}
	}
}
