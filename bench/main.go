// Command bench times flowrun beside tuned peers, checks everyone's result, and prints a Markdown table.
// Start it with bench/run, which installs the peers and the servers.
//
// A workload is an entry in its family's table: see downloads.go, uploads.go, formats.go, rowjobs.go and pgp.go.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

type options struct {
	flowrun     string
	roundTrip   time.Duration
	scale       float64
	runs        int
	onlyFlowrun bool
}

func workloads() []workload {
	return slices.Concat(downloads(), uploads(), shares(), buckets(), formats(), rowJobs(), messages(), loads(), startup())
}

func main() {
	var o options
	flag.StringVar(&o.flowrun, "flowrun", "flowrun", "the `binary` to time")
	rtt := flag.Float64("rtt", 40, "the round trip to a far server, in `milliseconds`")
	flag.Float64Var(&o.scale, "scale", 1, "multiply each workload's size by this `factor`")
	flag.IntVar(&o.runs, "runs", 3, "report the median of this `number` of runs")
	flag.BoolVar(&o.onlyFlowrun, "only-flowrun", false, "leave the peers out")
	flag.Usage = usage
	flag.Parse()
	o.roundTrip = time.Duration(*rtt * float64(time.Millisecond))

	chosen, err := choose(flag.Args())
	if err == nil && (o.runs < 1 || o.scale <= 0 || *rtt < 0) {
		err = errors.New("--runs and --scale must be above 0, and --rtt at least 0")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	if !runAll(chosen, o) {
		os.Exit(1)
	}
}

func usage() {
	fmt.Fprint(os.Stderr, "Usage: bench/run [flags] [WORKLOAD...]\n\nExits with 1 if a result is wrong or a target is missed.\n\n")
	flag.PrintDefaults()
	fmt.Fprintln(os.Stderr, "\nWorkloads, all by default:")
	for _, w := range workloads() {
		fmt.Fprintln(os.Stderr, " ", w.name)
	}
	fmt.Fprintf(os.Stderr, "\n%s stands for the %d everyday jobs on rows, whose mean has a target too.\n", allRowJobs, len(rowJobs()))
}

func choose(names []string) (chosen []workload, err error) {
	all := workloads()
	if len(names) == 0 {
		return all, nil
	}
	for _, name := range names {
		if name == allRowJobs {
			chosen = append(chosen, rowJobs()...)
			continue
		}
		i := slices.IndexFunc(all, func(w workload) bool { return w.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no workload %s; --help lists them, and flags go before them", name)
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

// runAll prints a row for each workload, and reports whether all were right and on target.
func runAll(chosen []workload, o options) bool {
	// The servers and their accounts have to be removed after an interrupt too.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	fmt.Println(tableHead)
	good := true
	ratios := map[string]float64{}
	for _, w := range chosen {
		r, err := w.run(ctx, o)
		if ctx.Err() != nil {
			return false
		}
		if err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", w.name, err)
			fmt.Printf("| `%s` | failed | | | | |\n", w.name)
		} else {
			fmt.Println(r.row())
			ratios[w.name] = r.ratio()
		}
		good = good && err == nil && r.met()
	}
	if mean := meanRatio(rowJobs(), ratios); mean > 0 {
		fmt.Println(meanRow(mean))
		good = good && mean >= rowJobsMean
	}
	return good
}
