package output

import (
	"encoding/json"
	"testing"
)

func TestStepsOfTheFirstReleaseKeepTheirMeaning(t *testing.T) {
	const names = `{"At":"x","From":"staged","To":"out/a",`
	for rest, want := range map[string]struct{ skipped, upload bool }{
		`"IfExists":3,"Marker":true}`:                   {},
		`"IfExists":4,"Direct":true}`:                   {},
		`"IfExists":3,"Direct":true}`:                   {skipped: true},
		`"IfExists":3,"Direct":true,"Held":{"ID":"7"}}`: {upload: true},
	} {
		stored := []byte(names + rest)
		for range 2 { // a step that fails is stored again, in today's form
			var step publish
			err := json.Unmarshal(stored, &step)
			if err != nil || step.At != "x" || step.From != "staged" || step.Path != "out/a" || step.Skipped != want.skipped || (step.Upload != nil) != want.upload {
				t.Errorf("%s became %+v (%v)", stored, step, err)
			}
			stored, _ = json.Marshal(&step)
		}
	}
}
