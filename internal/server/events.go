package server

import (
	"fmt"
	"time"

	"github.com/flowrun/flowrun/internal/scheduler"
)

const (
	eventInterval = 100 * time.Millisecond
	// heartbeat keeps proxies from closing a quiet stream.
	heartbeat = 20 * time.Second
)

// events looks at the flows, rather than being told by them, so no client can hold one up.
func (s *Server) events(x *exchange) error {
	x.w.Header().Set("Content-Type", "text/event-stream")
	x.w.Header().Set("X-Accel-Buffering", "no")
	stream := eventStream{scheduler: s.scheduler}
	ticker := time.NewTicker(eventInterval)
	defer ticker.Stop()
	for lastSent := time.Now(); s.isLoggedIn(x.Request); {
		text := stream.news()
		if len(text) == 0 && time.Since(lastSent) > heartbeat {
			text = []byte(":\n\n")
		}
		if len(text) > 0 {
			if lastSent = time.Now(); !x.write(text) {
				break
			}
		}
		select {
		case <-ticker.C:
		case <-x.Context().Done():
			return nil
		case <-s.closing.Done():
			return nil
		}
	}
	return nil
}

// eventStream is what one client has been told.
type eventStream struct {
	scheduler *scheduler.Scheduler
	changes   uint64
	told      map[string]uint64 // each flow's latest change
}

// news returns the events that bring the client up to date.
func (e *eventStream) news() (text []byte) {
	changes, first := e.scheduler.Changes(), e.told == nil
	if changes == e.changes && !first {
		return nil
	}
	add := func(kind, key string, value any) {
		data, _ := encode(map[string]any{"Kind": kind, key: value}) // plain data
		text = fmt.Appendf(text, "data: %s\n\n", data)
	}
	told := map[string]uint64{}
	var all []scheduler.Status
	for _, f := range e.scheduler.Known() {
		if told[f.ID] = f.Changed(); first {
			all = append(all, f.Status())
		} else if told[f.ID] != e.told[f.ID] {
			add("Flow", "Flow", f.Status())
		}
	}
	for id := range e.told {
		if _, present := told[id]; !present {
			add("Removed", "Id", id)
		}
	}
	if e.changes, e.told = changes, told; first {
		add("Flows", "Flows", all)
	}
	return text
}
