package deadline

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

func TestPeriods(t *testing.T) {
	for _, c := range []struct{ settings, now, next, opened string }{
		{`"By": "7:00"`, "2027-01-04T06:59:00Z", "2027-01-04T07:00:00Z", "2027-01-04T00:00:00Z"},
		{`"By": "7 AM", "Days": ["monday - FRI"]`, "2027-01-02T12:00:00Z", "2027-01-04T07:00:00Z", "2027-01-01T00:00:00Z"},
		{`"By": "07:00", "From": "18:00"`, "2027-01-04T19:00:00Z", "2027-01-05T07:00:00Z", "2027-01-04T18:00:00Z"},
		{`"By": "24:00", "Days": ["Sat-Mon, Wed"]`, "2027-01-05T01:00:00Z", "2027-01-07T00:00:00Z", "2027-01-04T00:00:00Z"},
		// Summer time begins on the Sunday, between Good Friday and Easter Monday.
		{`"By": "07:00", "TimeZone": "Europe/Berlin", "Days": ["Mon-Fri"], "Holidays": ["de"]`, "2027-03-25T12:00:00Z", "2027-03-30T05:00:00Z", "2027-03-24T23:00:00Z"},
		// The Fourth of July is a Sunday.
		{`"By": "07:00", "Days": ["Mon-Fri"], "Holidays": ["US"]`, "2027-07-03T12:00:00Z", "2027-07-06T07:00:00Z", "2027-07-02T00:00:00Z"},
		{`"By": "07:00", "Holidays": ["2026-12-23", "12-24, 2027-12-25"]`, "2027-12-23T12:00:00Z", "2027-12-26T07:00:00Z", "2027-12-23T00:00:00Z"},
	} {
		d := Deadline{TimeZone: Zone{time.UTC}}
		if err := json.Unmarshal([]byte("{"+c.settings+"}"), &d); err != nil {
			t.Fatal(err)
		}
		now, _ := time.Parse(time.RFC3339, c.now)
		next, opened := d.Next(now).Due.UTC().Format(time.RFC3339), d.Current(now).Opens.UTC().Format(time.RFC3339)
		if next != c.next || opened != c.opened {
			t.Errorf("%s: the next is due at %s, and the current opened at %s; want %s and %s", c.settings, next, opened, c.next, c.opened)
		}
	}
}

func TestWrongSettingsNameTheRemedy(t *testing.T) {
	for settings, want := range map[string]string{
		`{"By": "25:00"}`: "07:00", `{"TimeZone": "Berlin"}`: "Europe/Berlin", `{"Days": ["T"]}`: "Mon-Fri", `{"Holidays": ["24.12.2027"]}`: "DE-BY",
	} {
		if err := json.Unmarshal([]byte(settings), new(Deadline)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", settings, err)
		}
	}
}
