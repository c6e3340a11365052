package main

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// target is what flowrun has to reach. A zero field asks nothing.
type target struct {
	ratio  float64 // the fastest peer's time over flowrun's
	within time.Duration
	mib    int
}

type result struct {
	workload
	race
	ours, theirs score
}

const tableHead = "| Workload | flowrun | Peak memory | Fastest peer | Ratio | Target |\n|---|--:|--:|---|--:|---|"

const missed = " (**missed**)"

func (r result) ratio() float64 { return r.theirs.time.Seconds() / r.ours.time.Seconds() }

func (r result) met() bool {
	t := r.target
	return (r.theirs.name == "" || r.ratio() >= t.ratio) &&
		(t.within == 0 || r.ours.time < t.within) && (t.mib == 0 || r.ours.peakMiB < t.mib)
}

func (r result) row() string {
	ours, theirs, ratio, goal := duration(r.ours.time), cmp.Or(r.alone, "not run"), "", r.target.String()
	if r.stayFor > 0 {
		ours = ""
	}
	if r.theirs.name != "" {
		theirs = fmt.Sprintf("%s %s, %d MiB", r.theirs.name, duration(r.theirs.time), r.theirs.peakMiB)
		ratio = fmt.Sprintf("%.2fx", r.ratio())
	}
	if !r.met() {
		goal += missed
	}
	return fmt.Sprintf("| `%s`: %s | %s | %d MiB | %s | %s | %s |", r.name, r.about, ours, r.ours.peakMiB, theirs, ratio, goal)
}

// meanRatio returns the geometric mean of the workloads' ratios, or 0 unless each has one.
func meanRatio(workloads []workload, ratios map[string]float64) float64 {
	product := 1.0
	for _, w := range workloads {
		product *= ratios[w.name]
	}
	return math.Pow(product, 1/float64(len(workloads)))
}

func meanRow(mean float64) string {
	goal := target{ratio: rowJobsMean}.String()
	if mean < rowJobsMean {
		goal += missed
	}
	return fmt.Sprintf("| `%s`: the geometric mean | | | | %.2fx | %s |", allRowJobs, mean, goal)
}

func (t target) String() string {
	var parts []string
	if t.ratio > 0 {
		parts = append(parts, fmt.Sprintf("%.2gx", t.ratio))
	}
	if t.within > 0 {
		parts = append(parts, "under "+duration(t.within))
	}
	if t.mib > 0 {
		parts = append(parts, fmt.Sprintf("under %d MiB", t.mib))
	}
	return strings.Join(parts, ", ")
}

func duration(d time.Duration) string {
	if d < 100*time.Millisecond {
		return fmt.Sprintf("%d ms", d.Round(time.Millisecond).Milliseconds())
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

// grouped writes a number with commas between its thousands.
func grouped(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}

func byteSize(n int) string {
	switch {
	case n >= 1<<20:
		return grouped(n>>20) + " MiB"
	case n >= 1<<10:
		return grouped(n>>10) + " KiB"
	}
	return grouped(n) + " B"
}
