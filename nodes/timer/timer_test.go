package timer

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestClockChangesNeitherSkipNorRepeatASlot(t *testing.T) {
	for _, c := range []struct{ cron, zone, from, want string }{
		{"30 2 * * *", "Europe/Berlin", "2027-03-27T12:00:00Z", "28T03:30+02 29T02:30+02 30T02:30+02"},
		{"30 2 * * *", "Europe/Berlin", "2027-03-28T01:10:00Z", "28T03:30+02 29T02:30+02 30T02:30+02"},
		{"30 2 * * *", "Europe/Berlin", "2027-10-30T12:00:00Z", "31T02:30+02 01T02:30+01 02T02:30+01"},
		{"30 1 * * *", "America/New_York", "2027-11-06T12:00:00Z", "07T01:30-04 08T01:30-05 09T01:30-05"},
		{"30 * * * *", "Europe/Berlin", "2027-10-31T00:00:00Z", "31T02:30+02 31T02:30+01 31T03:30+01"},
		{"0 6 * * 6-7", "UTC", "2027-01-01T00:00:00Z", "02T06:00+00 03T06:00+00 09T06:00+00"},
		{"0 18 L * *", "Europe/Berlin", "2027-01-31T18:00:00Z", "28T18:00+01 31T18:00+02 30T18:00+02"},
		{"0 18 l 2 *", "UTC", "2027-01-01T00:00:00Z", "28T18:00+00 29T18:00+00 28T18:00+00"},
		{"0 0 6 15,L,29 * *", "UTC", "2027-03-01T00:00:00Z", "15T06:00+00 29T06:00+00 31T06:00+00"},
		{"0 6 L * MON", "UTC", "2027-03-23T00:00:00Z", "29T06:00+00 31T06:00+00 05T06:00+00"},
		{"0 * L * *", "Asia/Tokyo", "2027-02-28T13:30:00Z", "28T23:00+09 31T00:00+09 31T01:00+09"},
		{"0 6 * * MON", "Asia/Tokyo", "2027-01-01T00:00:00Z", "04T06:00+09 11T06:00+09 18T06:00+09"},
	} {
		s, err := parseCron(c.cron, c.zone)
		if err != nil {
			t.Fatal(err)
		}
		at, _ := time.Parse(time.RFC3339, c.from)
		var slots []string
		for range 3 {
			at = s.next(at)
			slots = append(slots, at.In(s.zone).Format("02T15:04-07"))
		}
		if got := strings.Join(slots, " "); got != c.want {
			t.Errorf("%s in %s after %s: got %s, want %s", c.cron, c.zone, c.from, got, c.want)
		}
	}
}

func TestBadSchedulesAreRefused(t *testing.T) {
	for _, text := range []string{"TZ=UTC", "* * *", "0 0 31 2 *", "@every 5m", "61 * * * *", "0 0 L-1 * *", "0 0 * * L"} {
		if _, err := parseCron(text, "UTC"); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestWatch(t *testing.T) {
	for name, c := range map[string]struct {
		timer node
		work  time.Duration
		want  []int // the minutes at which runs start
	}{
		"interval":       {node{Interval: 4 * time.Minute}, time.Second, []int{0, 4, 8}},
		"not on start":   {node{Interval: 4 * time.Minute, RunOnStart: new(false)}, 0, []int{4, 8}},
		"long runs":      {node{Interval: time.Minute}, 4 * time.Minute, []int{0, 4, 8}},
		"cron":           {node{Cron: "*/3 * * * *", TimeZone: "UTC"}, 0, []int{3, 6, 9}},
		"cron, on start": {node{Cron: "1,2 * * * *", TimeZone: "UTC", RunOnStart: new(true)}, 5 * time.Minute, []int{0, 5}},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute-time.Second)
			defer cancel()
			var got []int
			c.timer.Watch(ctx, func() {
				got = append(got, int(time.Since(start).Minutes()))
				time.Sleep(c.work)
			})
			if !slices.Equal(got, c.want) {
				t.Errorf("%s: runs started at %v, want %v", name, got, c.want)
			}
		})
	}
}
