package decode

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/pins"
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
func (d *Decoder) Check(c *engine.Checker) { CheckColumns(c, "Columns", d.Columns) }

// CheckColumns applies the rules for a list of columns in a setting.
func CheckColumns(c *engine.Checker, setting string, columns []Column) {
	for _, problem := range (&Settings{Columns: columns}).columnProblems() {
		c.Errorf(setting, "%v", problem)
	}
}

// Run decodes a file with the readers that open gives, and emits its rows.
func (d *Decoder) Run(c *engine.Call, file *pins.FileStream, open Opener) error {
	job := Job{Node: c.Node(), File: file.Name, Open: open, Log: c.Log(), Output: d.Output.Emit}
	if d.Rejected.Wired() {
		job.Rejected = d.Rejected.Emit
	}
	return d.Decode(c, job)
}

// Format is a way to read files, with its settings.
type Format interface {
	// Open starts a reader at the beginning of a file.
	Open(ctx context.Context, file *pins.FileStream) (Reader, error)
}

// Read is [Decoder.Run] with the readers of a format.
func (d *Decoder) Read(c *engine.Call, file *pins.FileStream, format Format) error {
	return d.Run(c, file, func(ctx context.Context) (Reader, error) { return format.Open(ctx, file) })
}

// SkipRows is a setting that is a number of lines, or Auto.
type SkipRows int

// SkipAuto leaves it to the decoder to find the header.
const SkipAuto SkipRows = -1

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *SkipRows) UnmarshalText(text []byte) error {
	value := strings.TrimSpace(string(text))
	if strings.EqualFold(value, "Auto") {
		*s = SkipAuto
		return nil
	}
	lines, err := strconv.Atoi(value)
	if err != nil || lines < 0 {
		return errors.New("give Auto, or the number of lines above the header")
	}
	*s = SkipRows(lines)
	return nil
}
