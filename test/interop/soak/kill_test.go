//go:build interop && linux

package soak

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/test/realserver"
)

const rowsPerFile = 20

// upload plays the partner until ctx ends, and returns the number of rows sent. Its files all have one
// size, and it uses a name again as soon as that is free, so that only content tells them apart.
func upload(ctx context.Context, server *realserver.Server) (rows int, err error) {
	random := rand.New(rand.NewPCG(1, 1))
	for ; ctx.Err() == nil; time.Sleep(3 * time.Millisecond) {
		content := []byte("id\n")
		for i := range rowsPerFile {
			content = fmt.Appendf(content, "%09d\n", rows+i)
		}
		if err := server.Put("upload.part", content, time.Now()); err != nil {
			return rows, err
		}
		part := filepath.Join(server.Dir, "upload.part")
		if err := os.Link(part, filepath.Join(server.Dir, fmt.Sprintf("%03d.csv", random.IntN(300)))); err == nil {
			rows += rowsPerFile
		} else if !errors.Is(err, fs.ErrExist) {
			return rows, err
		}
		if err := os.Remove(part); err != nil {
			return rows, err
		}
	}
	return rows, nil
}

// takeAway counts the rows in a folder's files and removes them, so that a repeat cannot hide as an overwrite.
func takeAway(t *testing.T, rig *Rig, folder string, seen map[string]int) {
	for name, content := range rig.Files(folder) {
		for line := range strings.Lines(content) {
			var row struct{ ID string }
			must(t, json.Unmarshal([]byte(line), &row))
			seen[row.ID]++
		}
		must(t, os.Remove(filepath.Join(rig.Options.DataDir, folder, name)))
	}
}

func TestSoakKills(t *testing.T) {
	server, newRig := openSSH(t)
	var rig *Rig
	var flows []func(...string) *exec.Cmd
	for _, scope := range []string{"readfile", "collect"} { // the flow is edited between the kills
		rig = newRig()
		rig.Nodes[0].Settings = Settings{"Interval": "10ms"}
		rig.Chain("timer", rig.Collect(Settings{"Connection": "partner", "RemotePostProc": "Delete", "SettleSeconds": 0.005}),
			Node("ReadFile", nil), Node("CsvDecoder", nil), Node("WriteRecords", Settings{"Path": "/each/%BASENAME%.jsonl"}))
		rig.Chain("csvdecoder", Node("WriteRecords", Settings{"Path": "/all/rows.jsonl", "BatchScope": scope}).As("all"))
		flows = append(flows, command(t, rig))
	}
	ctx, stopPartner := context.WithCancel(t.Context())
	var partner sync.WaitGroup
	var sent int
	var partnerErr error
	partner.Go(func() { sent, partnerErr = upload(ctx, server) })
	defer partner.Wait()
	defer stopPartner()

	seen := map[string]map[string]int{"each": {}, "all": {}}
	random, kills, recoveries := rand.New(rand.NewPCG(2, 2)), size(40, 1000), 0
	// The span of the kills follows the machine's speed, so that about half of them come after a commit.
	span, fruitful := 300*time.Millisecond, 0
	for range kills {
		var output bytes.Buffer
		process := flows[random.IntN(len(flows))]()
		process.Stderr = &output
		must(t, process.Start())
		time.Sleep(time.Duration(random.Float64() * float64(span)))
		must(t, process.Process.Kill())
		if _ = process.Wait(); process.ProcessState.Exited() || strings.Contains(output.String(), "ERROR") {
			t.Fatalf("flowrun failed:\n%s", &output)
		}
		recoveries += strings.Count(output.String(), "an earlier run committed")
		before := len(seen["each"])
		for folder, rows := range seen {
			takeAway(t, rig, folder, rows)
		}
		if len(seen["each"]) > before {
			span, fruitful = span*9/10, fruitful+1
		} else {
			span = min(span*11/10, 5*time.Second)
		}
	}
	stopPartner()
	partner.Wait()
	must(t, partnerErr)
	runOnce(t, flows[0]("--once"))

	t.Logf("%d kills, %d of them after outputs had appeared; %d starts found steps in the journal; %d rows", kills, fruitful, recoveries, sent)
	if fruitful == 0 {
		t.Error("no process lived long enough to commit")
	}
	for folder, rows := range seen {
		takeAway(t, rig, folder, rows)
		for i := range sent {
			if id := fmt.Sprintf("%09d", i); rows[id] != 1 {
				t.Fatalf("row %s arrived %d times in /%s", id, rows[id], folder)
			}
		}
	}
	rig.Expect(rig.In, nil)
	rig.Expect(".flowrun/flows/test/staging", nil)
	for name := range rig.Files("inbound") {
		if !strings.HasSuffix(name, ".csv") {
			t.Errorf("%s is left among the downloads", name)
		}
	}
}
