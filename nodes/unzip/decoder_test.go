package unzip_test

import (
	"archive/zip"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
)

// longTable is still being unpacked when its decoder starts, and does not fit in memory.
var longTable = "id,name\n" + strings.Repeat("1,"+strings.Repeat("Ada", 60)+"\n", 30_000)

func decoding(t *testing.T, content string, unzip, decoder Settings) *Rig {
	rig := New(t, nodes.Builtin())
	rig.Put("a.gz", content)
	rig.Chain("timer", rig.List(Settings{"OnFileError": "Continue"}), Node("ReadFile", nil), Node("Unzip", unzip), Node("CsvDecoder", decoder),
		Node("WriteRecords", Settings{"Path": "/out/a.csv"}))
	return rig
}

// largeGzipOf leaves content at its size, so that it is streamed and not stored.
func largeGzipOf(content string) string {
	var out strings.Builder
	w, _ := gzip.NewWriterLevel(&out, gzip.NoCompression)
	_, _ = w.Write([]byte(content))
	w.Close()
	return out.String()
}

func TestADecoderReadsAlong(t *testing.T) {
	table := "id,name\n"
	for i := range 300 { // no two stretches are alike, so a reader that loses its place shows
		table += strings.Repeat(fmt.Sprintf("%d,%s\n", i, strings.Repeat("Ada", 60)), 150)
	}
	for _, content := range []string{gzipOf(table), largeGzipOf(table), zipOf(table, zip.FileHeader{Name: "a.csv"})} {
		for _, infer := range []bool{false, true} { // which opens a second reader
			rig := decoding(t, content, nil, Settings{"InferTypes": infer})
			rig.Chain("unzip", Node("AutoDecoder", nil), Node("WriteRecords", Settings{"Path": "/out/again.csv"}).As("again"))
			rig.MustRun()
			if out := rig.Files("out"); out["a.csv"] != table || out["again.csv"] != table {
				t.Error("the content changed")
			}
		}
	}
}

func TestDamageIsNamedWhateverADecoderMadeOfIt(t *testing.T) {
	packed, stored := gzipOf(longTable), zipOf(longTable, zip.FileHeader{Name: "a.csv"})
	large := largeGzipOf(longTable)
	for _, c := range []struct {
		content  string
		settings Settings
		want     string
	}{
		{packed[:len(packed)-8] + "12345678", nil, "a.gz is damaged"},
		{packed[:len(packed)-8] + "12345678", Settings{"BatchMode": "Never"}, "a.gz is damaged"},
		{packed[:len(packed)/2], nil, "a.gz is cut off"},
		{packed, Settings{"MaxExpandedMiB": 3}, "MaxExpandedMiB"},
		{large[:len(large)-8] + "12345678", nil, "a.gz is damaged"},
		{strings.Replace(large, "Ada\n", "A,a\n", 1), nil, "a.gz is damaged"}, // the decoder gives up at that row
		{large[:len(large)/2], nil, "a.gz is cut off"},
		{large, Settings{"MaxExpandedMiB": 3}, "MaxExpandedMiB"},
		{strings.Replace(stored, "Ada\n", "A\xffa\n", 1), nil, "a.gz is damaged (entry a.csv"},
	} {
		for _, infer := range []bool{false, true} {
			rig := decoding(t, c.content, c.settings, Settings{"InferTypes": infer})
			rig.MustFail(c.want)
			rig.Expect("out", nil)
		}
	}
}

func TestNoNoticeComesOfUnverifiedRows(t *testing.T) {
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("a notice was sent for rows of a damaged archive")
	}))
	defer hook.Close()
	// The damage shows only at the end, long after the first rows.
	packed := gzipOf(strings.Repeat(longTable, 10))
	rig := decoding(t, packed[:len(packed)-8]+"12345678", nil, nil)
	rig.Chain("csvdecoder", Node("Filter", Settings{"Condition": "Row.id == 1"}), Node("Notify", Settings{"Url": hook.URL}))
	rig.MustFail("a.gz is damaged")
}

func TestADecodersSettingsSeeTheSize(t *testing.T) {
	rig := New(t, nodes.Builtin())
	rig.Put("a.gz", gzipOf(longTable))
	rig.Chain("timer", rig.List(nil), Node("ReadFile", nil), Node("Unzip", nil), Node("CsvDecoder", Settings{"SchemaName": "='s' + string(Input.Size)"}),
		Node("WriteRecords", Settings{"Path": "/size/%SCHEMA%.csv"}))
	rig.MustRun()
	if rig.Files("size")[fmt.Sprintf("s%d.csv", len(longTable))] != longTable {
		t.Error("the stream did not have its size")
	}
}

func TestOtherNodesWaitForTheWholeEntry(t *testing.T) {
	rig := decoding(t, gzipOf(longTable), nil, nil)
	rig.Chain("unzip", Node("WriteFile", Settings{"Path": "='/size/' + string(Input.Size)"}))
	rig.MustRun()
	if rig.Files("size")[fmt.Sprint(len(longTable))] != longTable {
		t.Error("the stream did not have its size")
	}
}

func TestSortedRowsKeepTheNameOfTheirEntry(t *testing.T) {
	rig := New(t, nodes.Builtin())
	rig.Put("a.zip", zipOf("n\n2\n1\n", zip.FileHeader{Name: "b.csv"}, zip.FileHeader{Name: "sub/c.csv"}))
	rig.Put("d.csv.gz", gzipOf("n\n4\n3\n"))
	rig.Chain("timer", rig.List(nil), Node("ReadFile", nil), Node("Unzip", nil), Node("CsvDecoder", nil), Node("Sort", Settings{"By": "n"}),
		Node("Distinct", nil), Node("WriteRecords", Settings{"Path": "/out/%RELDIR%/%BASENAME%.csv"}))
	rig.MustRun()
	rig.Expect("out", map[string]string{"b.csv": "n\n1\n2\n", "sub/c.csv": "n\n1\n2\n", "d.csv": "n\n3\n4\n"})
}
