package storetest

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// HideCloudCredentials keeps the cloud SDKs from this machine's variables, files and programs until the test
// ends, and returns the empty folder that stands in for the home. The test still has to point each
// metadata service at a mock, or switch it off.
func HideCloudCredentials(t *testing.T) (home string) {
	t.Helper()
	cloudVariable := regexp.MustCompile(`^(AWS|AZURE|MSAL|MSI|IMDS|IDENTITY|DEFAULT_IDENTITY|REGION)_`)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); cloudVariable.MatchString(name) {
			t.Setenv(name, "") // which restores it afterwards
			must(t, os.Unsetenv(name))
		}
	}
	home = t.TempDir()
	for _, name := range []string{"HOME", "USERPROFILE", "PATH"} {
		t.Setenv(name, home)
	}
	return home
}
