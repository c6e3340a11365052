//go:build interop && linux

package soak

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store/ftp/ftptest"
	"github.com/flowrun/flowrun/store/storetest"
)

// badNetwork is a server whose connections break, with counts of the faults and the open connections.
type badNetwork struct {
	rig          *Rig
	put          func(name, content string)
	broken, open func() int
}

func badSFTP(t *testing.T) badNetwork {
	server, newRig := openSSH(t)
	rig, relay := newRig(), storetest.NewRelay(t, server.Location.Address())
	// A listing cannot be resumed, so a connection must have a fair chance to carry one.
	// The files are more than four connections carry without a fault, so at least one breaks.
	relay.SetFaults(storetest.Faults{Seed: 1, MeanBytes: int64(size(250_000, 2_000_000)), StallShare: 0.3})
	rig.Connections["partner"]["Port"] = relay.Port()
	put := func(name, content string) { must(t, server.Put(name, []byte(content), time.Now().AddDate(0, 0, -7))) }
	return badNetwork{rig, put, relay.Broken, relay.Open}
}

func badFTP(security ftptest.Security) func(*testing.T) badNetwork {
	return func(t *testing.T) badNetwork {
		rig, random := New(t, nodes.Builtin()), rand.New(rand.NewPCG(3, uint64(security)))
		var broken atomic.Int64
		server, err := ftptest.Start(ftptest.Config{Dir: rig.In, Security: security, Fault: func(verb, _ string) ftptest.Fault {
			if random.IntN(500) > 0 {
				return ftptest.Fault{}
			}
			broken.Add(1)
			stall := random.IntN(4) == 0
			return ftptest.Fault{Stall: stall, Cut: !stall, Midway: verb == "RETR", Bytes: random.Int64N(4000)}
		}})
		must(t, err)
		t.Cleanup(server.Close)
		rig.Connections["partner"] = Connection(server.Location())
		return badNetwork{rig, rig.Put, func() int { return int(broken.Load()) }, server.Clients}
	}
}

func TestSoakNetworkFaults(t *testing.T) {
	for name, start := range map[string]func(*testing.T) badNetwork{"SFTP": badSFTP, "FTP": badFTP(ftptest.Plain), "FTPS": badFTP(ftptest.Explicit)} {
		t.Run(name, func(t *testing.T) {
			before := goleak.IgnoreCurrent()
			t.Cleanup(func() { goleak.VerifyNone(t, before) })
			network := start(t)
			rig, count := network.rig, size(500, 10_000)
			want := map[string]string{}
			for i := range count {
				name := fmt.Sprintf("%05d.txt", i)
				want[name] = strings.Repeat(name, i*i%900)
				network.put(name, want[name])
			}
			rig.Chain("timer", rig.Collect(Settings{"Connection": "partner", "RemotePostProc": "Delete", "TimeoutSeconds": 1, "RetryIntervalSeconds": 0.05}),
				Node("ReadFile", nil), Node("WriteFile", Settings{"Path": "/out/%FILENAME%"}))
			runs := 0
			for run := (state.Run{}); run.Status != state.Succeeded || run.Warnings > 0; {
				if runs++; runs > 10 {
					t.Fatalf("ten runs were not enough: %s", run.Error)
				}
				run = rig.Run()
				for name, content := range rig.Files("out") {
					if expected, ok := want[name]; !ok || content != expected {
						t.Fatalf("%s arrived twice, or not whole", name)
					}
					delete(want, name)
					must(t, os.Remove(filepath.Join(rig.Options.DataDir, "out", name)))
				}
			}
			t.Logf("%d files, %d faults, %d runs", count, network.broken(), runs)
			if len(want) > 0 || network.broken() == 0 {
				t.Errorf("%d files never arrived, after %d faults", len(want), network.broken())
			}
			rig.Expect(rig.In, nil)
			rig.Expect(".flowrun/flows/test/staging", nil)
			for deadline := time.Now().Add(10 * time.Second); network.open() > 0; time.Sleep(10 * time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatalf("%d connections are left", network.open())
				}
			}
		})
	}
}
