package notify

import "testing"

func TestHelloName(t *testing.T) {
	for hostname, want := range map[string]string{
		"feeds-1.example.net": "feeds-1.example.net", "feeds": "feeds",
		"localhost": "example.com", "LOCALHOST.localdomain": "example.com", "": "example.com", "Anna's PC": "example.com",
	} {
		if got := helloName(hostname, "flow@example.com"); got != want {
			t.Errorf("%q greets as %q, want %q", hostname, got, want)
		}
	}
}
