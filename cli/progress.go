package cli

import (
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/flowrun/flowrun/engine/host"
)

const (
	barDelay     = 200 * time.Millisecond // quicker work shows no bar
	barRefresh   = 100 * time.Millisecond
	lineInterval = 10 * time.Second // between lines of progress, where there is no terminal
)

// progress shows how far sources have come: as bars on a terminal, and otherwise as log lines.
type progress struct {
	console *console
	log     *slog.Logger
	useBars bool

	mu    sync.Mutex
	tasks map[taskKey]*task
}

type taskKey struct{ flow, node string }

// task is the work of one source.
type task struct {
	host.Progress
	timer *time.Timer
	bar   *mpb.Bar
	text  atomic.Value // a string, which the bar's goroutine reads
}

func newProgress(c *console, log *slog.Logger, allowBars bool) *progress {
	useBars := allowBars && isTerminal(c.stderr) && os.Getenv("TERM") != "dumb"
	return &progress{console: c, log: log, useBars: useBars, tasks: map[taskKey]*task{}}
}

// update only takes note, because it may be called for every file. The task's timer shows it.
func (p *progress) update(event host.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := taskKey{event.Flow, event.Node}
	t := p.tasks[key]
	if t == nil {
		delay := lineInterval
		if p.useBars {
			delay = barDelay
		}
		t = &task{timer: time.AfterFunc(delay, func() { p.show(key) })}
		p.tasks[key] = t
	}
	t.Progress = event.Progress
}

func (p *progress) show(key taskKey) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := p.tasks[key]
	if t == nil {
		return
	}
	text := fmt.Sprintf("%d/%d files, %s of %s", t.Done, t.Total, size(t.Bytes), size(t.TotalBytes))
	if !p.useBars {
		p.log.Info(text, "flow", key.flow, "node", key.node)
		t.timer.Reset(lineInterval)
		return
	}
	t.text.Store(text)
	if t.bar == nil {
		if t.bar = p.console.addBar(key.flow+": "+key.node, func() string { return t.text.Load().(string) }); t.bar == nil {
			return
		}
	}
	done, total := t.Bytes, t.TotalBytes
	if total == 0 {
		done, total = int64(t.Done), int64(t.Total)
	}
	t.bar.SetTotal(total, false)
	t.bar.SetCurrent(done)
	t.timer.Reset(barRefresh)
}

// end drops the task of a node, or all of a flow's when node is empty.
func (p *progress) end(flow, node string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key, t := range p.tasks {
		if key.flow == flow && (node == "" || key.node == node) {
			t.timer.Stop()
			delete(p.tasks, key)
			if t.bar != nil {
				p.console.removeBar(t.bar)
			}
		}
	}
}

// addBar returns a new bar, or nil when the terminal can no longer be drawn on.
func (c *console) addBar(name string, text func() string) *mpb.Bar {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bars == nil {
		c.bars = mpb.New(mpb.WithOutput(c.stderr), mpb.WithWidth(40), mpb.WithRefreshRate(barRefresh))
	}
	bar, err := c.bars.Add(0, mpb.BarStyle().Build(), mpb.PrependDecorators(decor.Name(printable(name))),
		mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return text() })))
	if err != nil {
		return nil
	}
	c.barCount++
	return bar
}

// removeBar ends the drawing with the last bar, so that an idle flow does not wake up for it.
func (c *console) removeBar(bar *mpb.Bar) {
	c.mu.Lock()
	defer c.mu.Unlock()
	bar.Abort(true)
	if c.barCount--; c.barCount == 0 {
		c.bars.Wait()
		c.bars = nil
	}
}
