package formats

import (
	"testing"

	"github.com/flowrun/flowrun/pins"
)

func TestTimesThatLookLikeOurOwnForm(t *testing.T) {
	for _, c := range []struct {
		as         pins.Type
		text, want string // an empty want is a refusal
	}{
		{pins.Date, "2024-02-29", "2024-02-29"},
		{pins.Date, "2026-02-29", ""},
		{pins.Date, "2026-01-02 00:00:00", "2026-01-02"},
		{pins.Date, "2026-01-02T10:00:00", ""},
		{pins.DateTime, "2026-01-02", "2026-01-02T00:00:00"},
		{pins.DateTime, "2026-01-02 23:59:58", "2026-01-02T23:59:58"},
		{pins.DateTime, "2026-01-02T23:59:58Z", "2026-01-02T23:59:58Z"},
		{pins.DateTime, "2026-01-02T1:00:00Z", "2026-01-02T01:00:00Z"},
		{pins.DateTime, "2026-01-02T10:00+01", "2026-01-02T10:00:00+01:00"},
		{pins.DateTime, "2026-01-02T24:00:00", ""},
	} {
		convert, _ := timeConverter(Column{Type: ColumnType(c.as)}, 2026)
		if got, err := convert(nil, []byte(c.text)); string(got) != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s as %v: got %q, %v; want %q", c.text, c.as, got, err, c.want)
		}
	}
}
