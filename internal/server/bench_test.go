package server

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

func BenchmarkSearchAMillionFiles(b *testing.B) {
	s := newSite(b, sftptest.Config{})
	s.create("orders", s.orders())
	f, err := s.scheduler.Flow("orders")
	s.must(err)
	history := f.History()
	for run := range 100 {
		r := state.Run{ID: uuid.Must(uuid.NewV7()).String(), End: time.Now(), Status: state.Succeeded, Files: 10_000}
		changes := make([]state.Change, r.Files)
		for i := range changes {
			name := fmt.Sprintf("Orders-2027-%07d", run*len(changes)+i)
			changes[i] = state.Receipt{Run: r.ID, Seq: i + 1, URL: "sftp://partner.example/in/" + name + ".csv", Outputs: []string{"/out/" + name + ".jsonl"}}.Change()
		}
		s.must(history.Write(changes))
		s.must(history.EndRun(r))
	}
	s.must(history.Index.Update(history.Store))
	for part, found := range map[string]string{"orders-2027-0000007": "1", "0000000000": "0", "CSV": "50"} {
		s.call(200, "GET /api/files?q="+part) // the first compiles the schema
		b.Run(part, func(b *testing.B) {
			for b.Loop() {
				s.call(200, "GET /api/files?q="+part).expect("Files.#", found)
			}
		})
	}
}

func BenchmarkValidate200Nodes(b *testing.B) {
	s := newSite(b, sftptest.Config{})
	var nodes, wires string
	for i := range 195 {
		nodes += fmt.Sprintf(`{"Id": "n%d", "Type": "WriteRecords", "Settings": {"Path": "='/out/%[1]d/' + File.FileName"}}, `, i)
		wires += fmt.Sprintf(`{"From": "csv", "To": "n%d"}, `, i)
	}
	flow := s.orders(`"Nodes": [`, `"Nodes": [`+nodes, `"Wires": [`, `"Wires": [`+wires)
	for b.Loop() {
		s.call(200, "POST /api/validate", `{"Flow": %s}`, flow).expect("Problems.#", "0")
	}
}
