package spill

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
)

type pair struct{ key, value string }

// filledSorter has keys that are empty, end in zeros, share more than a prefix, and repeat.
func filledSorter(t *testing.T, dir string, chunkBytes int) (*Sorter, []pair) {
	random := rand.New(rand.NewPCG(3, 4))
	s := NewSorter(NewBuffer(t.Context(), func() (*os.File, error) { return os.CreateTemp(dir, "") }))
	s.chunkBytes = chunkBytes
	pairs := make([]pair, 20_000)
	for i := range pairs {
		key := strings.Repeat("k", random.IntN(20)) + fmt.Sprint(random.IntN(500))[1:] + strings.Repeat("\x00", random.IntN(3))
		pairs[i] = pair{key, fmt.Sprint(i, strings.Repeat(" ", random.IntN(500)))}
		if err := s.Add([]byte(key), []byte(pairs[i].value)); err != nil {
			t.Fatal(err)
		}
	}
	return s, pairs
}

func TestSorterIsStableInMemoryAndOnDisk(t *testing.T) {
	for _, chunk := range []int{chunkBytes, 500_000, 20_000} {
		dir := t.TempDir()
		s, want := filledSorter(t, dir, chunk)
		slices.SortStableFunc(want, func(a, b pair) int { return strings.Compare(a.key, b.key) })
		var got []pair
		err := s.Each(func(key, value []byte) error {
			got = append(got, pair{string(key), string(value)})
			return nil
		})
		during, _ := os.ReadDir(dir)
		s.Discard()
		after, _ := os.ReadDir(dir)
		if err != nil || !slices.Equal(got, want) || (len(during) == 1) != (chunk < chunkBytes) || len(after) > 0 {
			t.Errorf("chunks of %d: %d pairs, %v; %d files, and then %d", chunk, len(got), err, len(during), len(after))
		}
	}
}

func TestSorterTakesPairsLargerThanItsChunks(t *testing.T) {
	s := NewSorter(NewBuffer(t.Context(), nil))
	defer s.Discard()
	s.chunkBytes = 1000
	for _, key := range []string{"c", "a", "b"} {
		if err := s.Add([]byte(key), []byte(strings.Repeat(key, 300_000))); err != nil {
			t.Fatal(err)
		}
	}
	got := ""
	err := s.Each(func(key, value []byte) error {
		got += fmt.Sprint(string(key), strings.Count(string(value), string(key)))
		return nil
	})
	if err != nil || got != "a300000b300000c300000" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestMapFindsWhatTheLoopAdds(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	var m Map
	var keys Keys
	want := map[string]string{}
	for block := range 200 {
		keys.Fill(block, func(out []byte, _ int) []byte { return append(out, fmt.Sprint(random.IntN(20 * block))[1:]...) })
		for i, got := range m.Find(&keys) {
			key := string(keys.At(i))
			if value, found := want[key]; string(got) != value || found != (got != nil) {
				t.Fatalf("%q gives %q, want %q", key, got, value)
			} else if !found {
				want[key] = strings.Repeat(key, i%3)
				m.Add([]byte(key), []byte(want[key]))
			}
		}
	}
	if m.Len() != len(want) {
		t.Errorf("%d pairs, want %d", m.Len(), len(want))
	}
}

func TestSorterReportsAFullDisk(t *testing.T) {
	full := errors.New("no space")
	s := NewSorter(NewBuffer(context.Background(), func() (*os.File, error) { return nil, full }))
	defer s.Discard()
	s.chunkBytes = 1 << 20
	var err error
	for i := 0; i < 10 && err == nil; i++ {
		err = s.Add(nil, make([]byte, 1<<20))
	}
	if !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
}

func TestIndexFindsTheSameInMemoryAndOnDisk(t *testing.T) {
	for _, chunk := range []int{chunkBytes, 20_000} {
		s, pairs := filledSorter(t, t.TempDir(), chunk)
		want := map[string]string{}
		for _, p := range pairs {
			if _, repeats := want[p.key]; repeats {
				p.value = ""
			}
			want[p.key] = p.value
		}
		index, err := NewIndex(s, NewBuffer(t.Context(), s.buffer.temp))
		s.Discard()
		if err != nil {
			t.Fatal(err)
		}
		var keys Keys
		keys.Fill(2*len(pairs), func(out []byte, i int) []byte { return append(out, pairs[i/2].key+"?"[:i%2]...) })
		visits := 0
		err = index.Find(&keys, func(i int, got []byte) error {
			visits++
			if value, found := want[string(keys.At(i))]; string(got) != value || found != (got != nil) {
				return fmt.Errorf("%q gives %q", keys.At(i), got)
			}
			return nil
		})
		if err != nil || visits != keys.Len() || (index.small != nil) != (chunk == chunkBytes) {
			t.Errorf("chunks of %d: %v after %d keys; in memory: %t", chunk, err, visits, index.small != nil)
		}
		index.Discard()
	}
}
