package unzip_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
)

// fixture returns an archive of a.csv, made by 7-Zip or, if its name says so, by Info-ZIP.
func fixture(t *testing.T, name string) string {
	content, err := os.ReadFile("testdata/" + name + ".zip")
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestPasswordsAndDeflate64(t *testing.T) {
	var want strings.Builder
	for i := range 300 {
		fmt.Fprintf(&want, "%d,bolt\n", i)
	}
	for _, name := range []string{"aes128", "aes192-stored", "aes256-deflate64", "zipcrypto-bzip2", "zipcrypto-infozip", "deflate64"} {
		t.Run(name, func(t *testing.T) {
			settings := Settings{"Password": "testonly"}
			if name == "deflate64" {
				settings = nil
			}
			rig := unzipping(t, "a.zip", fixture(t, name), settings)
			rig.MustRun()
			rig.Expect("out", map[string]string{"a.csv": want.String()})
		})
	}
}

func TestAWrongPasswordIsToldFromDamage(t *testing.T) {
	damaged := func(name string) string {
		content := []byte(fixture(t, name))
		content[300] ^= 1
		return string(content)
	}
	for _, c := range []struct{ content, password, want string }{
		{fixture(t, "aes128"), "", "set Password"},
		{fixture(t, "aes128"), "mistyped", "another password"},
		{fixture(t, "zipcrypto-infozip"), "mistyped", "another password"},
		{damaged("aes192-stored"), "testonly", "is damaged (entry a.csv: its authentication code"},
		{damaged("zipcrypto-infozip"), "testonly", "is damaged, or has another password"},
		{damaged("deflate64"), "", "entry a.csv"},
	} {
		rig := unzipping(t, "a.zip", c.content, Settings{"Password": c.password})
		rig.MustFail("a.zip", c.want)
		rig.Expect("out", nil)
	}
}

func TestAnEntryThatCameWithoutThePasswordIsReadWithAWarning(t *testing.T) {
	for name, warns := range map[string]bool{"deflate64": true, "aes128": false} {
		rig := unzipping(t, "a.zip", fixture(t, name), Settings{"Password": "testonly"})
		rig.MustRun()
		if strings.Contains(rig.Log(), "sent without a password") != warns || len(rig.Files("out")) != 1 {
			t.Errorf("%s gives %d files, and the log\n%s", name, len(rig.Files("out")), rig.Log())
		}
	}
}
