package state

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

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

func opened(t testing.TB, open func(dataDir, flow string) (*Store, error), dataDir string) *Store {
	t.Helper()
	s, err := open(dataDir, "orders")
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func get(t *testing.T, b Backend, table Table, key string) []byte {
	t.Helper()
	value, err := b.Get(table, key)
	check(t, err)
	return value
}

func keys(t *testing.T, b Backend, table Table, prefix string) (keys []string) {
	t.Helper()
	check(t, b.Scan(table, prefix, func(key string, _ []byte) bool {
		keys = append(keys, key)
		return true
	}))
	return keys
}

// fill returns changes that set n keys to one value.
func fill(n int, value string) []Change {
	changes := make([]Change, n)
	for i := range changes {
		changes[i] = Change{"marks", fmt.Sprintf("%07d", i), []byte(value)}
	}
	return changes
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return data
}

func eachBackend(t *testing.T, test func(*testing.T, *Store)) {
	t.Run("memory", func(t *testing.T) { test(t, New(Memory())) })
	t.Run("disk", func(t *testing.T) { test(t, opened(t, Own, t.TempDir())) })
	t.Run("through the owner", func(t *testing.T) {
		dir := t.TempDir()
		opened(t, Own, dir)
		test(t, opened(t, Visit, dir))
	})
}

func TestWriteGetAndScan(t *testing.T) {
	eachBackend(t, func(t *testing.T, s *Store) {
		check(t, s.Write(nil))
		check(t, s.Write([]Change{
			{"a", "k2", []byte("old")}, {"a", "k2", []byte("new")}, {"a", "k\xff", []byte("x")}, {"a", "k1", []byte{}},
			{"a", "gone", []byte("x")}, {"a", "gone", nil}, {"a", "", []byte("x")}, {"ak", "3", []byte("x")},
		}))
		same(t, get(t, s, "a", "k2"), []byte("new"))
		same(t, get(t, s, "a", "k1"), []byte{})
		same(t, get(t, s, "a", "gone"), nil)
		same(t, keys(t, s, "a", ""), []string{"", "k1", "k2", "k\xff"})
		same(t, keys(t, s, "a", "k"), []string{"k1", "k2", "k\xff"})
		check(t, s.Scan("a", "k", func(key string, _ []byte) bool {
			check(t, s.Write([]Change{{"a", key, nil}}))
			return key != "k2"
		}))
		same(t, keys(t, s, "a", "k"), []string{"k\xff"})
	})
}

func TestKeyLimit(t *testing.T) {
	eachBackend(t, func(t *testing.T, s *Store) {
		longest := strings.Repeat("k", MaxKeySize-1)
		if s.Write([]Change{{"a", "first", []byte("x")}, {"a", longest + "k", []byte("x")}}) == nil {
			t.Fatal("the key was accepted")
		}
		same(t, keys(t, s, "a", ""), nil)
		check(t, s.Write([]Change{{"a", longest, noise(pieceSize + 1)}}))
		same(t, len(get(t, s, "a", longest)), pieceSize+1)
	})
}

func TestLargeValues(t *testing.T) {
	eachBackend(t, func(t *testing.T, s *Store) {
		for _, size := range []int{3 << 20, pieceSize + 1, pieceSize, 2 * pieceSize, 1} {
			want := noise(size)
			check(t, s.Write([]Change{{"a", "k", want}}))
			var scanned []byte
			check(t, s.Scan("a", "", func(_ string, value []byte) bool {
				scanned = append(scanned, value...)
				return true
			}))
			if !bytes.Equal(get(t, s, "a", "k"), want) || !bytes.Equal(scanned, want) {
				t.Errorf("a value of %d bytes came back changed", size)
			}
		}
	})
}

func TestReadersSeeAllOfALargeWriteOrNone(t *testing.T) {
	eachBackend(t, func(t *testing.T, s *Store) {
		changes := fill(2*chunkKeys+1, "x")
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
	})
}

func TestHostKeys(t *testing.T) {
	eachBackend(t, func(t *testing.T, s *Store) {
		a, b := HostKey{"***:22", "ssh-ed25519", "SHA256:a", time.Unix(1e9, 0)}, HostKey{Address: "b:22"}
		check(t, s.SetHostKey("secret.example:22", a))
		check(t, s.SetHostKey("b:22", b))
		got, found, err := s.HostKey("Secret.Example:22")
		check(t, err)
		same(t, []any{got, found}, []any{a, true})
		all, err := s.HostKeys()
		check(t, err)
		same(t, all, []HostKey{a, b})
		same(t, strings.Contains(strings.Join(keys(t, s, hostKeysTable, ""), ""), "secret"), false)

		check(t, s.ForgetHostKey("secret.example:22"))
		_, found, err = s.HostKey("secret.example:22")
		check(t, err)
		same(t, found, false)
	})
}
