package server

import (
	"fmt"
	"time"

	"github.com/flowrun/flowrun/internal/scheduler"
)

const (
	eventInterval = 100 * time.Millisecond
	// recheckInterval is how long a stream may outlive its session.
	recheckInterval = time.Second
	// heartbeat keeps proxies from closing a quiet stream.
	heartbeat = 20 * time.Second
)

// events polls the flows, so that a slow client cannot block one.
func (s *Server) events(x *exchange) error {
	x.w.Header().Set("Content-Type", "text/event-stream")
	x.w.Header().Set("X-Accel-Buffering", "no")
	stream := eventStream{scheduler: s.scheduler}
	ticker := time.NewTicker(eventInterval)
	defer ticker.Stop()
	for lastSent, lastChecked := time.Now(), time.Now(); ; {
		if time.Since(lastChecked) > recheckInterval {
			lastChecked = time.Now()
			if _, err := s.identify(x.Request); err != nil {
				break
			}
		}
		text := stream.nextEvents()
		if len(text) == 0 && time.Since(lastSent) > heartbeat {
			text = []byte(":\n\n")
		}
		if len(text) > 0 {
			lastSent = time.Now()
			if !x.write(text) {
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

// eventStream is what one client has been sent.
type eventStream struct {
	scheduler *scheduler.Scheduler
	changes   uint64
	sent      map[string]uint64 // each flow's latest change
}

// nextEvents returns the events that bring the client up to date.
func (e *eventStream) nextEvents() (text []byte) {
	changes, first := e.scheduler.Changes(), e.sent == nil
	if changes == e.changes && !first {
		return nil
	}
	add := func(kind, key string, value any) {
		data, _ := encode(map[string]any{"Kind": kind, key: value}) // plain data
		text = fmt.Appendf(text, "data: %s\n\n", data)
	}
	sent := map[string]uint64{}
	var all []scheduler.Status
	for _, f := range e.scheduler.Loaded() {
		sent[f.ID] = f.Changed()
		if first {
			all = append(all, f.Status())
		} else if sent[f.ID] != e.sent[f.ID] {
			add("Flow", "Flow", f.Status())
		}
	}
	for id := range e.sent {
		if _, present := sent[id]; !present {
			add("Removed", "Id", id)
		}
	}
	e.changes, e.sent = changes, sent
	if first {
		add("Flows", "Flows", all)
	}
	return text
}
