//go:build interop

package interop

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/state/postgres"
	"github.com/flowrun/flowrun/test/oldstate"
)

// migration opens a database as the first release left it, with its pending step in a partition's journal.
func (s *site) migration() {
	schema, err := os.ReadFile("../../state/postgres/migrations/1.sql")
	must(s.T, err)
	name := sha256.Sum256([]byte("test"))
	flow := int64(binary.BigEndian.Uint64(name[:]))
	s.sql(fmt.Sprintf("DROP SCHEMA flowrun CASCADE; %s; UPDATE flowrun.cluster SET version = 1; INSERT INTO flowrun.flows VALUES (%d, 'test', 2, 7)", schema, flow))
	sample, err := os.ReadFile("../oldstate/testdata/kinds/format-1.jsonl")
	must(s.T, err)
	var rows []string
	for line := range strings.Lines(string(sample)) {
		var record state.Change
		var stored struct{ Key []byte }
		must(s.T, json.Unmarshal([]byte(line), &record))
		must(s.T, json.Unmarshal([]byte(line), &stored))
		partition := 0
		if record.Table == state.Journal {
			partition = 2
		}
		if record.Table != "" {
			rows = append(rows, fmt.Sprintf(`(%d, '%s', '\x%x', %d, NULL, '\x%x')`, flow, record.Table, stored.Key, partition, record.Value))
		}
	}
	s.sql("INSERT INTO flowrun.records VALUES " + strings.Join(rows, ", "))

	s.flowrun(1, "start `flowrun worker` first", "state", "marks")
	db, err := postgres.Open(s.Context(), s.url(), true)
	must(s.T, err)
	defer db.Close()
	if _, err := s.postgres.Query(s.database, "SELECT flowrun.take(1, 'old', 0, 0, 'old worker', '10s')"); err == nil {
		s.Error("a worker of the first release can still take a lease")
	}
	kinds := oldstate.NewKinds(s.T)
	kinds.Options.Shared = db
	kinds.ExpectNothingTwice()
}

// ordinaryDays has two partitions meet a touched, a grown and an edited feed on default settings.
func (s *site) ordinaryDays() {
	f := feed{name: "daily", collect: settings{"Partitions": 2}}
	s.write(f)
	put := func(name, content string) {
		path := filepath.Join(s.remote("daily"), name)
		must(s.T, os.WriteFile(path+".part", []byte(content), 0o666))
		must(s.T, os.Rename(path+".part", path))
	}
	expect := func(rows int64) {
		s.Helper()
		count := func() (taken int64, idle int) {
			for _, run := range s.runs("daily", func(r state.Run) bool { return r.Status == state.Succeeded }) {
				taken += run.Rows
				if taken == 0 { // they come newest first
					idle++
				}
			}
			return taken, idle
		}
		s.until(fmt.Sprint(rows, " rows are taken, and both partitions are idle"), func() bool {
			taken, idle := count()
			return taken >= rows && idle >= 6
		})
		if taken, _ := count(); taken != rows {
			s.Fatalf("%d rows were taken, want %d", taken, rows)
		}
	}
	for i := range 6 {
		must(s.T, s.sftp.Put(filepath.Join(s.database, "daily", fmt.Sprint(i, ".csv")), []byte("id\n1\n"), time.Now().Add(-time.Hour)))
	}
	worker := s.worker()
	expect(6)
	put("0.csv", "id\n1\n")
	put("1.csv", "id\n1\n2\n")
	expect(7)
	f.collect = settings{"Partitions": 3, "DeduplicateFiles": true, "DeduplicateBy": "Version"}
	s.write(f)
	put("new.csv", "id\n3\n")
	expect(8)
	worker.Signal(syscall.SIGTERM)
	worker.Expect(0)
}

// datedFolders has two partitions read a new folder each day. Of an old folder, only the files that are gone are forgotten.
func (s *site) datedFolders() {
	const partitions, files = 2, 8
	rig := enginetest.New(s.T, nodes.Builtin())
	rig.In = filepath.Join(rig.Options.DataDir, "in")
	rig.Chain("timer", rig.Collect(enginetest.Settings{"TransferProtocol": "Local", "Partitions": partitions,
		"RemotePath": "='" + rig.In + "/' + Params.Day"}),
		enginetest.Node("ReadFile", nil), enginetest.Node("CsvDecoder", nil), enginetest.Node("WriteRecords", enginetest.Settings{"Path": "/out/%BASENAME%.csv"}))
	rig.Options.Shared = s.db
	kept := s.db.Visit("test")
	expect := func(day string, daysFromNow int, wantRows int64, wantMarks int) {
		s.Helper()
		rig.Options.Params = map[string]string{"Day": day}
		rig.Options.Sandbox = &host.Sandbox{Now: time.Now().AddDate(0, 0, daysFromNow), State: func(string) state.Backend { return state.Memory() }}
		rows, marks := int64(0), 0
		for number := 1; number <= partitions; number++ {
			flow, problems := rig.Load()
			if flow == nil {
				s.Fatal(problems)
			}
			must(s.T, flow.Open())
			lease, err := s.db.Take(s.Context(), flow.Name(), state.Partition{Number: number, Of: partitions})
			must(s.T, err)
			run := flow.Fire(s.Context(), host.Start{Trigger: "timer", Lease: lease})
			must(s.T, errors.Join(lease.Close(), flow.Close()))
			if rows += run.Rows; run.Status != state.Succeeded || wantRows > 0 && run.Rows == 0 {
				s.Fatalf("partition %d took %d rows on %s: %s", number, run.Rows, day, run.Error)
			}
		}
		must(s.T, kept.Scan(state.Marks, "", func(string, []byte) bool { marks++; return true }))
		if rows != wantRows || marks != wantMarks {
			s.Fatalf("%s, in %d days: %d rows and %d marks, want %d and %d", day, daysFromNow, rows, marks, wantRows, wantMarks)
		}
	}
	for i := range files {
		rig.Put(fmt.Sprintf("monday/m%d.csv", i), "id\n1\n")
		rig.Put(fmt.Sprintf("today/t%d.csv", i), "id\n2\n")
	}
	expect("monday", 0, files, files)
	for i := range files - 2 {
		must(s.T, os.Remove(filepath.Join(rig.In, fmt.Sprintf("monday/m%d.csv", i))))
	}
	expect("today", 90, files, 2*files)
	expect("today", 110, 0, files+2)
	expect("monday", 111, 0, files+2)
}
