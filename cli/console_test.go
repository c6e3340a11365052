package cli

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
)

func TestANameThatIsNotUTF8LeavesTheLogLineWhole(t *testing.T) {
	for name, spelt := range map[string]string{"M\xfcller.csv": `xfcller.csv`, "M\ufffdller.csv": `ufffdller.csv`} {
		var out strings.Builder
		a := &app{console: &console{stderr: &out}}
		slog.New(a.logHandler()).With("flow", name).Error("failed", "file", name, "error", errors.New(name+": the cause"))
		if line := out.String(); strings.Count(line, spelt) != 3 || !strings.Contains(line, "the cause") {
			t.Errorf("%q is logged as %s", name, line)
		}
	}
}
