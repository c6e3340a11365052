package state

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
)

func recordRun(t testing.TB, s *Store, names ...string) string {
	t.Helper()
	r := Run{ID: uuid.Must(uuid.NewV7()).String(), End: time.Now(), Status: Succeeded, Files: int64(len(names))}
	var changes []Change
	for i, name := range names {
		changes = append(changes, Receipt{Run: r.ID, Seq: i + 1, URL: "sftp://host/folder/" + name}.Change())
	}
	if err := errors.Join(s.Write(changes), s.EndRun(r)); err != nil {
		t.Fatal(err)
	}
	return r.ID
}

func TestIndexFindsNamesAndMendsItself(t *testing.T) {
	data := t.TempDir()
	lazy, err := (&Pool{}).Own(data, "flow")
	if err != nil {
		t.Fatal(err)
	}
	defer lazy.Close()
	s := New(Memory())
	var many []string
	for i := range segmentFiles + 2 {
		many = append(many, fmt.Sprintf("n%d.txt", i+1))
	}
	first := recordRun(t, s, "M%C3%84RZ%20a.csv", "april.csv")
	if err := OpenIndex(data, "flow").Update(s); err != nil {
		t.Fatal(err)
	}
	second := recordRun(t, s, many...)
	x := OpenIndex(data, "flow")
	if err := x.Update(s); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		for part, want := range map[string][]ReceiptRef{
			"märz A": {{first, 1}}, ".CSV": {{first, 2}, {first, 1}}, "folder": nil, "csvapril": nil,
			"": {{second, segmentFiles + 2}, {second, segmentFiles + 1}, {second, segmentFiles}},
		} {
			if got, err := x.Search(s, part, 3); err != nil || !slices.Equal(got, want) {
				t.Errorf("%q: got %v, %v; want %v", part, got, err, want)
			}
		}
		if err := os.Truncate(filepath.Join(Dir(data, "flow"), namesFile), 10); err != nil {
			t.Fatal(err)
		}
	}
	day := Ranges()[3]
	totals := []Total{{Start: time.Now().UTC().Truncate(day.Step).Add(-day.Step)}, {}}
	if x.AddTotals(day, totals); totals[0].Files+totals[1].Files != segmentFiles+4 {
		t.Errorf("the totals are %v", totals)
	}
}

func TestLazyStoreOwnsAClosedStore(t *testing.T) {
	data := t.TempDir()
	lazy, err := (&Pool{}).Own(data, "flow")
	if err != nil {
		t.Fatal(err)
	}
	defer lazy.Close()
	recordRun(t, New(lazy), "a.csv")
	if _, err := Own(data, "flow"); !errors.Is(err, ErrRunning) {
		t.Errorf("a second owner got %v", err)
	}
	for _, held := range []bool{false, true} {
		if held {
			release, _ := lazy.KeepOpen()
			defer release()
		}
		visitor, err := Visit(data, "flow")
		if err != nil {
			t.Fatal(err)
		}
		if runs, err := visitor.Runs(0); err != nil || len(runs) != 1 || visitor.Owned() != held {
			t.Errorf("held %v: a visitor saw %v, %v, served: %v", held, runs, err, visitor.Owned())
		}
		visitor.Close()
	}
}
