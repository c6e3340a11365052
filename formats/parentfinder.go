package formats

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

// parentFinder is the [Ancestors] of the reading that finds the values. It tries each field's path
// from every possible parent. When a parent of records ends, its values go to the buffer as one entry.
type parentFinder struct {
	fields []ParentField
	fits   func(step string, name []byte) bool
	buffer *spill.Buffer
	err    error

	open       []openElement
	parents    int // how many possible ones have begun
	hasRecords bool
	kinds      map[string]*parentKind
	depths     map[int]bool // of the parents that have an entry
	entry      []byte
}

type openElement struct {
	kind     string
	number   int // among the possible parents, from 1
	distance int // to the nearest record in it, in parents between them; or noRecord

	paths  []partialPath // those that go on among its children
	ending []partialPath // those that end here
	value  parentValue
	found  []parentValue // if it is a parent: for each field, once any has a value
}

const noRecord = math.MaxInt32

// partialPath is a field's path from an open parent, as far as it has been followed.
type partialPath struct {
	field, parent int
	step          int // the next one
	met           int // the children so far that have its name
}

// parentValue is a field's value in one parent.
type parentValue struct {
	valueType pins.Type // or refused
	text      []byte
	found     bool
}

// refused is the type of a value that fails the file if a record needs it. Its text is the reason.
const refused = pins.JSON + 1

// parentKind is what a file shows of the parents that play one part.
type parentKind struct {
	order    int    // in which the kinds first came
	has      []bool // for each field
	distance int    // to the nearest record
	exact    []bool // for each field: one of them stands at its Distance from a record
}

func newParentFinder(fields []ParentField, fits func(string, []byte) bool, buffer *spill.Buffer) *parentFinder {
	return &parentFinder{fields: fields, fits: fits, buffer: buffer, kinds: map[string]*parentKind{}, depths: map[int]bool{}}
}

func (f *parentFinder) columns() []ParentField { return f.fields }

func (f *parentFinder) current() *openElement { return &f.open[len(f.open)-1] }

func (f *parentFinder) Enter(name []byte, kind string) {
	depth := len(f.open)
	f.open = slices.Grow(f.open, 1)[:depth+1]
	e := f.current()
	*e = openElement{kind: kind, distance: noRecord, paths: e.paths[:0], ending: e.ending[:0], found: e.found[:0]}
	if depth > 0 {
		f.follow(&f.open[depth-1], e, name)
	}
	if kind == "" {
		return
	}
	f.parents++
	e.number = f.parents
	for i, field := range f.fields {
		if !field.Rooted {
			e.paths = append(e.paths, partialPath{field: i, parent: depth})
		} else if depth == 0 && f.fits(field.Steps[0].Name, name) {
			e.paths = append(e.paths, partialPath{field: i, parent: depth, step: 1})
		}
	}
}

// follow takes the paths of an element one step on, into a child.
func (f *parentFinder) follow(outer, child *openElement, name []byte) {
	for i := range outer.paths {
		path := &outer.paths[i]
		steps := f.fields[path.field].Steps
		if !f.fits(steps[path.step].Name, name) {
			continue
		}
		path.met++
		next := partialPath{field: path.field, parent: path.parent, step: path.step + 1}
		switch {
		case cmp.Or(steps[path.step].Position, path.met) != path.met:
		case next.step == len(steps):
			child.ending = append(child.ending, next)
		default:
			child.paths = append(child.paths, next)
		}
	}
}

func (f *parentFinder) Wants(name []byte) bool {
	return len(f.open) > 0 && slices.ContainsFunc(f.current().paths, func(path partialPath) bool {
		steps := f.fields[path.field].Steps
		step := steps[path.step]
		return path.step == len(steps)-1 && f.fits(step.Name, name) && (step.Position == 0 || step.Position == path.met+1)
	})
}

func (f *parentFinder) Wanted() bool { return len(f.open) > 0 && len(f.current().ending) > 0 }

