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
	for _, chunk := range []int{chunkBytes, 4 << 20, 20_000} {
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
		for key, value := range want {
			got, found, err := index.Find([]byte(key))
			if string(got) != value || !found || err != nil {
				t.Fatalf("chunks of %d: %q gives %q, %v, %v", chunk, key, got, found, err)
			}
			if _, found, err := index.Find([]byte(key + "?")); found || err != nil {
				t.Fatalf("chunks of %d: %q? gives %v, %v", chunk, key, found, err)
			}
		}
		index.Discard()
	}
}
