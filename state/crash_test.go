package state

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

const victimVariable = "FLOWRUN_TEST_STATE_VICTIM"

func TestMain(m *testing.M) {
	if dir := os.Getenv(victimVariable); dir != "" {
		size, _ := strconv.Atoi(os.Args[1])
		fmt.Fprintln(os.Stderr, victim(dir, size))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// victim opens, sets all of its keys to the next number, prints that and closes, until it is killed.
func victim(dir string, size int) error {
	fmt.Println(0)
	for {
		s, err := Own(dir, "orders")
		if err != nil {
			return err
		}
		last, err := s.Get("marks", "0000000")
		if err != nil {
			return err
		}
		n, _ := strconv.Atoi(string(last))
		if err := s.Write(fill(size, strconv.Itoa(n+1))); err != nil {
			return err
		}
		fmt.Println(n + 1)
		if err := s.Close(); err != nil {
			return err
		}
	}
}

// kill lets a victim make some writes, kills it at a fraction of the time that the last took (or of
// a new store's creation), and returns the last number that it reported as written.
func kill(t *testing.T, dir string, size, writes int, fraction float64) (written int) {
	cmd := exec.Command(os.Args[0], strconv.Itoa(size))
	cmd.Env = append(os.Environ(), victimVariable+"="+dir)
	var complaints strings.Builder
	cmd.Stderr = &complaints
	out, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	lines := bufio.NewScanner(out)
	lines.Scan()
	round := 10 * time.Millisecond
	for range writes {
		start := time.Now()
		lines.Scan()
		round = time.Since(start)
	}
	time.Sleep(time.Duration(fraction * float64(round)))
	check(t, cmd.Process.Kill())
	for more := true; more; more = lines.Scan() {
		written, _ = strconv.Atoi(lines.Text())
	}
	_, _ = io.Copy(io.Discard, out)
	_ = cmd.Wait() // it reports the kill
	same(t, complaints.String(), "")
	return written
}

func TestKillAtAnyMoment(t *testing.T) {
	for _, c := range []struct {
		name                string
		kills, size, writes int
	}{
		{"during creation", 12, 3, 0},
		{"during open and close", 20, 3, 1},
		{"during a large write", 5, chunkKeys + 500, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 2))
			dir := t.TempDir()
			for range c.kills {
				if c.writes == 0 {
					dir = t.TempDir()
				}
				written := kill(t, dir, c.size, c.writes, 1.2*random.Float64())
				s := opened(t, Own, dir)
				counts := map[string]int{}
				check(t, s.Scan("marks", "", func(_ string, value []byte) bool {
					counts[string(value)]++
					return true
				}))
				check(t, s.Close())
				whole := counts[strconv.Itoa(written)] == c.size || counts[strconv.Itoa(written+1)] == c.size
				if !whole && (written > 0 || len(counts) > 0) {
					t.Fatalf("after write %d the keys have the values %v", written, counts)
				}
			}
		})
	}
}

// crashed returns a copy of an open store, as a kill would leave it.
func crashed(t *testing.T, s *Store) (dataDir, badgerDir string) {
	dataDir = t.TempDir()
	check(t, os.Remove(filepath.Join(diskOf(s).dir, socketFile))) // it cannot be copied
	check(t, os.CopyFS(Dir(dataDir, "orders"), os.DirFS(diskOf(s).dir)))
	return dataDir, filepath.Join(Dir(dataDir, "orders"), badgerFolder)
}

func TestOpenFinishesACommittedWrite(t *testing.T) {
	s := opened(t, Own, t.TempDir())
	var chunks chunker
	chunks.add(opSet, appendKey(nil, "a", "k"), []byte("x"))
	staged := stagedWrite{dir: diskOf(s).dir}
	check(t, staged.add(chunks.chunk))
	check(t, staged.close())
	check(t, diskOf(s).commitStaged(1))
	dir, badgerDir := crashed(t, s)
	for _, empty := range []string{"00009.mem", "000009.vlog", "000009.sst"} {
		check(t, os.WriteFile(filepath.Join(badgerDir, empty), nil, 0o600))
	}
	same(t, get(t, opened(t, Own, dir), "a", "k"), []byte("x"))
}

func TestLogShortenedAfterACrashIsRefused(t *testing.T) {
	s := opened(t, Own, t.TempDir())
	check(t, s.Write(fill(100, "x")))
	dir, badgerDir := crashed(t, s)
	check(t, os.Truncate(filepath.Join(badgerDir, "00001.mem"), 500))
	for range 2 {
		_, err := Own(dir, "orders")
		wantError(t, err, ErrDamaged, "latest writes are missing")
	}
}
