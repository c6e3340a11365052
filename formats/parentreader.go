package formats

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

// parentValues is what a parentFinder has found in a file.
type parentValues struct {
	fields []ParentField
	kinds  []string // for each field, the kind of parent that has it
	depths map[int]bool
	buffer *spill.Buffer
}

// parentReader is the [Ancestors] of a reading that gives rows. It knows each parent by its number,
// which is the same in every reading.
type parentReader struct {
	*parentValues
	err error

	isParent []bool // for each open element
	open     []openParent
	parents  int
	cursors  map[int]*entryCursor // by depth
	copied   []copiedValue        // for each field
}

type openParent struct {
	kind          string
	number, depth int
}

// copiedValue is a value that the current block has already, so that its rows share the text.
type copiedValue struct {
	parent int
	cell   pins.Cell
}

func (v *parentValues) newReader() *parentReader {
	return &parentReader{parentValues: v, cursors: map[int]*entryCursor{}, copied: make([]copiedValue, len(v.fields))}
}

func (r *parentReader) Enter(_ []byte, kind string) {
	if kind != "" {
		r.parents++
		r.open = append(r.open, openParent{kind, r.parents, len(r.isParent)})
	}
	r.isParent = append(r.isParent, kind != "")
}

func (r *parentReader) Leave() {
	last := len(r.isParent) - 1
	if r.isParent[last] {
		r.open = r.open[:len(r.open)-1]
	}
	r.isParent = r.isParent[:last]
}

func (*parentReader) Wants([]byte) bool          { return false }
func (*parentReader) Wanted() bool               { return false }
func (*parentReader) SetValue(pins.Type, []byte) {}
func (*parentReader) Refuse(string)              {}
func (r *parentReader) columns() []ParentField   { return r.fields }

func (r *parentReader) endBlock() error {
	clear(r.copied)
	return r.err
}

func (r *parentReader) fill(b *Block, row []pins.Cell) error {
	for i, field := range r.fields {
		parent, ok := r.parentFor(i)
		if !ok {
			continue
		}
		if r.copied[i].parent != parent.number {
			value := r.value(parent, i)
			if value.valueType == refused {
				return fmt.Errorf("%s, which ParentFields asks for, %s", field.Path, value.text)
			}
			r.copied[i] = copiedValue{parent: parent.number}
			if value.valueType != pins.Null {
				b.Data = append(b.Data, value.text...)
				r.copied[i].cell = pins.Span(value.valueType, len(b.Data)-len(value.text), len(b.Data))
			}
		}
		row[i] = r.copied[i].cell
	}
	return nil
}

func (r *parentReader) parentFor(field int) (openParent, bool) {
	distance := r.fields[field].Distance
	for i, parent := range slices.Backward(r.open) {
		if distance == len(r.open)-i || distance == 0 && parent.kind == r.kinds[field] {
			return parent, r.depths[parent.depth]
		}
	}
	return openParent{}, false
}

func (r *parentReader) value(parent openParent, field int) parentValue {
	cursor := r.cursors[parent.depth]
	if cursor == nil {
		cursor = &entryCursor{in: bufio.NewReader(r.buffer.Section(0)), values: make([]parentValue, len(r.fields))}
		r.cursors[parent.depth] = cursor
	}
	r.err = cmp.Or(r.err, cursor.seek(parent))
	if cursor.number != parent.number {
		return parentValue{}
	}
	return cursor.values[field]
}

// entryCursor reads the entries of one depth. An entry is written when its parent ends, so only those
// of one depth are in the order in which the parents begin.
type entryCursor struct {
	in     *bufio.Reader
	number int // of the entry that values has
	values []parentValue
}

// seek reads on to the parent's entry or, if it has none, to the next at its depth.
func (c *entryCursor) seek(parent openParent) error {
	for c.number < parent.number {
		depth, err := binary.ReadUvarint(c.in)
		if errors.Is(err, io.EOF) {
			return nil
		}
		number, numberErr := binary.ReadUvarint(c.in)
		if err := cmp.Or(err, numberErr, c.readValues()); err != nil {
			return err
		}
		c.number = 0
		if int(depth) == parent.depth {
			c.number = int(number)
		}
	}
	return nil
}

func (c *entryCursor) readValues() error {
	for i := range c.values {
		value := &c.values[i]
		t, err := c.in.ReadByte()
		size, sizeErr := binary.ReadUvarint(c.in)
		if err := cmp.Or(err, sizeErr); err != nil {
			return err
		}
		value.valueType, value.text = pins.Type(t), slices.Grow(value.text[:0], int(size))[:size]
		if _, err := io.ReadFull(c.in, value.text); err != nil {
			return err
		}
	}
	return nil
}
