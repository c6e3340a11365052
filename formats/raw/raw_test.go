package raw

import (
	"strings"
	"testing"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/decodetest"
)

func TestRecords(t *testing.T) {
	whole, perLine, none := Format{}, Format{PerLine: true}, formats.Settings{}
	decodetest.Expect(t, whole, none, "\ufeffa\r\nb", `{"content":"a\r\nb"}`)
	decodetest.Expect(t, whole, none, "", `{"content":""}`)
	decodetest.Expect(t, perLine, none, "a\r\n\nb\rc\n", `{"line":"a"} {"line":""} {"line":"b"} {"line":"c"}`)
	decodetest.Expect(t, perLine, none, "a\n\xe9", "error: f, line 2: the text is not valid UTF-8...")
	long := strings.Repeat("x", formats.MaxRecordBytes+1<<20)
	decodetest.Expect(t, whole, none, long, "error: f, line 1: the record is longer...")
	decodetest.Expect(t, perLine, none, "a\n"+long, "error: f, line 2: the record is longer...")
}

func TestLinesSurviveEveryBoundary(t *testing.T) {
	got := decodetest.Read(t, Format{PerLine: true}, formats.Settings{}, decodetest.Stream("f", strings.Repeat("𝄞é€\r\n", 100_000)))
	if got.String()+" " != strings.Repeat(`{"line":"𝄞é€"} `, 100_000) {
		t.Errorf("got %d rows, %v", len(got.Rows), got.Err)
	}
}
