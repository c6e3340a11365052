package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func wantError(t *testing.T, err, target error, text string) {
	t.Helper()
	if !errors.Is(err, target) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want %q with %q", err, target, text)
	}
}

// session opens the state, writes and closes, as a process started by cron does.
func session(t testing.TB, dataDir string, writes ...[]Change) {
	t.Helper()
	s, err := Own(dataDir, "orders")
	check(t, err)
	for _, changes := range writes {
		check(t, s.Write(changes))
	}
	check(t, s.Close())
}

func diskOf(s *Store) *disk { return s.Backend.(*diskStore).disk }

func TestOwnerAndVisitors(t *testing.T) {
	dir := filepath.Join(t.TempDir(), strings.Repeat("long", 40), "data")
	_, err := Visit(dir, "orders")
	wantError(t, err, ErrNoState, `"orders"`)
	_, err = os.Stat(dir)
	wantError(t, err, fs.ErrNotExist, "")

	owner := opened(t, Own, dir)
	_, err = Own(dir, "orders")
	wantError(t, err, ErrRunning, fmt.Sprint("process ", os.Getpid()))
	served := opened(t, Visit, dir)
	same(t, served.Owned(), true)
	check(t, served.Write(fill(1, "x")))
	check(t, owner.Close()) // in spite of the visitor
	if _, err := served.Get("marks", "0000000"); err == nil {
		t.Fatal("an owner that has gone answered")
	}

	direct := opened(t, Visit, dir)
	same(t, direct.Owned(), false)
	time.AfterFunc(20*time.Millisecond, func() { direct.Close() })
	same(t, get(t, opened(t, Own, dir), "marks", "0000000"), []byte("x"))
}

func TestEveryNameHasItsOwnFolder(t *testing.T) {
	dir := t.TempDir()
	names := []string{"..", "CON", "Orders", "a/b", "a_b", "orders", strings.Repeat("é", 300)}
	for _, name := range names {
		s, err := Own(dir, name)
		check(t, err)
		check(t, s.Close())
		same(t, filepath.Dir(Dir(dir, name)), filepath.Join(dir, ".flowrun", "flows"))
	}
	got, err := Flows(dir)
	check(t, err)
	same(t, got, names)
}

func TestOrdinaryWriteIsOneTransaction(t *testing.T) {
	s := opened(t, Own, t.TempDir())
	before := diskOf(s).db.MaxVersion()
	check(t, s.Write(fill(4000, strings.Repeat("x", 190))))
	same(t, diskOf(s).db.MaxVersion(), before+1)
}

func TestLargeValueLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	session(t, dir, []Change{{"a", "k", noise(2 << 20)}})
	s := opened(t, Own, dir)
	check(t, s.Write([]Change{{"a", "k", nil}}))
	var left []string
	check(t, diskOf(s).eachKey("", func(key []byte) { left = append(left, string(key)) }))
	same(t, left, []string{latestKey})
}

func TestFullDiskIsRefusedUntilThereIsRoom(t *testing.T) {
	s := opened(t, Own, t.TempDir())
	diskOf(s).freeSpace = func(string) (uint64, error) { return 1 << 20, nil }
	wantError(t, s.Write(fill(1, "x")), ErrDiskFull, "make room")
	same(t, keys(t, s, "marks", ""), nil)
	diskOf(s).freeSpace = freeSpace
	check(t, s.Write(fill(1, "x")))
}

func TestFailureMidwayEndsTheUse(t *testing.T) {
	dir := t.TempDir()
	s := opened(t, Own, dir)
	check(t, diskOf(s).seal.Close()) // so the write fails just after its commit key
	wantError(t, s.Write(fill(chunkKeys+1, "x")), os.ErrClosed, "start flowrun again")
	_, err := s.Get("marks", "0000000")
	wantError(t, err, os.ErrClosed, "")
	wantError(t, diskOf(s).Write(nil), os.ErrClosed, "")

	var reopenErr error
	diskOf(s).seal, reopenErr = os.OpenFile(filepath.Join(Dir(dir, "orders"), sealFile), os.O_WRONLY, 0)
	check(t, errors.Join(reopenErr, s.Close()))
	same(t, len(keys(t, opened(t, Own, dir), "marks", "")), chunkKeys+1)
}

// contents reads every file below dir.
func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && filepath.Ext(path) != ".lock" {
			var data []byte
			data, err = os.ReadFile(path)
			files[path] = string(data)
		}
		return err
	}))
	return files
}

