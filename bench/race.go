package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// workload is a row of the table.
type workload struct {
	name   string
	target target
	// serve starts the server, if one is needed, and describes it in the lab.
	serve func(*lab) error
	// plan only describes the race, so that a test can check its flow without a server.
	plan func(*lab) race
}

// race is one job, and each contestant's way to do it.
type race struct {
	about string
	flow  flow
	peers []contestant
	alone string // why there are no peers

	fill  func() error // creates the input, once; may be nil
	reset func() error // comes before each attempt, untimed; may be nil
	check func() error // judges each attempt

	secondRun bool          // flowrun has done the job once before it is timed
	stayFor   time.Duration // flowrun runs for this long instead of once
}

// contestant does the job by running its commands one after another.
type contestant struct {
	name     string
	commands [][]string
	limit    time.Duration // after which a command is stopped; 0 for never
}

func peer(name string, command ...string) contestant {
	return contestant{name: name, commands: [][]string{command}}
}

// score is an attempt, or the summary of several.
type score struct {
	name    string
	time    time.Duration
	peakMiB int // of the largest process
}

// hopeless is how many times slower than the fastest peer another must be to be stopped and left out.
const hopeless = 1.5

var errHopeless = errors.New("stopped, since another peer is much faster")

func (w workload) run(ctx context.Context, o options) (_ result, err error) {
	l, err := newLab(ctx, o)
	if err != nil {
		return result{}, err
	}
	defer func() { err = errors.Join(err, l.close()) }()
	if w.serve != nil {
		if err := w.serve(l); err != nil {
			return result{}, err
		}
	}
	r := w.plan(l)
	if err := inOrder(r.fill, func() error { return os.WriteFile(l.path("flow.json"), r.flow.json(), 0o600) }); err != nil {
		return result{}, err
	}
	contestants := []contestant{l.flowrunOn(r)}
	if !o.onlyFlowrun {
		contestants = append(contestants, r.peers...)
	}
	attempts := make([][]score, len(contestants))
	for round := range o.runs {
		for i, c := range contestants { // in turns, so that a slow spell of the machine hits everyone
			limit := time.Duration(hopeless * float64(fastest(attempts[1:]).time))
			if round == 0 {
				c.limit = limit
			} else if i > 0 && (len(attempts[i]) == 0 || attempts[i][0].time > limit && len(attempts[i]) == 1) {
				continue
			}
			s, err := l.attempt(r, c, r.secondRun && i == 0)
			if errors.Is(err, errHopeless) {
				fmt.Fprintf(os.Stderr, "%s: %s %v\n", w.name, c.name, err)
				time.Sleep(time.Second) // for its last requests to reach the server
				continue
			} else if err != nil {
				return result{}, fmt.Errorf("%s: %w", c.name, err)
			}
			fmt.Fprintf(os.Stderr, "%s: %s %s, %d MiB\n", w.name, s.name, duration(s.time), s.peakMiB)
			attempts[i] = append(attempts[i], s)
		}
	}
	return result{w, r, summary(attempts[0]), fastest(attempts[1:])}, nil
}

func (l *lab) flowrunOn(r race) contestant {
	command := []string{l.flowrun, "run", l.path("flow.json"), "--data", l.path("work")}
	if r.stayFor > 0 {
		limit := []string{"timeout", "--foreground", "--preserve-status", fmt.Sprint(r.stayFor.Seconds())}
		return peer("flowrun", append(limit, command...)...)
	}
	return peer("flowrun", append(command, "--once")...)
}

func (l *lab) attempt(r race, c contestant, twice bool) (score, error) {
	err := inOrder(func() error { return l.renew(l.path("work")) }, func() error { return os.Mkdir(l.out(), 0o755) }, r.reset)
	if err == nil && twice {
		_, err = l.measure(c)
	}
	if err != nil {
		return score{}, err
	}
	// Nobody is to pay for writing back what came before.
	if _, err := l.output("sync"); err != nil {
		return score{}, err
	}
	s, err := l.measure(c)
	if err != nil {
		return s, err
	}
	if err := r.check(); err != nil {
		return s, fmt.Errorf("wrong result: %w", err)
	}
	return s, nil
}

// measure goes through GNU time, since Linux counts this process's memory in that of a direct child.
func (l *lab) measure(c contestant) (score, error) {
	s := score{name: c.name}
	for _, command := range c.commands {
		command = append([]string{"time", "-f", "%M", "-o", l.path("peak")}, command...)
		if c.limit > 0 {
			command = append([]string{"timeout", "--signal", "KILL", fmt.Sprint(c.limit.Seconds())}, command...)
		}
		start := time.Now()
		if _, err := l.output(command...); err != nil && c.limit > 0 && time.Since(start) >= c.limit {
			return s, errHopeless
		} else if err != nil {
			return s, err
		}
		s.time += time.Since(start)
		text, err := os.ReadFile(l.path("peak"))
		if err != nil {
			return s, err
		}
		kiB, err := strconv.Atoi(strings.TrimSpace(string(text)))
		if err != nil {
			return s, err
		}
		s.peakMiB = max(s.peakMiB, kiB>>10)
	}
	return s, nil
}

// output runs a command, and returns what it printed.
func (l *lab) output(command ...string) ([]byte, error) {
	process := exec.CommandContext(l.ctx, command[0], command[1:]...)
	process.Cancel = func() error { return process.Process.Signal(syscall.SIGTERM) }
	process.WaitDelay = 5 * time.Second
	var complaints bytes.Buffer
	process.Stderr = &complaints
	printed, err := process.Output()
	if err != nil {
		complaints.Next(max(0, complaints.Len()-2000))
		return nil, fmt.Errorf("%w: %s", err, &complaints)
	}
	return printed, nil
}

func byTime(a, b score) int { return cmp.Compare(a.time, b.time) }

// summary has the median time and the highest peak.
func summary(attempts []score) score {
	s := slices.SortedFunc(slices.Values(attempts), byTime)[len(attempts)/2]
	for _, a := range attempts {
		s.peakMiB = max(s.peakMiB, a.peakMiB)
	}
	return s
}

// fastest summarises the best of the contestants. With none, its name is empty.
func fastest(contestants [][]score) (best score) {
	for _, attempts := range contestants {
		if len(attempts) == 0 {
			continue
		}
		if s := summary(attempts); best.name == "" || s.time < best.time {
			best = s
		}
	}
	return best
}

// inOrder runs the steps that are not nil, up to the first that fails.
func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if step != nil {
			if err := step(); err != nil {
				return err
			}
		}
	}
	return nil
}
