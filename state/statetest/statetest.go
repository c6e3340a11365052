// Package statetest is the suite that every state.Backend passes.
package statetest

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/flowrun/flowrun/state"
)

// pieceSize is where the Backend on Badger divides a value.
const pieceSize = 256 << 10

// Run tests the stores that open returns, each of which is empty.
func Run(t *testing.T, open func(*testing.T) *state.Store) {
	for name, test := range map[string]func(*testing.T, *state.Store){
		"WriteGetAndScan":                  testWriteGetAndScan,
		"KeyLimit":                         testKeyLimit,
		"LargeValues":                      testLargeValues,
		"ReadersSeeAllOfALargeWriteOrNone": testReadersSeeAllOfALargeWriteOrNone,
		"HostKeys":                         testHostKeys,
		"RecordsComeBackAsWritten":         testRecordsComeBackAsWritten,
		"ExportAndImport":                  testExportAndImport,
		"SnapshotIsOfOneMoment":            testSnapshotIsOfOneMoment,
	} {
		t.Run(name, func(t *testing.T) { test(t, open(t)) })
	}
}

func testWriteGetAndScan(t *testing.T, s *state.Store) {
	check(t, s.Write(nil))
	check(t, s.Write([]state.Change{
		set("a", "k2", []byte("old")), set("a", "k2", []byte("new")), set("a", "k\xff", []byte("x")), set("a", "k1", []byte{}),
		set("a", "gone", []byte("x")), set("a", "gone", nil), set("a", "", []byte("x")), set("ak", "3", []byte("x")),
	}))
	same(t, get(t, s, "a", "k2"), []byte("new"))
	same(t, get(t, s, "a", "k1"), []byte{})
	same(t, get(t, s, "a", "gone"), nil)
	same(t, keys(t, s, "a", ""), []string{"", "k1", "k2", "k\xff"})
	same(t, keys(t, s, "a", "k"), []string{"k1", "k2", "k\xff"})
	check(t, s.Scan("a", "k", func(key string, _ []byte) bool {
		check(t, s.Write([]state.Change{set("a", key, nil)}))
		return key != "k2"
	}))
	same(t, keys(t, s, "a", "k"), []string{"k\xff"})
	same(t, keys(t, s, "a", "k\xff"), []string{"k\xff"})
	tables, err := s.Tables()
	check(t, err)
	same(t, tables, []state.Table{"a", "ak"})
}

func testKeyLimit(t *testing.T, s *state.Store) {
	longest := strings.Repeat("k", state.MaxKeySize-1)
	if s.Write([]state.Change{set("a", "first", []byte("x")), set("a", longest+"k", []byte("x"))}) == nil {
		t.Fatal("the key was accepted")
	}
	same(t, keys(t, s, "a", ""), nil)
	check(t, s.Write([]state.Change{set("a", longest, noise(pieceSize+1))}))
	same(t, len(get(t, s, "a", longest)), pieceSize+1)
}

func testLargeValues(t *testing.T, s *state.Store) {
	for _, size := range []int{3 << 20, pieceSize + 1, pieceSize, 2 * pieceSize, 1} {
		want := noise(size)
		check(t, s.Write([]state.Change{set("a", "k", want)}))
		var scanned []byte
		check(t, s.Scan("a", "", func(_ string, value []byte) bool {
			scanned = append(scanned, value...)
			return true
		}))
		if !bytes.Equal(get(t, s, "a", "k"), want) || !bytes.Equal(scanned, want) {
			t.Errorf("a value of %d bytes came back changed", size)
		}
	}
}

func testReadersSeeAllOfALargeWriteOrNone(t *testing.T, s *state.Store) {
	changes := make([]state.Change, 18_001) // more than two of Badger's transactions
	for i := range changes {
		changes[i] = set("marks", fmt.Sprintf("%07d", i), []byte("x"))
	}
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		if err := s.Write(changes); err != nil {
			t.Error(err)
		}
	})
	for !t.Failed() && get(t, s, "marks", changes[0].Key) == nil {
		time.Sleep(time.Millisecond)
	}
	all := keys(t, s, "marks", "")
	same(t, len(all), len(changes))
	same(t, slices.IsSorted(all), true)
}

