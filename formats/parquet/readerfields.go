package parquet

import (
	"errors"
	"fmt"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/encode"
	"github.com/flowrun/flowrun/pins"
)

// field is a node of the file's schema. It puts nested values together again from their leaves'
// definition and repetition levels.
type field struct {
	name                   string
	repeated               bool
	definition, repetition int // the levels at which it is present, and at which it repeats
	columns                []*column

	scalar   scalar   // of a leaf
	children []*field // of a group
	wrapper  bool     // it stands for its only child, as the groups of a list do
	isEntry  bool     // it is the key and the value of a map
	text     []byte
}

func (r *reader) newField(c *parquet.Column) (_ *field, err error) {
	if c.Depth() > maxNesting || len(r.columns) == maxReadColumns {
		return nil, refusal("it has more than 10,000 columns or 100 levels, which is the limit; ask for fewer")
	}
	f := &field{name: strings.ToValidUTF8(c.Name(), "\ufffd"), repeated: c.Repeated(), definition: c.MaxDefinitionLevel(), repetition: c.MaxRepetitionLevel()}
	if c.Leaf() {
		f.columns = []*column{{}}
		r.columns = append(r.columns, f.columns[0])
		f.scalar, err = scalarOf(c)
		return f, err
	}
	for _, child := range c.Columns() {
		inner, err := r.newField(child)
		if err != nil {
			return nil, err
		}
		f.children, f.columns = append(f.children, inner), append(f.columns, inner.columns...)
	}
	if len(f.children) == 0 {
		return nil, fmt.Errorf("the group %q is empty", f.name)
	}
	only := f.children[0]
	switch logicalTypeOf(c).(type) {
	case *format.ListType:
		f.wrapper = len(f.children) == 1 && only.repeated
		// Under these names, old writers make the repeated group the element itself.
		only.wrapper = only.wrapper || f.wrapper && len(only.children) == 1 && only.name != "array" && only.name != f.name+"_tuple"
	case *format.MapType:
		f.wrapper = len(f.children) == 1 && only.repeated
		only.isEntry = f.wrapper && len(only.children) == 2
	case *format.VariantType:
		return nil, refusal(fmt.Sprintf("the column %q is a variant, which cannot be read; ask for it as JSON", f.name))
	}
	return f, nil
}

func (f *field) cellType() pins.Type {
	if f.repeated || f.children != nil {
		return pins.JSON
	}
	return f.scalar.kind
}

// appendCell appends the field's value in the next row.
func (f *field) appendCell(out []byte) (_ []byte, _ pins.Type, err error) {
	if !f.repeated && f.children == nil {
		return f.appendScalar(out)
	}
	start := len(out)
	out, err = f.appendJSON(out)
	if err != nil || string(out[start:]) == "null" {
		return out[:min(start, len(out))], pins.Null, err
	}
	return out, pins.JSON, nil
}

func (f *field) appendScalar(out []byte) ([]byte, pins.Type, error) {
	value, err := f.columns[0].take()
	if err != nil || value.IsNull() {
		return out, pins.Null, err
	}
	return f.scalar.append(out, value)
}

func (f *field) appendJSON(out []byte) ([]byte, error) {
	first, err := f.columns[0].peek()
	switch {
	case err != nil:
		return out, err
	case first.DefinitionLevel() < f.definition:
		return f.appendAbsent(out)
	case !f.repeated:
		return f.appendPresent(out)
	}
	brackets := f.brackets()
	for before := brackets[0]; ; before = ',' {
		if out, err = f.appendPresent(append(out, before)); err != nil {
			return out, err
		}
		if len(out) > formats.MaxRecordBytes+blockBytes {
			return out, errLongRow
		}
		next, err := f.columns[0].peek()
		if errors.Is(err, errNoValue) || err == nil && next.RepetitionLevel() < f.repetition {
			return append(out, brackets[1]), nil
		} else if err != nil {
			return out, err
		}
	}
}

func (f *field) brackets() string {
	if f.isEntry {
		return "{}"
	}
	return "[]"
}

// appendAbsent takes the placeholder that each leaf has for a null or an empty list.
func (f *field) appendAbsent(out []byte) ([]byte, error) {
	for _, c := range f.columns {
		if _, err := c.take(); err != nil {
			return out, err
		}
	}
	if f.repeated {
		return append(out, f.brackets()...), nil
	}
	return append(out, "null"...), nil
}

func (f *field) appendPresent(out []byte) (_ []byte, err error) {
	switch {
	case f.children == nil:
		var t pins.Type
		if f.text, t, err = f.appendScalar(f.text[:0]); err != nil {
			return out, err
		}
		return encode.AppendJSON(out, f.text, pins.Span(t, 0, len(f.text))), nil
	case f.wrapper:
		return f.children[0].appendJSON(out)
	case f.isEntry:
		if f.text, err = f.children[0].appendJSON(f.text[:0]); err != nil {
			return out, err
		}
		if f.text[0] == '"' {
			out = append(out, f.text...)
		} else {
			out = encode.AppendJSONString(out, f.text)
		}
		return f.children[1].appendJSON(append(out, ':'))
	}
	before := byte('{')
	for _, child := range f.children {
		out = append(encode.AppendJSONString(append(out, before), []byte(child.name)), ':')
		if out, err = child.appendJSON(out); err != nil {
			return out, err
		}
		before = ','
	}
	return append(out, '}'), nil
}
