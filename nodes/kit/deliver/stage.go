package deliver

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/google/uuid"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/formats"
	jsonformat "github.com/flowrun/flowrun/formats/json"
	"github.com/flowrun/flowrun/nodes/kit/rows"
	"github.com/flowrun/flowrun/pins"
)

// stage writes the deliveries of one batch to a staged file: their bodies, and then their list as JSON.
type stage struct {
	call       *engine.Call
	step       *send
	maxRows    int
	newEncoder func(io.Writer) formats.Encoder

	file    *os.File
	buffer  *bufio.Writer
	size    int64
	parts   []part
	encoder formats.Encoder // of the last part, while that takes more rows
	picked  rows.Picked
}

// part describes one delivery in the staged file.
type part struct {
	Start, End int64
	Rows       int
	Names      expr.Names
}

func newStage(c *engine.Call, node Deliverer) (*stage, error) {
	file, path, err := c.Ledger().Scratch()
	if err != nil {
		return nil, err
	}
	s := &stage{call: c, file: file, buffer: bufio.NewWriter(file), maxRows: math.MaxInt, newEncoder: jsonformat.NewLinesEncoder,
		step: &send{Node: c.Node(), Receiver: c.Node(), Key: uuid.New(), File: batch.Path(path)}}
	if format, ok := node.(RowFormat); ok {
		s.maxRows, s.newEncoder = cmp.Or(format.RowsPerDelivery(), math.MaxInt), format.NewEncoder
	}
	if named, ok := node.(fmt.Stringer); ok {
		s.step.Receiver = c.Redact(named.String())
	}
	return s, nil
}

func (s *stage) Write(p []byte) (int, error) {
	s.size += int64(len(p))
	s.parts[len(s.parts)-1].End = s.size
	return s.buffer.Write(p)
}

func (s *stage) add(value pins.Value) error {
	switch value := value.(type) {
	case *pins.Records:
		return s.addRows(value)
	case pins.File:
		if err := s.beginPart(); err != nil {
			return err
		}
		return value.Stream().Open.CopyTo(s.call, s)
	}
	return fmt.Errorf("a %s cannot be delivered; wire the node to a pin that gives streams or rows", value.TypeName())
}

func (s *stage) addRows(block *pins.Records) error {
	for row := 0; row < block.Len(); {
		if last := len(s.parts) - 1; s.encoder == nil || s.parts[last].Rows == s.maxRows || s.parts[last].Names != s.call.Names() {
			if err := s.beginPart(); err != nil {
				return err
			}
			s.encoder = s.newEncoder(s)
		}
		s.picked.Reset(block)
		for p := &s.parts[len(s.parts)-1]; row < block.Len() && p.Rows < s.maxRows; row++ {
			s.picked.Add(row)
			p.Rows++
		}
		if err := s.encoder.Write(s.picked.Records()); err != nil {
			return err
		}
	}
	return nil
}

func (s *stage) beginPart() error {
	err := s.endPart()
	s.parts = append(s.parts, part{Start: s.size, End: s.size, Names: s.call.Names()})
	return err
}

func (s *stage) endPart() (err error) {
	if s.encoder != nil {
		err, s.encoder = s.encoder.Finish(), nil
	}
	return err
}

func (s *stage) Finish() error {
	if err := s.endPart(); err != nil {
		return err
	}
	c, step := s.call, s.step
	if len(s.parts) == 0 || c.Trial() {
		for _, p := range s.parts {
			c.Plan("deliver %d bytes of %s to %s", p.End-p.Start, p.Names.File, step.Receiver)
		}
		s.Abort()
		return nil
	}
	step.Name, step.ListAt = c.Redact(s.parts[0].Names.File), s.size
	if err := errors.Join(json.NewEncoder(s.buffer).Encode(s.parts), s.buffer.Flush(), s.file.Close()); err != nil {
		return err
	}
	ledger := c.Ledger()
	ledger.Undo(s.Abort)
	if file := c.File(); ledger.InUnit() && file != nil && file.Open != nil {
		sendWithUnit(s, file)
		return nil
	}
	s.journal()
	ledger.Add(batch.Source, &cleanUp{File: step.File})
	return nil
}

// journal adds the step to the current commit.
func (s *stage) journal() {
	ledger := s.call.Ledger()
	ledger.Sync(ledger.Data, string(s.step.File), s.size)
	ledger.Add(batch.Publish, s.step)
}

// Abort removes the staged file, unless a step in the journal may still need it.
func (s *stage) Abort() {
	s.file.Close()
	if s.step.Progress == "" || s.step.ended {
		os.Remove(s.file.Name()) // if that fails, the next run does it
	}
}
