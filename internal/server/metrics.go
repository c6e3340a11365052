package server

import (
	"fmt"
	"runtime/metrics"
	"strconv"
	"strings"
	"time"

	"github.com/flowrun/flowrun/internal/document"
	"github.com/flowrun/flowrun/internal/scheduler"
	"github.com/flowrun/flowrun/state"
)

// flowMetric has a value for each flow. A name that ends in _total is a counter.
type flowMetric struct {
	name, help string
	value      func(scheduler.Status) float64
}

func flowMetrics() []flowMetric {
	truth := func(is bool) float64 { return map[bool]float64{true: 1}[is] }
	unix := func(t time.Time) float64 { return float64(max(t.UnixMilli(), 0)) / 1000 }
	last := func(value func(state.Run) float64) func(scheduler.Status) float64 {
		return func(s scheduler.Status) float64 {
			if s.LastRun == nil {
				return 0
			}
			return value(*s.LastRun)
		}
	}
	return []flowMetric{
		{"runs_total", "Runs that have ended.", func(s scheduler.Status) float64 { return float64(s.Totals.Runs) }},
		{"failed_runs_total", "Runs that failed.", func(s scheduler.Status) float64 { return float64(s.Totals.FailedRuns) }},
		{"files_total", "Source files that committed, also in the flows that this one ran.", func(s scheduler.Status) float64 { return float64(s.Totals.Files) }},
		{"failed_files_total", "Source files that failed.", func(s scheduler.Status) float64 { return float64(s.Totals.FailedFiles) }},
		{"bytes_total", "Bytes of the source files that committed.", func(s scheduler.Status) float64 { return float64(s.Totals.Bytes) }},
		{"rows_total", "Rows decoded from them.", func(s scheduler.Status) float64 { return float64(s.Totals.Rows) }},
		{"last_file_timestamp_seconds", "The end of the last run that committed a file; 0 if none has.", func(s scheduler.Status) float64 { return unix(s.LastFile) }},
		{"last_run_timestamp_seconds", "The end of the last run; 0 if there is none.", last(func(r state.Run) float64 { return unix(r.End) })},
		{"last_run_duration_seconds", "How long it took.", last(func(r state.Run) float64 { return max(r.End.Sub(r.Start), 0).Seconds() })},
		{"last_run_failed", "1 if it failed or was interrupted.", last(func(r state.Run) float64 { return float64(r.Total().FailedRuns) })},
		{"pending_steps", "Steps that are committed and not yet done.", func(s scheduler.Status) float64 { return float64(s.PendingSteps) }},
		{"flow_running", "1 during a run.", func(s scheduler.Status) float64 { return truth(s.Run != nil) }},
		{"flow_paused", "1 while the flow is paused.", func(s scheduler.Status) float64 { return truth(s.Paused) }},
		{"flow_invalid", "1 while the flow's file cannot be used.", func(s scheduler.Status) float64 { return truth(document.HasErrors(s.Problems)) }},
	}
}

func (s *Server) metrics(x *exchange) error {
	var text []byte
	head := func(name, help string) {
		kind := "gauge"
		if strings.HasSuffix(name, "_total") {
			kind = "counter"
		}
		text = fmt.Appendf(text, "# HELP flowrun_%s %s\n# TYPE flowrun_%[1]s %[3]s\n", name, help, kind)
	}
	statuses, escape := s.statuses(), strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for _, metric := range flowMetrics() {
		head(metric.name, metric.help)
		for _, status := range statuses {
			text = fmt.Appendf(text, "flowrun_%s{flow=\"%s\"} %s\n", metric.name, escape.Replace(strings.ToValidUTF8(status.ID, "?")),
				strconv.FormatFloat(metric.value(status), 'f', -1, 64))
		}
	}
	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(memory)
	head("memory_bytes", "The memory that the Go runtime holds.")
	text = fmt.Appendf(text, "flowrun_memory_bytes %d\n", memory[0].Value.Uint64()-memory[1].Value.Uint64())
	return x.send("text/plain; version=0.0.4; charset=utf-8", text)
}
