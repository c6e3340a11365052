// Package writerecords is the WriteRecords node.
package writerecords

import (
	"io"
	"strings"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/encode"
	"github.com/flowrun/flowrun/nodes/kit/output"
	"github.com/flowrun/flowrun/nodes/kit/placement"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Consumer("WriteRecords", "Writes records to files as CSV, fixed-width text, XML, JSON, JSON Lines, an Excel workbook or Parquet. A source with no rows still gives its file. "+
	"In CSV, later rows are matched to the first header by name, and text that a spreadsheet would run as a formula gets an apostrophe in front. "+
	"A workbook has a sheet for each schema, within Excel's limits of 1,048,576 rows, 16,384 columns and 32,767 characters in a cell. Its text is never a formula, "+
	"and what Excel would change stays text: numbers of more than 15 digits, dates before March 1900, times with an offset or finer than a millisecond. "+
	"In Parquet a column has the type that all its values share, or else is text, and keeps it in all files of one Path; times are in microseconds. "+
	"Both take columns that only later rows have, and so keep the rows in a temporary file until the batch ends.",
	(*node).begin).WithSteps(output.Steps()...)

type node struct {
	output.Destination
	encode.Settings
}

// Check applies the rules between the settings.
func (n *node) Check(c *engine.Checker) {
	n.Destination.Check(c)
	n.CheckFor(c, "Path", n.Path)
}

func (n *node) begin(c *engine.Call) (engine.Sink[*pins.Records], error) { return n.newSink(c), nil }

func (n *node) newSink(c *engine.Call) *sink {
	return &sink{node: n, call: c, files: encode.NewFiles[output.Target](c, &n.Settings)}
}

// Vet implements engine.Vetter.
func (n *node) Vet(c *engine.Call, begun engine.Sink[*pins.Records]) func(*pins.Records) error {
	s, ok := begun.(*sink)
	if !ok {
		s = n.newSink(c)
	}
	return s.files.Vet(s.locate)
}

// Rehearse implements engine.Rehearser.
func (n *node) Rehearse(c *engine.Call, block *pins.Records) error {
	files := encode.NewFiles[string](c, &n.Settings)
	defer files.Discard()
	return files.Vet(func() (encode.Place[string], error) { return encode.Place[string]{Name: n.Path.Expand(c.Names())}, nil })(block)
}

// sink is the files of one batch.
type sink struct {
	node    *node
	call    *engine.Call
	files   *encode.Files[output.Target]
	outputs []file // in the order in which they began
}

type file struct {
	*output.File
	target output.Target
}

func (s *sink) locate() (encode.Place[output.Target], error) {
	target, err := s.node.Target(s.call)
	at := encode.Place[output.Target]{Key: target, Name: target.Path, Series: s.node.Path.String()}
	if s.node.IfExists == placement.Replace && !strings.Contains(at.Series, "%") {
		at.Series = "" // there is only ever one file
	}
	return at, err
}

func (s *sink) Add(block *pins.Records) error {
	at, err := s.locate()
	if err != nil {
		return err
	}
	return s.files.Write(at, block, func() io.Writer {
		staged := output.Create(s.call, at.Key)
		s.outputs = append(s.outputs, file{staged, at.Key})
		return staged
	})
}

func (s *sink) Finish() error {
	defer s.files.Discard()
	for _, f := range s.outputs {
		if err := s.files.Finish(f.target); err != nil {
			return err
		}
		if err := f.Stage(); err != nil {
			return err
		}
	}
	return nil
}

func (s *sink) Abort() {
	s.files.Discard()
	for _, f := range s.outputs {
		f.Discard()
	}
}
