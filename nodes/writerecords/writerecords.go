// Package writerecords is the WriteRecords node.
package writerecords

import (
	"path"
	"strings"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/output"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Consumer("WriteRecords", "Writes records to files as CSV, JSON or JSON Lines. A source with no rows still gives its file. "+
	"In CSV, later rows are matched to the first header by name, and text that a spreadsheet would run as a formula gets an apostrophe in front.",
	(*node).begin).WithSteps(output.Steps()...)

type node struct {
	output.Destination

	Format Format `doc:"How to write the records. By default, as the ending of Path says: .csv, .json, or .jsonl and .ndjson."`
}

// Check applies the rules between the settings.
func (n *node) Check(c *engine.Checker) {
	n.Destination.Check(c)
	text := n.Path.String()
	endsInToken := strings.HasSuffix(text, "%") && !strings.HasSuffix(text, "%BASENAME%") || strings.Contains(path.Ext(text), "%")
	if _, err := n.format(text); err != nil && text != "" && !endsInToken && !strings.HasSuffix(text, "/") {
		c.Errorf("Path", "%v", err)
	}
}

func (n *node) format(name string) (Format, error) {
	if n.Format != 0 {
		return n.Format, nil
	}
	return formatOf(name)
}

func (n *node) begin(c *engine.Call) (engine.Sink[*pins.Records], error) {
	return &sink{node: n, call: c, byTarget: map[output.Target]encoder{}}, nil
}

// sink is the files of one batch.
type sink struct {
	node     *node
	call     *engine.Call
	byTarget map[output.Target]encoder
	files    []file // in the order in which they began
}

type file struct {
	*output.File
	encoder
}

func (s *sink) Add(block *pins.Records) error {
	target, err := s.node.Target(s.call)
	if err != nil {
		return err
	}
	if s.byTarget[target] == nil {
		format, err := s.node.format(target.Path)
		if err != nil {
			return err
		}
		staged := output.Create(s.call, target)
		s.byTarget[target] = format.encoder(staged)
		s.files = append(s.files, file{staged, s.byTarget[target]})
	}
	return s.byTarget[target].write(block)
}

// Vet implements engine.Vetter.
func (s *sink) Vet(block *pins.Records) error {
	target, err := s.node.Target(s.call)
	if err != nil || s.byTarget[target] == nil {
		return err
	}
	return s.byTarget[target].vet(block)
}

func (s *sink) Finish() error {
	for _, f := range s.files {
		if err := f.finish(); err != nil {
			return err
		}
		if err := f.Stage(); err != nil {
			return err
		}
	}
	return nil
}

func (s *sink) Abort() {
	for _, f := range s.files {
		f.Discard()
	}
}
