// Package json reads JSON and JSON Lines as records, and writes them. Its scanner is its own, so that cells point
// into the text as it was read.
package json

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/pins"
)

// Format is the settings that say where a file's records are.
type Format struct {
	IsArray bool   `doc:"Refuse a file that is not one array."`
	Path    string `name:"JsonPath" main:"true" doc:"Which values are the records, as an RFC 9535 path such as $.data.items[*]. A path that ends at an array means its elements. Names, indexes, * and a filter stream; a part of the file that is searched with .., a slice, a list or a filter that mentions $ may have up to 16 MiB."`
}

// Check applies the rules between the settings.
func (f Format) Check(c formats.Checker) {
	if _, err := parsePath(f.Path); err != nil {
		c.Errorf("JsonPath", "%v", err)
	}
}

// Open starts a reader at the beginning of a file.
func (f Format) Open(ctx context.Context, file *pins.FileStream) (formats.Reader, error) {
	return f.open(ctx, file, nil)
}

func (f Format) open(ctx context.Context, file *pins.FileStream, ancestors formats.Ancestors) (formats.Reader, error) {
	path, err := parsePath(f.Path)
	if err != nil {
		return nil, fmt.Errorf("JsonPath: %w", err)
	}
	window, err := formats.OpenWindow(ctx, file, nil)
	if err != nil {
		return nil, err
	}
	r := &reader{Format: f, Window: window, file: file.Name, path: path, scanner: scanner{line: 1}}
	r.Ancestors = ancestors
	if window.IsUTF8() && path.isRoot() {
		r.parts = &formats.Parts{File: file, Boundary: "\n{", Format: linesPart{}}
	}
	return r, nil
}

// linesPart reads a stretch of a file that is known to be JSON Lines.
type linesPart struct{}

func (linesPart) Open(ctx context.Context, part *pins.FileStream) (formats.Reader, error) {
	window, err := formats.OpenWindow(ctx, part, nil)
	if err != nil {
		return nil, err
	}
	return &reader{Window: window, path: &path{expandsArray: true}, documents: 1, lines: true, onlyScans: true}, nil
}

// reader implements formats.Reader. It enters the arrays and objects around the records a token at a
// time, so only a record has to fit in memory.
type reader struct {
	Format
	*formats.Window
	formats.Keyed
	scanner
	file  string
	path  *path
	parts *formats.Parts // if the file turns out to be JSON Lines

	onlyScans bool // the rows only show columns and types, so nested values may keep their spaces

	open      []container
	documents int  // values at the top so far
	lines     bool // the file is JSON Lines
	reached   int  // the most steps of the path that have matched

	documentLine    int // where the current value at the top starts
	documentReached int // as reached, in that value

	keyTexts     []keyText // by the column before them
	lastSeenIn   []int     // for each column, the last record that had it
	recordNumber int
	key          []byte
	name         []byte // of the current member, for the Ancestors
	repeated     []byte // a key that the record has twice
	repeatedAt   int
}

// container is an array or an object that the reader is in.
type container struct {
	bracket byte
	step    int // of the path, which its members must match; or offPath or allRecords
	count   int // its members so far
}

const offPath, allRecords = -1, -2

func (r *reader) Next(b *formats.Block) error {
	err := r.Window.Next(b, func() (int, error) { return r.parse(b) })
	switch {
	case errors.Is(err, formats.ErrTooLong) && r.path.rest != nil:
		return formats.Fault(r.file, r.line, "JsonPath needs a value of more than %d MiB in memory, which is the limit; "+
			"lead to the records by names, indexes and *, as in $.data.items[*]", formats.MaxRecordBytes>>20)
	case errors.Is(err, formats.ErrTooLong):
		return formats.Fault(r.file, r.line, "%w; if it holds the records, set JsonPath to them, as in $.data.items[*]", err)
	case err != nil:
		return err
	}
	if err := r.EndParentFields(); err != nil {
		return err
	}
	r.Finish(b)
	if b.Last {
		return r.checkEnd()
	}
	return nil
}

func (r *reader) checkEnd() error {
	switch {
	case len(r.open) > 0:
		return formats.Fault(r.file, r.line, "%w", errShort)
	case r.documents == 0 && r.IsArray:
		return formats.Fault(r.file, r.line, "the file is empty, but IsArray asks for an array")
	case r.documents > 0 && r.path.missesName(r.reached):
		return pins.BadFile(fmt.Errorf("%s has no %s, which JsonPath %s asks for; correct the path, minding letter case",
			r.file, r.path.steps[r.reached], r.Path))
	case r.lacksName():
		return formats.Fault(r.file, r.documentLine, "%w", r.nameError())
	}
	return nil
}

// lacksName reports whether the last value at the top lacked a name that the path starts with. A
// page of an export that holds an error in place of its records must not pass for an empty one.
func (r *reader) lacksName() bool {
	return r.documents > 0 && r.documentReached < r.path.leadingNames()
}

func (r *reader) nameError() error {
	name := r.path.steps[r.documentReached]
	return fmt.Errorf("this document has no %s, which JsonPath %s asks for; correct the file, or pass over such documents with a path that starts with $..[%s]",
		name, r.Path, name)
}

