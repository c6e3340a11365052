package main

import (
	"bytes"
	"fmt"
	"time"
)

func startup() []workload {
	return []workload{
		{name: "start-up", target: target{within: 30 * time.Millisecond}, plan: func(l *lab) race {
			return trivial(l, "a Timer and a Log start, run and exit")
		}},
		{name: "idle", plan: func(l *lab) race {
			r := trivial(l, "the same flow waits for its next run")
			r.stayFor = 2 * time.Second
			return r
		}},
	}
}

func trivial(l *lab, about string) race {
	return race{
		about:     about,
		flow:      flow{timer: settings{"Interval": "1h"}, nodes: []node{{"Log", settings{"Message": "hello"}}}},
		alone:     "none",
		secondRun: true,
		check: func() error {
			history, err := l.output(l.flowrun, "runs", "--data", l.path("work"), "--json")
			if err == nil && !bytes.Contains(history, []byte("timer")) {
				return fmt.Errorf("no run is on record: %s", history)
			}
			return err
		},
	}
}
