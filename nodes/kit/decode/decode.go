// Package decode makes a node of a file format. A decoder node embeds [Decoder], which brings the
// outlets and the settings of every decoder, and hands [Decoder.Read] its [Format].
package decode

import (
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/nodes/kit/scratch"
	"github.com/flowrun/flowrun/pins"
)

// These types are what a format of your own is written with. Package [formats] documents each.
//
//nolint:revive // one comment serves the group
type (
	Format     = formats.Format
	Opener     = formats.Opener
	Reader     = formats.Reader
	LineFormat = formats.LineFormat
	Block      = formats.Block
	Header     = formats.Header
	Row        = formats.Row
	Settings   = formats.Settings
	Column     = formats.Column
)

// What such a format opens a file with, and reports damage with.
var (
	OpenText  = formats.OpenText
	OpenLines = formats.OpenLines
	Fault     = formats.Fault
)

// Outlets are the outlets of every decoder.
type Outlets struct {
	Output   engine.Output[*pins.Records] `doc:"The rows, in blocks. A file with no rows gives one empty block."`
	Rejected engine.Output[*pins.Records] `doc:"The rows that did not fit, with the columns file, line, text and reason. If nothing is wired here, such a row fails the file."`
}

// Decoder is the outlets and the settings that a decoder node embeds.
type Decoder struct {
	Outlets
	Settings
}

// Check applies the rules between the settings.
func (d *Decoder) Check(c *engine.Checker) { formats.CheckColumns(c, "Columns", d.Columns) }

// Read decodes a file in a format, and emits its rows.
func (d *Decoder) Read(c *engine.Call, file *pins.FileStream, format Format) error {
	open, release, err := Load(c, file, format)
	if err != nil {
		return err
	}
	defer release()
	return d.Run(c, file, open)
}

// Load prepares a file to be read in a format. Call release when its readers are done.
func Load(c *engine.Call, file *pins.FileStream, format Format) (open Opener, release func(), err error) {
	return formats.Load(c, format, file, scratch.Files(c))
}

// Run is [Decoder.Read] with the readers that open gives.
func (d *Decoder) Run(c *engine.Call, file *pins.FileStream, open Opener) error {
	job := formats.Job{Node: c.Node(), File: file.Name, Open: open, Now: c.Now(), Log: c.Log(), Output: d.Output.Emit}
	if d.Rejected.Wired() {
		job.Rejected = d.Rejected.Emit
	}
	return d.Decode(c, job)
}
