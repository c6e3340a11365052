package formats

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

// ParentField is an entry of the setting ParentFields: a column whose values lie around the records.
type ParentField struct {
	Column, Path string // as the flow has them
	Steps        []PathStep
	// Distance says where the steps start: 1 is the record's parent, and 2 the one around that.
	// 0 is the nearest kind of parent that has such a value anywhere in the file.
	Distance int
	Rooted   bool // the first step is the root
	Optional bool // a file may lack the value altogether
}

// PathStep picks among the children of an element.
type PathStep struct {
	Name     string
	Position int // among the children of that name, from 1; 0 means any
}

// ParseParentFields returns the setting's entries, ordered by name. It reads the ./ or ../ at the
// start of a path and the ? at its end, and leaves the rest to parseSteps.
func ParseParentFields(setting map[string]string, parseSteps func(string) (steps []PathStep, rooted bool, err error)) (fields []ParentField, err error) {
	for _, column := range slices.Sorted(maps.Keys(setting)) {
		if strings.TrimSpace(column) == "" {
			return nil, errors.New("a column has no name; give it one")
		}
		field := ParentField{Column: column, Path: strings.TrimSpace(setting[column])}
		var rest string
		rest, field.Optional = strings.CutSuffix(field.Path, "?")
		if strings.HasPrefix(rest, "./") {
			rest, field.Distance = rest[len("./"):], 1
		}
		for strings.HasPrefix(rest, "../") {
			rest, field.Distance = rest[len("../"):], max(field.Distance, 1)+1
		}
		field.Steps, field.Rooted, err = parseSteps(rest)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", column, err)
		}
		fields = append(fields, field)
	}
	return fields, nil
}

// Ancestors follows a reader of nested text through all that lies outside its records.
type Ancestors interface {
	// Enter starts on a child of the current element. Kind is empty for one that cannot be a record's
	// parent, and else the same for all parents that play the same part.
	Enter(name []byte, kind string)
	// Wants reports whether a field takes the value of the next child, if that has this name.
	Wants(name []byte) bool
	// Wanted reports whether a field takes the value of the current element.
	Wanted() bool
	// SetValue gives the current element its value, and Refuse says why it has none that could be taken.
	SetValue(t pins.Type, text []byte)
	Refuse(reason string)
	// Leave ends the current element.
	Leave()

	columns() []ParentField
	// fill notes a record, and sets the cells of its first columns.
	fill(b *Block, row []pins.Cell) error
	// endBlock is told that the next record is in another block. It returns any fault of the buffer.
	endBlock() error
}

// ParentLoader gives the rows of a [Keyed] format their ParentFields. A value may stand after the
// records that need it, so a reading of its own first copies all values to a buffer.
type ParentLoader struct {
	Fields []ParentField
	// Fits reports whether a step's name picks a child.
	Fits func(step string, name []byte) bool
	// Open starts a reader, which has to tell the ancestors where it is, and to put them in its Keyed.
	Open func(context.Context, *pins.FileStream, Ancestors) (Reader, error)
}

// Load implements [Loader].
func (l ParentLoader) Load(ctx context.Context, file *pins.FileStream, temp spill.Files) (open Opener, release func(), err error) {
	if len(l.Fields) == 0 {
		return func(ctx context.Context) (Reader, error) { return l.Open(ctx, file, nil) }, func() {}, nil
	}
	finder := newParentFinder(l.Fields, l.Fits, spill.NewBuffer(ctx, temp))
	var found *parentValues
	skip := func(*Block) error { return nil }
	err = eachBlock(ctx, func(ctx context.Context) (Reader, error) { return l.Open(ctx, file, finder) }, skip, skip)
	if err == nil {
		found, err = finder.result(file.Name)
	}
	if err != nil {
		finder.buffer.Discard()
		return nil, nil, err
	}
	return func(ctx context.Context) (Reader, error) { return l.Open(ctx, file, found.newReader()) }, finder.buffer.Discard, nil
}

// addParentColumns makes the fields the first columns. It waits for the first row, since a file without any has no columns.
func (k *Keyed) addParentColumns() {
	k.columns = map[string]int{}
	for i, field := range k.Ancestors.columns() {
		k.columns[field.Column] = i
		k.keys, k.names, k.lists = append(k.keys, field.Column), append(k.names, field.Column), append(k.lists, false)
	}
}

// AddParentFields completes the current row, if there are Ancestors.
func (k *Keyed) AddParentFields(b *Block) error {
	if k.Ancestors == nil {
		return nil
	}
	row := b.Cells[k.starts[len(k.starts)-1]:]
	for i, field := range k.Ancestors.columns() {
		if row[i] != 0 {
			return fmt.Errorf("the record has a %.80q of its own; give the column another name in ParentFields", field.Column)
		}
	}
	return k.Ancestors.fill(b, row)
}

// EndParentFields is called once for each block, after its last row.
func (k *Keyed) EndParentFields() error {
	if k.Ancestors == nil {
		return nil
	}
	return k.Ancestors.endBlock()
}
