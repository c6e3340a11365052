package json

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/spec"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

// NodeFormat is [Format] with the setting that needs a reading of its own, and so works only through Load.
type NodeFormat struct {
	Format

	ParentFields map[string]string `doc:"Each column to add to the records, with the path to its value in an object around them, such as no or customer.name. The value may stand before or after the records. ../id starts one object further out and $.id at the root. A file that never has the value fails, unless the path ends in ?."`
}

// Check applies the rules between the settings.
func (f NodeFormat) Check(c formats.Checker) {
	f.Format.Check(c)
	if _, err := f.parentFields(); err != nil && c.Known("JsonPath") {
		c.Errorf("ParentFields", "%v", err)
	}
}

// Load implements [formats.Loader].
func (f NodeFormat) Load(ctx context.Context, file *pins.FileStream, temp spill.Files) (formats.Opener, func(), error) {
	fields, err := f.parentFields()
	if err != nil {
		return nil, nil, fmt.Errorf("ParentFields: %w", err)
	}
	fits := func(step string, name []byte) bool { return step == string(name) }
	return formats.ParentLoader{Fields: fields, Fits: fits, Open: f.open}.Load(ctx, file, temp)
}

func (f NodeFormat) parentFields() ([]formats.ParentField, error) {
	if len(f.ParentFields) == 0 {
		return nil, nil
	}
	switch path, err := parsePath(f.Path); {
	case err != nil: // JsonPath has its own check
	case path.isRoot():
		return nil, errors.New("the records have no parent; lead to them with a JsonPath such as $.orders[*].lines[*]")
	case path.rest != nil:
		return nil, errors.New("it needs a JsonPath of only names, indexes from 0, * and filters on @, such as $.orders[*].lines[*]")
	}
	return formats.ParseParentFields(f.ParentFields, parseSteps)
}

// elementName is what the elements of an array are called in a path. No key is this, since it is not UTF-8.
const elementName = "\xff"

func parseSteps(text string) (steps []formats.PathStep, rooted bool, err error) {
	errPath := fmt.Errorf("%q is no path to one value; write names and indexes, as in no, customer.name, tags[0] or ['a.b']", text)
	rooted = strings.HasPrefix(text, "$.") || strings.HasPrefix(text, "$[")
	switch {
	case rooted:
		steps = []formats.PathStep{{}}
	case strings.HasPrefix(text, "["):
		text = "$" + text
	case strings.HasPrefix(text, "@."):
		text = "$" + text[1:]
	case text != "" && text != "*" && !strings.ContainsAny(text, ".["): // a key as it is, with any dash or space
		return []formats.PathStep{{Name: text}}, false, nil
	default:
		text = "$." + text
	}
	parsed, err := jsonpath.Parse(text)
	if err != nil {
		return nil, false, errPath
	}
	for _, segment := range parsed.Query().Segments() {
		name, isName := segment.Selectors()[0].(spec.Name)
		index, isIndex := segment.Selectors()[0].(spec.Index)
		switch {
		case segment.IsDescendant() || len(segment.Selectors()) > 1:
			return nil, false, errPath
		case isName:
			steps = append(steps, formats.PathStep{Name: string(name)})
		case isIndex && index >= 0:
			steps = append(steps, formats.PathStep{Name: elementName, Position: int(index) + 1})
		default:
			return nil, false, errPath
		}
	}
	return steps, rooted, nil
}

// trackedMember is takeMember for a reader with Ancestors. It tells them of the member only once that
// has succeeded, since a step that runs out of text is taken again.
func (r *reader) trackedMember(b *formats.Block, i int, in container, key []byte) int {
	r.name = append(r.name[:0], elementName...)
	if in.bracket == '{' {
		r.name = unescape(r.name[:0], key)
	}
	var value pins.Cell
	if r.Ancestors.Wants(r.name) {
		line, end := r.line, 0
		value, end = r.cell(b, i)
		if r.err != nil {
			return end
		}
		r.line = line
	}
	depth := len(r.open)
	i = r.takeMember(b, i, in, key)
	if r.err != nil {
		return i
	}
	r.Ancestors.Enter(r.name, r.kindAt(depth))
	r.Ancestors.SetValue(value.Type(), value.In(b.Data))
	if len(r.open) == depth {
		r.Ancestors.Leave()
	}
	return i
}

// kindAt tells the Ancestors whether the container at a depth, if there is one, is an object on the way to the records.
func (r *reader) kindAt(depth int) string {
	if depth == len(r.open) || r.open[depth].bracket != '{' || r.open[depth].step == offPath {
		return ""
	}
	return strconv.Itoa(depth)
}
