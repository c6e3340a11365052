package output

import (
	"path"
	"strings"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/nodes/kit/placement"
)

// ifExistsInReplay is IfExists without the choices by which a replay would write nothing.
func (d *Destination) ifExistsInReplay() placement.IfExists {
	switch d.IfExists {
	case placement.Skip:
		return placement.KeepBoth
	case placement.ReplaceIfNewer: // the file is as old as it was
		return placement.Replace
	}
	return d.IfExists
}

// PlanReplay implements engine.ReplayPlanner.
func (d *Destination) PlanReplay(_ *engine.Call, plan *engine.ReplayPlan) error {
	newer := plan.Newer()
	if plan.Known("Path") && d.Path.UsesFile() {
		name, _ := expr.ParseTemplate(path.Base(d.Path.String())) // it has been parsed before
		isName := name.Matcher()
		newer = plan.NewerAt(func(output string) bool {
			_, isTable, _ := strings.Cut(output, "#")
			return isTable == "" && isName(path.Base(output))
		})
	}
	switch replaces := !plan.Known("Path", "IfExists") || d.DropsRepeatedRows(); {
	case replaces && newer != "":
		plan.Ask("may overwrite the output of a newer file, %s; replay the newer files too, with --since", newer)
	case replaces:
		plan.Say("writes its output, in place of any file of that name")
	case d.IfExists == placement.Fail:
		plan.Say("writes its output, and fails if a file has that name")
	default:
		plan.Say("writes its output as a new file; one that has the name stays, and the new one gets a suffix")
	}
	return nil
}
