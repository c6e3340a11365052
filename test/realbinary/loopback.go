package realbinary

import (
	"flag"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// AgainOnLoopback runs the current test once more, in a network namespace that has only loopback.
// That needs Linux and root. The subtests that -run has chosen stay chosen.
func AgainOnLoopback(t *testing.T) {
	pattern := "^" + t.Name() + "$"
	if _, subtests, found := strings.Cut(flag.Lookup("test.run").Value.String(), "/"); found {
		pattern += "/" + subtests
	}
	again := exec.CommandContext(t.Context(), "unshare", "--net", "sh", "-c", `ip link set lo up && exec "$@"`, "sh",
		os.Args[0], "-test.run", pattern, "-test.v", "-test.timeout", "1h")
	output, err := again.CombinedOutput()
	if t.Logf("in a network namespace:\n%s", output); err != nil {
		t.Fatal(err)
	}
}
