//go:build interop && linux

package soak

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
)

// TestSoakWholeBatches has nine keys for every ten rows, in no order, so that every node has to spill.
func TestSoakWholeBatches(t *testing.T) {
	const stride = 7919 // a prime that divides neither number of keys
	count, in := size(2_000_000, 20_000_000), t.TempDir()
	keys := count / 10 * 9
	line := func(row int) string { return fmt.Sprintf("%d,K%08d,%d.25", row, row*stride%keys, row%100) }
	file, err := os.Create(filepath.Join(in, "rows.csv"))
	must(t, err)
	rows := bufio.NewWriter(file)
	fmt.Fprintln(rows, "id,key,amount")
	for row := range count {
		fmt.Fprintln(rows, line(row))
	}
	must(t, rows.Flush())
	must(t, file.Close())
	must(t, os.Chtimes(file.Name(), time.Time{}, time.Now().Add(-48*time.Hour)))

	firstRow := make([]int32, keys) // of each key; the next with that key is as many rows later as there are keys
	for row := range keys {
		firstRow[row*stride%keys] = int32(row)
	}
	for name, job := range map[string]struct {
		settings Settings
		want     func(expect func(string))
	}{
		"Sort": {Settings{"By": "key"}, func(expect func(string)) {
			for _, first := range firstRow {
				for row := int(first); row < count; row += keys {
					expect(line(row))
				}
			}
		}},
		"Distinct": {Settings{"By": "key"}, func(expect func(string)) {
			for row := range keys {
				expect(line(row))
			}
		}},
		"Summarize": {Settings{"By": "key", "Set": Settings{"n": "count()", "total": "sum(Row.amount)"}}, func(expect func(string)) {
			for key, first := range firstRow {
				n, cents := 0, 0
				for row := int(first); row < count; row += keys {
					n, cents = n+1, cents+row%100*100+25
				}
				expect(fmt.Sprintf("K%08d,%d,%d.%d", key, n, cents/100, cents%100))
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			rig := New(t, nodes.Builtin())
			rig.In = in
			rig.Chain("timer", rig.List(nil), Node("ReadFile", nil), Node("CsvDecoder", nil), Node(name, job.settings), Node("WriteRecords", Settings{"Path": "/out.csv"}))
			expectPeak(t, fmt.Sprint(count, " rows"), runOnce(t, command(t, rig)("--once")), 300)
			out, err := os.Open(filepath.Join(rig.Options.DataDir, "out.csv"))
			must(t, err)
			defer out.Close()
			lines := bufio.NewScanner(out)
			lines.Scan() // the header
			job.want(func(want string) {
				if !lines.Scan() || strings.TrimSpace(lines.Text()) != want {
					t.Fatalf("got %q, want %q", lines.Text(), want)
				}
			})
			if lines.Scan() {
				t.Errorf("%q is one row too many", lines.Text())
			}
		})
	}
}
