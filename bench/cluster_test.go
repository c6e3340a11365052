package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/state/postgres"
	"github.com/flowrun/flowrun/test/realserver"
)

// BenchmarkCluster has workers, Temporal, PostgreSQL and the partner's server on this machine. It needs
// root, what `scripts/interop --install cluster ftp` installs, and a network namespace for Temporal:
//
//	go test -c ./bench && go build ./cmd/flowrun
//	unshare --net sh -c 'ip link set lo up && PATH=$PWD:$PATH ./bench.test -test.run - -test.bench Cluster'
func BenchmarkCluster(b *testing.B) {
	farFTP, nearSFTP := serve(realserver.Vsftpd, far), serve(realserver.OpenSSH, near)
	b.Run("ftp-far-1-worker", func(b *testing.B) { newFarm(b, 1).collect(farFTP, 1500) })
	b.Run("ftp-far-3-workers", func(b *testing.B) { newFarm(b, 3).collect(farFTP, 1500) })
	b.Run("sftp-near-1-worker", func(b *testing.B) { newFarm(b, 1).collect(nearSFTP, 10_000) })
	b.Run("idle-runs", func(b *testing.B) { newFarm(b, 1).idle(200) })
}

// farm is a cluster whose workers have started on an empty folder.
type farm struct {
	*testing.B
	lab     *lab
	db      *postgres.DB
	workers int
}

func (f *farm) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func newFarm(b *testing.B, workers int) *farm {
	f := &farm{B: b, workers: workers}
	l, err := newLab(b.Context(), options{roundTrip: 40 * time.Millisecond, scale: 1})
	f.must(errors.Join(err, os.Mkdir(l.path("flows"), 0o755)))
	b.Cleanup(func() { f.must(l.close()) })
	database, err := realserver.StartPostgres()
	f.must(err)
	l.atClose(database.Stop)
	temporal, err := realserver.StartTemporal()
	f.must(err)
	l.atClose(temporal.Stop)
	f.db, err = postgres.Open(b.Context(), database.URL("flowrun"), true)
	f.must(err)
	b.Cleanup(f.db.Close)
	for range workers {
		worker := exec.Command("flowrun", "worker", l.path("flows"), "--data", l.path("work"), "--temporal", temporal.Address, "--state", database.URL("flowrun"))
		f.must(worker.Start())
		l.atClose(func() error { return errors.Join(worker.Process.Signal(syscall.SIGTERM), worker.Wait()) })
	}
	time.Sleep(2 * time.Second)
	f.lab = l
	b.ReportMetric(0, "ns/op")
	return f
}

func (f *farm) add(name string, content flow) {
	f.must(errors.Join(os.WriteFile(f.lab.path("draft"), content.json(), 0o600), os.Rename(f.lab.path("draft"), filepath.Join(f.lab.path("flows"), name+".json"))))
}

// collect times one feed, with a partition and four connections for each worker, from its first run's start to its last one's end.
func (f *farm) collect(server func(*lab) error, files int) {
	l := f.lab
	set := smallFiles(files, 4<<10)(l)
	f.must(inOrder(func() error { return server(l) }, func() error { return l.offer(set)() }, exec.Command("sync").Run))
	f.add("feed", flow{timer: settings{"Interval": "9000h"},
		nodes: []node{l.collect(settings{"DeduplicateFiles": true, "ConfirmComplete": "None", "MaxConnections": 4, "Partitions": f.workers})}})
	for ; ; time.Sleep(200 * time.Millisecond) {
		runs, err := f.db.Visit("feed").Runs(0)
		f.must(err)
		var taken int
		var end time.Time
		for _, r := range runs {
			if r.Status == state.Failed {
				f.Fatal(r.Error)
			}
			if taken += int(r.Files); r.End.After(end) {
				end = r.End
			}
		}
		if taken >= files {
			f.must(set.isIn(l.out()))
			f.ReportMetric(float64(taken)/end.Sub(runs[len(runs)-1].Start).Seconds(), "files/s")
			return
		}
	}
}

// idle counts the runs that the cluster gets through when more are due than it can do.
func (f *farm) idle(flows int) {
	const warmUp, period = 15 * time.Second, 15 * time.Second
	for i := range flows {
		f.add(fmt.Sprint(i), flow{timer: settings{"Interval": "1s"}})
	}
	from := time.Now().Add(warmUp)
	time.Sleep(warmUp + period)
	count := 0
	for i := range flows {
		runs, err := f.db.Visit(fmt.Sprint(i)).Runs(0)
		f.must(err)
		for _, r := range runs {
			if r.Start.After(from) && r.Start.Before(from.Add(period)) {
				count++
			}
		}
	}
	f.ReportMetric(float64(count)/period.Seconds(), "runs/s")
}
