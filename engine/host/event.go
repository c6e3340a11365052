package host

import "github.com/flowrun/flowrun/state"

// EventKind says what an Event tells.
type EventKind string

// The kinds of event.
const (
	RunStarted   EventKind = "RunStarted"
	RunWaits     EventKind = "RunWaits" // the run's WaitingFiles have changed
	RunEnded     EventKind = "RunEnded"
	NodeProgress EventKind = "NodeProgress" // may come for every file
	NodeStatus   EventKind = "NodeStatus"   // ends the node's progress
	NodePlan     EventKind = "NodePlan"     // what a dry run would do
)

// Event is news of a running flow, with its secrets redacted.
type Event struct {
	Kind     EventKind
	Flow     string
	Node     string     `json:",omitempty"`
	Text     string     `json:",omitempty"`
	Progress Progress   `json:",omitzero"`
	Run      *state.Run `json:",omitempty"` // with RunStarted, RunWaits and RunEnded
}

// Progress is how far a source has come. Skipped duplicates count as done.
type Progress struct {
	Done, Total       int
	Bytes, TotalBytes int64
}