func testHostKeys(t *testing.T, s *state.Store) {
	a, b := state.HostKey{Address: "***:22", Type: "ssh-ed25519", Fingerprint: "SHA256:a", Seen: time.Unix(1e9, 0)}, state.HostKey{Address: "b:22"}
	check(t, s.SetHostKey("secret.example:22", a))
	check(t, s.SetHostKey("b:22", b))
	got, found, err := s.HostKey("Secret.Example:22")
	check(t, err)
	same(t, []any{got, found}, []any{a, true})
	all, err := s.HostKeys()
	check(t, err)
	same(t, all, []state.HostKey{a, b})
	same(t, strings.Contains(strings.Join(keys(t, s, "hostkeys", ""), ""), "secret"), false)

	check(t, s.ForgetHostKey("secret.example:22"))
	_, found, err = s.HostKey("secret.example:22")
	check(t, err)
	same(t, found, false)
}

func testRecordsComeBackAsWritten(t *testing.T, s *state.Store) {
	at := time.Date(2027, 1, 2, 3, 4, 5, 6, time.UTC)
	run := state.Run{ID: "019b7a5e-0000-7000-8000-000000000002", Trigger: "timer", Start: at, End: at.Add(time.Second), Status: state.Failed,
		Error: "bad row", Files: 1, FailedFiles: 2, Skipped: 3, Bytes: 4, Rows: 5, Warnings: 6}
	files := []state.Receipt{
		{Run: run.ID, Seq: 2, Node: "collect", URL: "sftp://h/\xe9.csv", Size: -1, Rows: 7, Time: at, Outputs: []string{"/out/a", "/out/b"}},
		{Run: run.ID, Seq: 256, Error: "bad row"},
	}
	check(t, s.EndRun(state.Run{ID: "019b7a5e-0000-7000-8000-000000000001"}))
	check(t, s.Write([]state.Change{files[1].Change(), files[0].Change()}))
	check(t, s.EndRun(run))

	runs, err := s.Runs(1)
	check(t, err)
	same(t, runs, []state.Run{run})
	var got []state.Receipt
	check(t, s.Receipts(run.ID, func(f state.Receipt) bool {
		got = append(got, f)
		return true
	}))
	same(t, got, files)
}

func testExportAndImport(t *testing.T, s *state.Store) {
	export := func(s *state.Store) string {
		var text strings.Builder
		_, err := s.Export("orders", &text)
		check(t, err)
		return text.String()
	}
	from := state.New(state.Memory())
	check(t, from.Write([]state.Change{set("marks", "\x00\xff", noise(40)), set("marks", "", []byte{}), state.Receipt{Run: "1", Seq: 1}.Change()}))
	check(t, from.EndRun(state.Run{ID: "1", Status: state.Succeeded, Files: 1}))
	text := export(from)
	for cut := range len(text) - 1 {
		if _, err := state.ReadExport(strings.NewReader(text[:cut])); err == nil {
			t.Fatalf("an export was accepted although it ends after %q", text[:cut])
		}
	}
	exported, err := state.ReadExport(strings.NewReader(text))
	check(t, err)

	check(t, s.Write([]state.Change{set("marks", "other", []byte("x"))}))
	same(t, errors.Is(s.Import(exported, false), state.ErrHasState), true)
	check(t, s.Import(exported, true))
	same(t, []any{exported.Records(), export(s)}, []any{4, text})

	check(t, s.Write([]state.Change{set(state.Journal, "1/1", []byte("{}"))}))
	same(t, strings.Count(fmt.Sprint(s.CheckNoStepPending(), s.Import(exported, true)), "pending steps"), 2)
}

func testSnapshotIsOfOneMoment(t *testing.T, s *state.Store) {
	const keys = 1500 // several pages
	write := func(version byte) {
		var changes []state.Change
		for i := range keys {
			changes = append(changes, set("a", fmt.Sprint(i), []byte{version}), set("b", fmt.Sprint(i), []byte{version}))
		}
		check(t, s.Write(changes))
	}
	write(0)
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		for version := range byte(5) {
			write(version)
		}
	})
	for range 10 {
		versions, records := map[byte]bool{}, 0
		check(t, s.Snapshot(func(c state.Change) bool {
			versions[c.Value[0]] = true
			records++
			return true
		}))
		same(t, []int{len(versions), records}, []int{1, 2 * keys})
	}
	check(t, s.Snapshot(func(state.Change) bool { return false }))
	same(t, len(get(t, s, "a", "0")), 1)
}

func set(table state.Table, key string, value []byte) state.Change {
	return state.Change{Table: table, Key: key, Value: value}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

func get(t *testing.T, b state.Backend, table state.Table, key string) []byte {
	t.Helper()
	value, err := b.Get(table, key)
	check(t, err)
	return value
}

func keys(t *testing.T, b state.Backend, table state.Table, prefix string) (keys []string) {
	t.Helper()
	check(t, b.Scan(table, prefix, func(key string, _ []byte) bool {
		keys = append(keys, key)
		return true
	}))
	return keys
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return data
}
