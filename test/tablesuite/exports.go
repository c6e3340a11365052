package tablesuite

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"

	. "github.com/flowrun/flowrun/engine/enginetest"
)

// The packers write to memory, which does not fail.

func gzipped(content string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, content)
	w.Close()
	return out.String()
}

func zipped(entries ...string) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for i, content := range entries {
		entry, _ := w.Create(fmt.Sprint("part", i, ".csv"))
		_, _ = io.WriteString(entry, content)
	}
	w.Close()
	return out.String()
}

func tarred(entries ...string) string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for i, content := range entries {
		_ = w.WriteHeader(&tar.Header{Name: fmt.Sprint("part", i, ".csv"), Size: int64(len(content))})
		_, _ = io.WriteString(w, content)
	}
	w.Close()
	return gzipped(out.String())
}

// leavesTable checks that a delivery fails for the named file, and that the table and the files stay.
func (x *Trial) leavesTable(culprit string, files map[string]string) {
	x.T.Helper()
	before := x.Exec("SELECT * FROM t")
	for name, content := range files {
		x.Put(name, content)
	}
	x.MustFail(culprit)
	x.Gives("SELECT * FROM t", before)
	x.Expect(x.In, files)
	for name := range files {
		x.must(os.Remove(filepath.Join(x.In, name)))
	}
}

func refusesFailedExports(x *Trial) {
	const good = "id,n\n2,2\n"
	x.Writer["Mode"] = "Replace"
	x.Loads("id,n\n1,1\n")
	for _, update := range []string{"AddColumns", "Recreate"} {
		x.Writer["SchemaUpdate"] = update
		for _, failed := range []string{"", "\ufeff", "\xff\xfe", "\r\n", "ORA-12541: TNS:no listener\n", "Service Unavailable\n",
			"ERROR:\nORA-01017: invalid username/password\n", "Verbindung fehlgeschlagen, bitte warten\n"} {
			x.ReadWith(Node("CsvDecoder", Settings{"AddFileName": true}))
			x.leavesTable("bad.csv", map[string]string{"bad.csv": failed})
			x.leavesTable("bad.csv", map[string]string{"a.csv": good, "bad.csv": failed, "c.csv": good})
			x.ReadWith(Node("Unzip", nil), Node("AutoDecoder", nil))
			x.leavesTable("bad.csv", map[string]string{"bad.csv.gz": gzipped(failed)})
			x.leavesTable("part1.csv", map[string]string{"a.zip": zipped(good, failed), "b.zip": zipped(good)})
			x.leavesTable("part1.csv", map[string]string{"a.tar.gz": tarred(good, failed, good)})
		}
		x.leavesTable("bad.csv.gz", map[string]string{"a.zip": zipped(good), "bad.csv.gz": ""})
		x.ReadWith(Node("JsonDecoder", Settings{"Columns": []Settings{{"Name": "id"}}}))
		x.leavesTable("bad.json", map[string]string{"bad.json": "\ufeff"})
		x.ReadWith(Node("JsonDecoder", nil))
		x.leavesTable("bad.json", map[string]string{"bad.json": `{"error":"timeout"}`})
	}
	x.ReadWith(Node("CsvDecoder", Settings{"HasHeader": false}))
	x.Loads("1,1\n")
	x.leavesTable("bad.csv", map[string]string{"bad.csv": "Service Unavailable\n"})
}

func refusesAFirstFailedExport(x *Trial) {
	x.Writer["Mode"] = "Replace"
	x.Put("a.csv", "Service Unavailable\n")
	x.Put("b.csv", "id,error\n1,Error: none\n")
	x.MustFail("a.csv", "export that failed")
	x.Put("a.csv", "id,error\n")
	x.MustRun()
	x.Gives("SELECT * FROM t", "1|Error: none")
}

func acceptsEmptySnapshots(x *Trial) {
	x.Writer["Mode"] = "Replace"
	for _, empty := range []struct {
		content string
		readers []FlowNode
	}{
		{"\ufeffOrder ID;n", []FlowNode{Node("CsvDecoder", nil)}},
		{"order_id,n,more\n", []FlowNode{Node("CsvDecoder", nil)}},
		{"[]", []FlowNode{Node("JsonDecoder", nil)}},
		{zipped("order_id,n\n"), []FlowNode{Node("Unzip", nil), Node("CsvDecoder", nil)}},
	} {
		x.ReadWith(Node("CsvDecoder", nil))
		x.Loads("order_id,n\n1,1\n")
		x.ReadWith(empty.readers...)
		x.Loads(empty.content)
		x.Gives("SELECT count(*) FROM t", "0")
	}
}
