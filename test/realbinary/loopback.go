package realbinary

import (
	"os"
	"os/exec"
	"testing"
)

// AgainOnLoopback runs the current test once more, in a network namespace that has only loopback.
// That needs Linux and root.
func AgainOnLoopback(t *testing.T) {
	again := exec.CommandContext(t.Context(), "unshare", "--net", "sh", "-c", `ip link set lo up && exec "$@"`, "sh",
		os.Args[0], "-test.run", "^"+t.Name()+"$", "-test.v", "-test.timeout", "1h")
	output, err := again.CombinedOutput()
	if t.Logf("in a network namespace:\n%s", output); err != nil {
		t.Fatal(err)
	}
}
