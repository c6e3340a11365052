// Package ahead lets a node start on files before their turn, on other cores. A source shows it each
// file that it has fetched, if the content is on this machine.
package ahead

import (
	"io"
	"sync"

	"github.com/flowrun/flowrun/engine"
)

// Look sees the content of a file that may never reach its node. It is called for several files at
// once, so it may only fill a cache, on which no result depends.
type Look func(content io.Reader)

// Looks is those of one run. It is safe for concurrent use.
type Looks struct {
	mu  sync.Mutex
	all []Look
}

// Of returns the looks of the current run.
func Of(c *engine.Call) *Looks { return engine.PerRun[Looks](c) }

// Add has look called for the files that are fetched from now on.
func (l *Looks) Add(look Look) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all = append(l.all, look)
}

// Show lets each look see a file. A fault is left for the flow to meet.
func (l *Looks) Show(open func() (io.ReadCloser, error)) {
	l.mu.Lock()
	all := l.all
	l.mu.Unlock()
	for _, look := range all {
		if content, err := open(); err == nil {
			look(content)
			content.Close()
		}
	}
}
