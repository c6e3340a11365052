//go:build interop

package interop

import (
	"fmt"
	"slices"
	"time"
)

// alerts has two workers meet a folder that is missing, and a deadline that passes meanwhile.
func (s *site) alerts() {
	hook := newOnCall(s.T)
	s.put("flows/flowrun.conf", hook.sharedFile)
	dueIn := func(wait time.Duration) {
		due := time.Now().UTC().Add(wait).Format(time.TimeOnly)
		s.write(feed{name: "orders", collect: settings{"Retries": 0}, deadline: settings{"By": due, "TimeZone": "UTC"}})
	}
	dueIn(time.Hour)
	s.worker()
	s.worker()
	hears := func(want ...string) {
		s.Helper()
		s.until(fmt.Sprintf("the notices are %q", want), func() bool { return len(hook.notices()) >= len(want) })
		if got := hook.notices(); !slices.Equal(got, want) {
			s.Fatalf("the notices are %q, want %q", got, want)
		}
	}
	hears("orders run-failed opened")

	dueIn(time.Second)
	hears("orders deadline-missed opened", "orders run-failed opened")

	s.send("orders", 1)
	s.delivers("orders")
	hears("orders deadline-missed closed", "orders deadline-missed opened", "orders run-failed closed", "orders run-failed opened")
}