// parse takes as many whole steps as the block's text allows.
func (r *reader) parse(b *formats.Block) (used int, err error) {
	r.text, r.ended = b.Data, r.Ended
	if r.documents == 0 {
		r.lines = !r.IsArray && IsLines(r.text)
		if r.lines {
			b.Parts = r.parts
		}
	}
	for used < len(r.text) && !r.Full() {
		r.err = nil
		line, next := r.line, 0
		switch {
		case r.text[used] == ' ' || r.text[used] == '\n' || r.text[used] == '\r' || r.text[used] == '\t':
			next = r.space(used)
		case len(r.open) == 0:
			next = r.document(b, used)
		default:
			next = r.inside(b, used)
		}
		switch {
		case r.err == nil:
			used = next
		case errors.Is(r.err, errShort) && !r.ended:
			r.line = line
			return used, nil
		default:
			return 0, formats.Fault(r.file, r.line, "%w", r.err)
		}
	}
	return used, nil
}

// document starts on a value at the top of the file.
func (r *reader) document(b *formats.Block, i int) (next int) {
	line, c := r.line, r.text[i]
	if r.lacksName() {
		r.line = r.documentLine
		return r.fail(r.nameError())
	}
	switch {
	case r.IsArray && (c != '[' || r.documents > 0):
		return r.fail(errors.New("IsArray asks for one array, but another value starts here; turn it off to read objects and JSON Lines"))
	case !r.lines && c != '{' && c != '[':
		return r.unexpected(i, "an array or an object")
	case r.lines && r.path.isRoot() && !r.isPage(i):
		next = r.record(b, i)
		if r.err != nil {
			next = r.rejectLine(b, i, line)
		}
	default:
		next = r.enter(b, i, 0)
		if r.Ancestors != nil && len(r.open) > 0 {
			r.Ancestors.Enter(nil, r.kindAt(0))
		}
	}
	if r.err == nil {
		r.documents++
		r.documentLine, r.documentReached = line, 0
		r.lines = r.lines || c == '{' && r.line == line && len(r.open) == 0
	}
	return next
}

// isPage reports whether a line holds an array of objects, rather than the values of one record.
func (r *reader) isPage(i int) bool {
	if r.text[i] != '[' {
		return false
	}
	rest := bytes.TrimLeft(r.text[i+1:], " \t\r\n")
	return len(rest) > 0 && (rest[0] == '{' || rest[0] == ']')
}

// rejectLine sets a broken line of JSON Lines aside, unless the file is cut off in it.
func (r *reader) rejectLine(b *formats.Block, i, line int) int {
	length := bytes.IndexAny(r.text[i:], "\r\n")
	switch {
	case errors.Is(r.err, formats.ErrTooManyKeys):
		return i
	case errors.Is(r.err, errShort) && (!r.ended || length < 0 || len(bytes.TrimSpace(r.text[i+length:])) == 0):
		return i
	case length < 0 && !r.ended:
		r.err = errShort
		return i
	case length < 0:
		length = len(r.text) - i
	}
	if r.line > line || errors.Is(r.err, errShort) {
		r.err = errors.New("the record does not end on its line; complete it")
	}
	b.Reject(r.NextRow(line, i, i+length), 1, "%v", r.err)
	r.err, r.line = nil, line
	return i + length
}

// inside takes the next member of the innermost container, or its end.
func (r *reader) inside(b *formats.Block, i int) int {
	depth := len(r.open) - 1
	in := r.open[depth]
	if in.count == 0 {
		i-- // as if at the bracket
	}
	i, key, more := r.member(i, in.bracket, in.count == 0)
	switch {
	case r.err != nil:
		return i
	case !more:
		r.open = r.open[:depth]
		if r.Ancestors != nil {
			r.Ancestors.Leave()
		}
		return i
	case r.Ancestors != nil:
		i = r.trackedMember(b, i, in, key)
	default:
		i = r.takeMember(b, i, in, key)
	}
	if r.err == nil {
		r.open[depth].count++
	}
	return i
}

// takeMember reads the member whose value is at i, or enters it.
func (r *reader) takeMember(b *formats.Block, i int, in container, key []byte) int {
	switch in.step {
	case allRecords:
		return r.record(b, i)
	case offPath:
		return r.enter(b, i, offPath)
	}
	return r.follow(b, i, in, key)
}

// enter starts on a value that has matched so many steps of the path.
func (r *reader) enter(b *formats.Block, i, step int) int {
	c := r.at(i)
	r.reached, r.documentReached = max(r.reached, step), max(r.documentReached, step)
	if step == len(r.path.steps) {
		switch {
		case r.path.rest != nil:
			return r.search(b, i)
		case !r.path.expandsArray || c != '[' && c != 'n':
			return r.record(b, i)
		}
		step = allRecords
	}
	switch {
	case c != '{' && c != '[':
		i, _ = r.value(i, 0)
		return i
	case len(r.open) >= formats.MaxDepth:
		return r.fail(errDeep)
	}
	r.open = append(r.open, container{bracket: c, step: step})
	return i + 1
}

func lastByte(line []byte) []byte {
	line = bytes.TrimSpace(line)
	return line[len(line)-1:]
}

// IsLines reports whether a text starts as JSON Lines does.
func IsLines(head []byte) bool {
	s := scanner{text: bytes.TrimSpace(head)}
	end := bytes.IndexAny(s.text, "\r\n")
	if end < 0 {
		return false
	}
	if s.text[0] == '{' && bytes.TrimLeft(s.text[end:], "\r\n")[0] == '{' && !bytes.ContainsAny(lastByte(s.text[:end]), "[{,:") {
		return true // even if the first line is broken
	}
	next, _ := s.value(0, 0)
	return s.err == nil && next <= end && len(bytes.TrimSpace(s.text[next:end])) == 0
}
