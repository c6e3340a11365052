// Package writerecords is the WriteRecords node.
package writerecords

import (
	"io"
	"path"
	"strings"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/parquet"
	"github.com/flowrun/flowrun/nodes/kit/output"
	"github.com/flowrun/flowrun/nodes/kit/placement"
	"github.com/flowrun/flowrun/nodes/kit/scratch"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

// Type declares the node.
var Type = engine.Consumer("WriteRecords", "Writes records to files as CSV, JSON, JSON Lines, an Excel workbook or Parquet. A source with no rows still gives its file. "+
	"In CSV, later rows are matched to the first header by name, and text that a spreadsheet would run as a formula gets an apostrophe in front. "+
	"A workbook has a sheet for each schema, within Excel's limits of 1,048,576 rows, 16,384 columns and 32,767 characters in a cell. Its text is never a formula, "+
	"and what Excel would change stays text: numbers of more than 15 digits, dates before March 1900, times with an offset or finer than a millisecond. "+
	"In Parquet a column has the type that all its values share, or else is text, and keeps it in all files of one Path; times are in microseconds. "+
	"Both take columns that only later rows have, and so keep the rows in a temporary file until the batch ends.",
	(*node).begin).WithSteps(output.Steps()...)

type node struct {
	output.Destination

	Format Format `doc:"How to write the records. By default, as the ending of Path says: .csv, .json, .jsonl or .ndjson, .xlsx or .parquet."`

	EscapeFormulas bool `default:"true" doc:"For CSV: put an apostrophe before text that a spreadsheet would run as a formula. A phone number or a signed amount is left alone. Turn it off only for files that nobody opens in a spreadsheet."`
	DecimalScale   int  `default:"18" min:"0" max:"38" doc:"For Parquet: how many of a decimal column's 38 digits follow the point. A number that does not fit fails its file."`
}

func (n *node) encoderOptions(c *engine.Call) encoderOptions {
	options := encoderOptions{escapeFormulas: n.EscapeFormulas, parquet: parquet.Options{DecimalScale: n.DecimalScale}}
	isOneFile := n.IfExists == placement.Replace && !strings.Contains(n.Path.String(), "%")
	if !isOneFile {
		options.parquet.Types = storedTypes{c.Ledger(), n.Path.String()}
	}
	return options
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
	return &sink{node: n, call: c, rows: scratch.NewBuffer(c), byTarget: map[output.Target]formats.Encoder{}}, nil
}

// sink is the files of one batch.
type sink struct {
	node     *node
	call     *engine.Call
	rows     *spill.Buffer
	byTarget map[output.Target]formats.Encoder
	files    []file // in the order in which they began
}

type file struct {
	*output.File
	encoder formats.Encoder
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
		s.byTarget[target] = format.encoder(staged, s.rows, s.node.encoderOptions(s.call))
		s.files = append(s.files, file{staged, s.byTarget[target]})
	}
	return s.byTarget[target].Write(block)
}

// Vet implements engine.Vetter.
func (n *node) Vet(c *engine.Call, begun engine.Sink[*pins.Records]) func(*pins.Records) error {
	dryRuns := map[output.Target]func(*pins.Records) error{}
	return func(block *pins.Records) error {
		target, err := n.Target(c)
		if err != nil {
			return err
		}
		if dryRuns[target] == nil {
			format, err := n.format(target.Path)
			if err != nil {
				return err
			}
			encoder := format.encoder(io.Discard, nil, n.encoderOptions(c))
			if s, ok := begun.(*sink); ok && s.byTarget[target] != nil {
				encoder = s.byTarget[target]
			}
			dryRuns[target] = encoder.DryRun()
		}
		return dryRuns[target](block)
	}
}

func (s *sink) Finish() error {
	defer s.rows.Discard()
	for _, f := range s.files {
		if err := f.encoder.Finish(); err != nil {
			return err
		}
		if err := f.Stage(); err != nil {
			return err
		}
	}
	return nil
}

func (s *sink) Abort() {
	s.rows.Discard()
	for _, f := range s.files {
		f.Discard()
	}
}
