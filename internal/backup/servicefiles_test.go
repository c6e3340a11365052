package backup

import "testing"

func TestOnlyTheServicesOwnSecretsAreLeftOut(t *testing.T) {
	for name, want := range map[string]bool{
		"secrets.json":                  false,
		"sessions/one.json":             false,
		"keys/marker":                   false,
		"versions/sessions.json/1.json": true,
		"versions/secrets.json/1.json":  true,
		"timers/sessions-0a1b.json":     true,
	} {
		if kept := serviceUnit(".flowrun/service/"+name) != ""; kept != want {
			t.Errorf("%s is in a backup: %t, want %t", name, kept, want)
		}
	}
}
