package unzip_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"hash/crc32"
	"io/fs"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
)

const table = "id,name\n1,Ada\n"

func zipOf(content string, headers ...zip.FileHeader) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, header := range headers {
		header.CRC32, header.CompressedSize64, header.UncompressedSize64 = crc32.ChecksumIEEE([]byte(content)), uint64(len(content)), uint64(len(content))
		entry, _ := w.CreateRaw(&header)
		_, _ = entry.Write([]byte(content)) // a folder takes none
	}
	w.Close()
	return out.String()
}

func tarOf(headers ...tar.Header) string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, header := range headers {
		if header.Typeflag == 0 {
			header.Size = int64(len(table))
		}
		_ = w.WriteHeader(&header)
		_, _ = w.Write([]byte(table)) // a link takes none
	}
	w.Close()
	return out.String()
}

func gzipOf(content string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(content))
	w.Close()
	return out.String()
}

func unzipping(t *testing.T, name, content string, settings Settings) *Rig {
	rig := New(t, nodes.Builtin())
	rig.Put(name, content)
	rig.Chain("timer", rig.List(Settings{"RecurseSubDirs": true, "OnFileError": "Continue"}), Node("ReadFile", nil), Node("Unzip", settings),
		Node("WriteFile", Settings{"Path": "/out/%RELDIR%/%FILENAME%"}))
	return rig
}

func TestFormats(t *testing.T) {
	link := zip.FileHeader{Name: "link.csv"}
	link.SetMode(fs.ModeSymlink)
	tarred := tarOf(tar.Header{Name: "./d/a.csv"}, tar.Header{Name: "./d/._a.csv"}, tar.Header{Name: "l.csv", Typeflag: tar.TypeSymlink, Linkname: "d/a.csv"})
	for _, c := range []struct{ name, content, want string }{
		{"in/a.csv.GZ", gzipOf(table[:5]) + gzipOf(table[5:]), "in/a.csv"},
		{"padded.tgz", gzipOf(tarred) + string(make([]byte, 9000)), "d/a.csv"},
		{"a.csv.zst", string(zstd.EncodeTo(nil, []byte(table))), "a.csv"},
		{"a.tar", tarred, "d/a.csv"},
		{"misnamed.zip", gzipOf(tarred), "d/a.csv"},
		{"in/a.zip", zipOf(table, link, zip.FileHeader{Name: "d/"}, zip.FileHeader{Name: "d/a.CSV"}, zip.FileHeader{Name: "__MACOSX/d/._a.csv"}, zip.FileHeader{Name: "a.txt"}), "in/d/a.CSV"},
		{"in/a.zip", zipOf(table, zip.FileHeader{Name: "../../a.csv"}, zip.FileHeader{Name: "/b.csv"}, zip.FileHeader{Name: `C:\d\..\..\c.csv`}), "in/a.csv in/b.csv in/c.csv"},
		{"a.zip", zipOf(table, zip.FileHeader{Name: "Z\x81rich.csv", NonUTF8: true}, zip.FileHeader{Name: "Zoe\u0308.csv"}), "Zürich.csv Zoë.csv"},
	} {
		rig, want := unzipping(t, c.name, c.content, Settings{"EntryPattern": "*.csv"}), map[string]string{}
		for name := range strings.FieldsSeq(c.want) {
			want[name] = table
		}
		rig.MustRun()
		rig.Expect("out", want)
	}
}

func TestFaultsCommitNothing(t *testing.T) {
	two := zipOf(table, zip.FileHeader{Name: "a.csv"}, zip.FileHeader{Name: "b.csv"})
	second, packed, large := strings.LastIndex(two, "Ada"), gzipOf(table), strings.Repeat("x", 1<<20+1)
	for _, c := range []struct{ content, want string }{
		{two[:second] + "Bob" + two[second+3:], "damaged (entry b.csv"},
		{two[:len(two)-30], "cut off"},
		{two + zipOf(table, zip.FileHeader{Name: "c.csv"}), "entries that its directory lacks"},
		{packed + "\x00\x00more than zeros", "damaged"},
		{packed + packed[:1], "cut off"},
		{packed[:len(packed)-4], "cut off"},
		{packed[:len(packed)-8] + "12345678", "damaged"},
		{tarOf(tar.Header{Name: "a.csv"}, tar.Header{Name: "b.csv"})[:1024], "cut off"},
		{zipOf(table, zip.FileHeader{Name: "a.csv", Flags: 1}), "password"},
		{zipOf(table, zip.FileHeader{Name: "a.csv", Method: 14}), "method 14"},
		{zipOf(large, zip.FileHeader{Name: "a.csv"}), "MaxExpandedMiB"},
		{gzipOf(large), "MaxExpandedMiB"},
		{table, "is not a zip"},
		{string(make([]byte, 4096)), "is not a zip"},
		{"", "empty"},
	} {
		rig := unzipping(t, "a.zip", c.content, Settings{"MaxExpandedMiB": 1})
		rig.Put("good.gz", packed) // it is taken only if the fault is the other file's own
		rig.MustFail("a.zip", c.want)
		rig.Expect("out", map[string]string{"good": table})
	}
}

func TestTooManyEntries(t *testing.T) {
	// A directory of empty records, whose count the end record gives modulo 65,536.
	const entries, record = 1_000_001, "PK\x01\x02"
	directory := strings.Repeat(record+string(make([]byte, 42)), entries)
	end := binary.LittleEndian.AppendUint16([]byte("PK\x05\x06\x00\x00\x00\x00\x00\x00"), entries%65536)
	end = append(binary.LittleEndian.AppendUint32(end, uint32(len(directory))), make([]byte, 6)...)
	unzipping(t, "a.zip", directory+string(end), nil).MustFail("a.zip has more than 1000000 entries")
}

func TestLargeNestedContentFansOut(t *testing.T) {
	large := strings.Repeat(table, 400_000)
	rig := unzipping(t, "a.zip.gz", gzipOf(zipOf(large, zip.FileHeader{Name: "a.csv"})), nil)
	rig.Chain("unzip", Node("Unzip", nil).As("inner"), Node("WriteFile", Settings{"Path": "/one/%FILENAME%"}).As("one"))
	rig.Chain("inner", Node("WriteFile", Settings{"Path": "/two/%FILENAME%"}).As("two"))
	rig.MustRun()
	if rig.Files("one")["a.csv"] != large || rig.Files("two")["a.csv"] != large {
		t.Error("the content changed")
	}
}