func TestDamageIsRefusedAndLeftAlone(t *testing.T) {
	sound := t.TempDir()
	session(t, sound, fill(2000, "first"))
	session(t, sound, fill(10, "second"))
	harms := map[string]func(path string, data []byte) error{
		"missing":   func(path string, _ []byte) error { return os.Remove(path) },
		"empty":     func(path string, _ []byte) error { return os.Truncate(path, 0) },
		"halved":    func(path string, data []byte) error { return os.Truncate(path, int64(len(data)/2)) },
		"shortened": func(path string, data []byte) error { return os.Truncate(path, int64(len(data)-1)) },
		"garbage":   func(path string, data []byte) error { return os.WriteFile(path, noise(len(data)), 0o600) },
		"one bit": func(path string, data []byte) error {
			data[len(data)/3] ^= 1
			return os.WriteFile(path, data, 0o600)
		},
	}
	refused := func(t *testing.T, harm func(flowDir string) error) {
		dir := t.TempDir()
		check(t, os.CopyFS(dir, os.DirFS(sound)))
		check(t, harm(Dir(dir, "orders")))
		before := contents(t, dir)
		for _, open := range []func(string, string) (*Store, error){Own, Visit} {
			_, err := open(dir, "orders")
			wantError(t, err, ErrDamaged, "backup")
		}
		same(t, contents(t, dir), before)
	}
	for _, file := range []string{"seal", "db/MANIFEST", "db/000001.sst", "db/000002.sst"} {
		for name, harm := range harms {
			t.Run(file+" "+name, func(t *testing.T) {
				refused(t, func(dir string) error {
					data, err := os.ReadFile(filepath.Join(dir, file))
					check(t, err)
					return harm(filepath.Join(dir, file), data)
				})
			})
		}
	}
	for _, folder := range []string{".", "db"} {
		t.Run(folder+" emptied", func(t *testing.T) {
			refused(t, func(dir string) error {
				return errors.Join(os.RemoveAll(filepath.Join(dir, folder)), os.Mkdir(filepath.Join(dir, folder), 0o700))
			})
		})
	}
}

func TestWritesAndScansSurviveReopening(t *testing.T) {
	defer func(usual int) { reopenAfter = usual }(reopenAfter)
	reopenAfter = 1
	dir := t.TempDir()
	s := opened(t, Own, dir)
	for _, key := range []string{"a", "b", "c"} {
		check(t, s.Write([]Change{{"first", key, []byte(key)}}))
	}
	check(t, s.Scan("first", "", func(key string, value []byte) bool { // a scan puts the reopening off
		check(t, s.Write([]Change{{"second", key, value}}))
		return true
	}))
	check(t, s.Write([]Change{{"second", "d", []byte("d")}}))
	check(t, s.Close())
	same(t, keys(t, opened(t, Own, dir), "second", ""), []string{"a", "b", "c", "d"})
}

func TestNewerFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	session(t, dir)
	check(t, os.WriteFile(filepath.Join(Dir(dir, "orders"), sealFile), []byte("flowrun state format 99\nmore"), 0o600))
	_, err := Own(dir, "orders")
	wantError(t, err, ErrNewerFormat, "upgrade flowrun")
}

func TestShortSessionsLeaveTheFolderFlat(t *testing.T) {
	dir := t.TempDir()
	for i := range 30 {
		session(t, dir, fill(1, fmt.Sprint(i)))
	}
	if files := contents(t, filepath.Join(Dir(dir, "orders"), badgerFolder)); len(files) > level0Tables+4 {
		t.Errorf("the folder has %d files", len(files))
	}
	opts := badgerOptions(Dir(dir, "orders"))
	manifest, long, err := readManifest(opts)
	check(t, errors.Join(err, rewriteManifest(opts.Dir, manifest)))
	if _, short, err := readManifest(opts); err != nil || short > long/5 {
		t.Errorf("the manifest went from %d to %d bytes (%v)", long, short, err)
	}
	same(t, get(t, opened(t, Own, dir), "marks", "0000000"), []byte("29"))
}

func BenchmarkShortSession(b *testing.B) {
	dir := b.TempDir()
	for i := 0; b.Loop(); i++ {
		s, err := Own(dir, "orders")
		check(b, err)
		run := Run{ID: runID(i), Status: Running}
		check(b, errors.Join(s.Write([]Change{run.Change()}), s.Write(fill(1, "x"))))
		run.Status = Succeeded
		check(b, errors.Join(s.EndRun(run), s.Close()))
	}
}

func BenchmarkGetMiss(b *testing.B) {
	s := opened(b, Own, b.TempDir())
	check(b, s.Write(fill(200_000, "x")))
	for i := 0; b.Loop(); i++ {
		_, err := s.Get("marks", fmt.Sprintf("%07d+", i%200_000))
		check(b, err)
	}
}
