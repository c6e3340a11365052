// Package pollfiles is the PollFiles node.
package pollfiles

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/action"
	"github.com/flowrun/flowrun/nodes/kit/source"
	"github.com/flowrun/flowrun/store"
)

// Type declares the node.
var Type = engine.Source("PollFiles", `Waits for files: it is ListFiles, repeated within one start.
Each poll commits by itself, and has its own time for name templates. Files fires after each poll that took something, and Continue when the polling ends. A poll that finds fewer than MinFiles takes none, and waits on. Under --once it polls once. It cannot run while a source's file or batch is open.`,
	(*node).run).WithSteps(action.New)

type node struct {
	PollingInterval    time.Duration `default:"30s" doc:"The wait between two polls."`
	PollingTimeout     timeout       `default:"30m" doc:"How long to go on, such as 90s or 2h. 0 polls once, and -1 for ever."`
	OnlyOutputOnChange bool          `default:"true" doc:"Within one start, pass a file on again only if its size or time has changed. DeduplicateFiles says what is remembered between starts."`
	ExitOnFirstMatches bool          `doc:"End after the first poll that takes a file."`
	FailOnTimeout      bool          `doc:"Fail if the polling ends and no file has come."`

	source.Source
}

// timeout is a duration that may also be a bare -1.
type timeout time.Duration

func (t *timeout) UnmarshalText(text []byte) error {
	compact := strings.ToLower(strings.ReplaceAll(string(text), " ", ""))
	if compact == "-1" {
		compact = "-1s"
	}
	duration, err := time.ParseDuration(compact)
	if err != nil {
		return fmt.Errorf(`%q does not fit; give a duration with its unit, such as "30m", or 0 to poll once, or -1 for ever`, text)
	}
	*t = timeout(duration)
	return nil
}

func (n *node) Check(c *engine.Checker) {
	n.CheckInPlace(c)
	if n.PollingInterval < time.Millisecond {
		c.Errorf("PollingInterval", "give a time of 1ms or more, such as 30s")
	}
	if n.FailOnTimeout && n.PollingTimeout < 0 {
		c.Warnf("FailOnTimeout", "this has no effect, because the polling never times out; give PollingTimeout a duration")
	}
	if n.Partitions > 1 {
		c.Errorf("Partitions", "partitions cannot wait for files together; remove this, or use ListFiles behind a Timer")
	}
	if c.InUnit() || c.InBatch() {
		c.Errorf("", "each poll commits by itself, so PollFiles cannot run inside a unit or a batch of a source; wire it to the source's Continue, or use ListFiles")
	}
}

func (n *node) run(c *engine.Call) error {
	var seen source.Seen
	if n.OnlyOutputOnChange {
		seen = source.Seen{}
	}
	start, found := c.Now(), false
	for {
		scan, err := n.Begin(c, "listed")
		if err != nil {
			return err
		}
		scan.Seen, scan.Polls = seen, true
		err = c.Round(scan.RunInPlace)
		if err != nil && !errors.As(err, &source.TooFew{}) || errors.As(err, new(*engine.Failure)) {
			return err
		}
		found = found || scan.Attempted() > 0
		left := time.Duration(n.PollingTimeout) - c.Now().Sub(start)
		if n.PollingTimeout < 0 {
			left = n.PollingInterval
		}
		switch ends := left <= 0 || c.Once(); {
		case found && (ends || n.ExitOnFirstMatches):
			return nil
		case ends && err == nil && n.FailOnTimeout:
			return fmt.Errorf("no new file has come to %s in %s; check that the delivery was sent", scan.At.URL(""), c.Now().Sub(start).Round(time.Second))
		case ends:
			return err
		}
		if err := c.Interruptible(func(ctx context.Context) error { return store.Sleep(ctx, min(left, n.PollingInterval)) }); err != nil {
			return err
		}
		if err := c.RefreshSecrets(); err != nil {
			return err
		}
	}
}