func (f *parentFinder) SetValue(t pins.Type, text []byte) {
	if f.Wanted() && f.current().value.valueType != refused {
		f.current().value = parentValue{valueType: t, text: slices.Clone(text)}
	}
}

func (f *parentFinder) Refuse(reason string) { f.SetValue(refused, []byte(reason)) }

func (f *parentFinder) Leave() {
	e := f.current()
	for _, path := range e.ending {
		parent := &f.open[path.parent]
		if len(parent.found) == 0 {
			parent.found = append(parent.found, make([]parentValue, len(f.fields))...)
		}
		value := e.value
		if parent.found[path.field].found {
			value = parentValue{valueType: refused, text: []byte("occurs more than once in its parent; pick one, as in Bal[1]/Amt or @id in XML, or correct the file")}
		}
		value.found = true
		parent.found[path.field] = value
	}
	if e.kind != "" && e.distance != noRecord {
		e.distance++
	}
	if e.kind != "" && (e.distance != noRecord || len(e.found) > 0) {
		f.noteParent(e)
	}
	f.open = f.open[:len(f.open)-1]
	if len(f.open) > 0 {
		f.current().distance = min(f.current().distance, e.distance)
	}
}

// noteParent takes in a parent that has ended with records or values.
func (f *parentFinder) noteParent(e *openElement) {
	kind := f.kinds[e.kind]
	if kind == nil {
		if len(f.kinds) == maxKeys {
			f.err = cmp.Or(f.err, badFile("the records' parents have more than %d different names, which is the limit for ParentFields", maxKeys))
			return
		}
		kind = &parentKind{order: len(f.kinds), has: make([]bool, len(f.fields)), exact: make([]bool, len(f.fields)), distance: noRecord}
		f.kinds[e.kind] = kind
	}
	kind.distance = min(kind.distance, e.distance)
	for i, field := range f.fields {
		kind.has[i] = kind.has[i] || len(e.found) > 0 && e.found[i].found
		kind.exact[i] = kind.exact[i] || e.distance == field.Distance
	}
	if e.distance == noRecord || len(e.found) == 0 || f.err != nil {
		return
	}
	depth := len(f.open) - 1
	f.depths[depth] = true
	f.entry = binary.AppendUvarint(binary.AppendUvarint(f.entry[:0], uint64(depth)), uint64(e.number))
	for _, value := range e.found {
		f.entry = append(binary.AppendUvarint(append(f.entry, byte(value.valueType)), uint64(len(value.text))), value.text...)
	}
	_, f.err = f.buffer.Write(f.entry)
}

func (f *parentFinder) fill(*Block, []pins.Cell) error {
	f.hasRecords = true
	if len(f.open) > 0 {
		f.current().distance = 0
	}
	return nil
}

func (f *parentFinder) endBlock() error { return f.err }

// result settles which kind of parent each field comes from. Doing that once for the file keeps a
// parent that lacks a value from taking one of the same name further out.
func (f *parentFinder) result(file string) (*parentValues, error) {
	values := &parentValues{fields: f.fields, buffer: f.buffer, depths: f.depths, kinds: make([]string, len(f.fields))}
	for i, field := range f.fields {
		best := &parentKind{distance: noRecord}
		for name, kind := range f.kinds {
			isNearer := cmp.Or(cmp.Compare(kind.distance, best.distance), cmp.Compare(kind.order, best.order)) < 0
			if kind.has[i] && (field.Distance == 0 || kind.exact[i]) && isNearer {
				values.kinds[i], best = name, kind
			}
		}
		if values.kinds[i] == "" && f.hasRecords && !field.Optional {
			return nil, pins.BadFile(fmt.Errorf("%s has no %s around its records, which ParentFields asks for; correct the path, or write %[2]s? if a file may lack it",
				file, field.Path))
		}
	}
	return values, nil
}
