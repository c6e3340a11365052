package engine_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/nodes"
)

var update = flag.Bool("update", false, "rewrite the expected messages in testdata")

func samples(t testing.TB) map[string][]byte {
	paths, _ := filepath.Glob("testdata/*.json")
	contents := map[string][]byte{}
	for _, path := range paths {
		var err error
		if contents[path], err = os.ReadFile(path); err != nil {
			t.Fatal(err)
		}
	}
	if len(contents) == 0 {
		t.Fatal("testdata has no flows")
	}
	return contents
}

func TestEveryProblemIsReportedWithItsPlace(t *testing.T) {
	for path, content := range samples(t) {
		flow, problems := runner.Load(filepath.Base(path), content, runner.Options{Registry: nodes.Builtin()})
		if flow != nil {
			t.Errorf("%s loaded", path)
		}
		got, golden := problems.Error()+"\n", strings.TrimSuffix(path, ".json")+".txt"
		if *update {
			if err := os.WriteFile(golden, []byte(got), 0o666); err != nil {
				t.Fatal(err)
			}
		}
		want, _ := os.ReadFile(golden)
		if diff := cmp.Diff(string(want), got); diff != "" {
			t.Errorf("%s (-want +got; -update accepts):\n%s", golden, diff)
		}
	}
}

func FuzzLoad(f *testing.F) {
	for _, content := range samples(f) {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		flow, problems := runner.Load("fuzz.json", content, runner.Options{Registry: nodes.Builtin()})
		if (flow == nil) != problems.HasErrors() {
			t.Errorf("the flow is %v, and its problems are %v", flow, problems)
		}
	})
}
