package host

import (
	"context"
	"errors"
	"io/fs"

	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/store"
)

// Pin describes an inlet or an outlet.
type Pin struct {
	Name  string
	Kind  pins.Kind
	Types []string // the names of the types of value that it takes or gives
	Doc   string   `json:",omitempty"`

	// Field is the index of an outlet's field in the node's struct.
	Field []int `json:"-"`
	// AfterBatch says that the outlet fires when the node's batch has ended.
	AfterBatch bool `json:"-"`
}

// NodeShape is a node as its settings and wires make it.
type NodeShape struct {
	Pins    []Pin
	Enabled bool
	// Batch is the node to whose batch a consumer is bound; empty for the run.
	Batch string `json:",omitempty"`
	// Implied says what leaving a setting out amounts to, where its declaration cannot.
	Implied map[string]string `json:",omitempty"`
}

// BatchShape is the batch that a node opens.
type BatchShape struct {
	Node    string
	Parent  string   `json:",omitempty"`
	Members []string // Node, and those that work inside it or inside its inner batches
}

// Location is one of a node's locations.
type Location struct {
	store.Location
	// Setting names or holds the location. It is empty for the one that the node embeds.
	Setting string
	// Faults says, by location setting, why that has no value: it is wrong, or depends on a run.
	Faults map[string]string
}

// ConnectionCheck is the outcome of trying one of a node's locations, or of its engine.Prober.
type ConnectionCheck struct {
	Node  string
	URL   string `json:",omitempty"`
	Error string `json:",omitempty"`
	// Note says what is unusual about a location that was reached, or what a probe found.
	Note string `json:",omitempty"`
}

// TryFolder logs in at a store and looks for its folder. The note says what is unusual about a
// destination, whose folder may be missing or unreadable.
func TryFolder(ctx context.Context, at *store.Store, isDestination bool) (note string, err error) {
	_, err = at.List(ctx, "")
	switch {
	case isDestination && errors.Is(err, fs.ErrNotExist):
		return "the folder does not exist yet; the first output creates it", nil
	case isDestination && errors.Is(err, fs.ErrPermission):
		return "the folder cannot be listed, as is usual for a drop folder; only a run shows whether it takes files", nil
	}
	return "", err
}
