// Package xml reads the repeating element of an XML file as records.
package xml

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/xmlscan"
	"github.com/flowrun/flowrun/pins"
)

// Format is the settings that say where a file's records are.
type Format struct {
	RecordPath string            `main:"true" doc:"The element that repeats: order or orders/order at any depth, /export/orders/order from the root; * is any name. Prefixes and letter case are ignored. Without it, a file must hold one list and nothing else."`
	Lists      []string          `doc:"Elements that are lists even in a file in which they never repeat, written like RecordPath: line or lines/line."`
	Namespaces map[string]string `doc:"For a namespace's URI, the prefix that its names get in place of the file's own. An empty prefix gives bare names. Names in their parent's namespace are always bare."`
}

// Check applies the rules between the settings.
func (f Format) Check(c formats.Checker) {
	if _, err := parsePath(f.RecordPath); err != nil {
		c.Errorf("RecordPath", "%v", err)
	}
	if _, err := f.listPaths(); err != nil {
		c.Errorf("Lists", "%v", err)
	}
}

func (f Format) listPaths() (paths []path, err error) {
	for _, text := range f.Lists {
		p, err := parsePath(text)
		if err != nil || p.names == nil {
			return nil, fmt.Errorf("%q is no path; give the names of elements, separated by /, as in lines/line", text)
		}
		paths = append(paths, p)
	}
	return paths, nil
}

// Open starts a reader at the beginning of a file.
func (f Format) Open(ctx context.Context, file *pins.FileStream) (formats.Reader, error) {
	return f.open(ctx, file, nil)
}

func (f Format) open(ctx context.Context, file *pins.FileStream, ancestors formats.Ancestors) (formats.Reader, error) {
	path, err := parsePath(f.RecordPath)
	if err != nil {
		return nil, fmt.Errorf("RecordPath: %w", err)
	}
	lists, err := f.listPaths()
	if err != nil {
		return nil, fmt.Errorf("Lists: %w", err)
	}
	window, err := formats.OpenWindow(ctx, file, formats.DeclaredEncoding)
	if err != nil {
		return nil, err
	}
	return &reader{Window: window, Keyed: formats.Keyed{Ancestors: ancestors}, file: file.Name, path: path, lists: lists, prefixes: f.Namespaces, line: 1}, nil
}

// reader implements formats.Reader. Only a record has to fit in memory.
type reader struct {
	*formats.Window
	formats.Keyed
	xmlscan.Scanner
	file          string
	line, counted int // the line at this position of the text

	path     path
	guessed  bool     // the path is ours, so nothing may lie beside it
	open     []string // the elements around pos, as written
	roots    int
	matched  bool
	outline  outline // of what the path has not matched
	previous string  // the sibling before pos
	absence  absence

	lists    []path
	prefixes map[string]string // by namespace
	settings *formats.Settings
	bindings []binding
	bound    []int // for each open element, how many bindings were in force outside it
	shapes   *shapes
	nodes    []node
	grouped  [][]group

	// The element outside the records that began last, if ParentFields wants its value.
	parentText  []byte
	parentIsNil bool
}

// UseSettings implements [formats.SettingsUser].
func (r *reader) UseSettings(s *formats.Settings) { r.settings = s }

func (r *reader) Next(b *formats.Block) error {
	if r.Learned == nil {
		r.Learned = new(shapes)
	}
	r.shapes = r.Learned.(*shapes)
	err := r.Window.Next(b, func() (int, error) { return r.parse(b) })
	if errors.Is(err, formats.ErrTooLong) {
		return formats.Fault(r.file, r.line, "%w; if it holds the records, set RecordPath to them", err)
	} else if err != nil {
		return err
	}
	if err := r.EndParentFields(); err != nil {
		return err
	}
	r.Finish(b)
	switch {
	case !b.Last || r.roots == 0:
	case len(r.open) > 0:
		return formats.Fault(r.file, r.line, "%w", xmlscan.ErrShort)
	case !r.matched:
		return r.checkAbsence(b.Header)
	}
	return nil
}

// lineAt returns the line of a position, which never goes back.
func (r *reader) lineAt(pos int) int {
	part := r.Text[r.counted:pos]
	r.line += max(bytes.Count(part, []byte("\n")), bytes.Count(part, []byte("\r")))
	r.counted = pos
	return r.line
}

// parse takes as many whole records, and tokens between them, as the block's text allows.
func (r *reader) parse(b *formats.Block) (used int, err error) {
	r.Scanner = xmlscan.Scanner{Text: b.Data, Final: r.Ended, Attributes: r.Attributes}
	r.counted = 0
	if r.roots == 0 && formats.SyntaxOf(r.Text) == formats.HTML && r.path.names == nil {
		return 0, formats.Fault(r.file, 1, "this is a web page, not a file of records; check where it came from, or set RecordPath")
	}
	for ; used < len(r.Text) && !r.Full(); used = r.Pos {
		err := r.step(b)
		if errors.Is(err, xmlscan.ErrShort) && !r.Final {
			break
		} else if err != nil {
			return 0, formats.Fault(r.file, r.lineAt(r.Pos), "%w", err)
		}
	}
	r.lineAt(used)
	return used, nil
}

func (r *reader) step(b *formats.Block) error {
	start := r.Pos
	if err := r.Scanner.Next(); err != nil {
		return err
	}
	switch body := r.Body.In; r.Kind {
	case xmlscan.StartTag, xmlscan.EmptyTag:
		return r.start(b, start)
	case xmlscan.EndTag:
		if len(r.open) == 0 {
			return fmt.Errorf("</%.80s> closes no element; correct the file", body(r.Text))
		} else if name := r.open[len(r.open)-1]; name != string(body(r.Text)) {
			return r.mismatch([]byte(name))
		}
		r.leave()
	case xmlscan.CharData, xmlscan.CDATA:
		if err := r.addParentText(); err != nil {
			return err
		}
		if r.SkipSpace(r.Body.Start) >= r.Body.End {
			break
		}
		r.previous = "#text"
		if len(r.open) == 0 {
			r.Pos = r.SkipSpace(r.Body.Start)
			return fmt.Errorf("this is not XML: %.20q lies outside any element; use the decoder for the file's format", r.Text[r.Pos:r.Body.End])
		} else if r.guessed {
			return r.wouldLose("text")
		}
	}
	return nil
}

func (r *reader) start(b *formats.Block, start int) error {
	if r.path.names == nil {
		r.path, r.guessed = rootedPath(outlineOf(r.Text[start:]).records()), true
	}
	if name := r.Body.In(r.Text); r.path.matches(r.open, name) {
		r.nodes = r.nodes[:0]
		outerBindings := len(r.bindings)
		if err := r.element(b, nil, 0); err != nil {
			r.bindings = r.bindings[:outerBindings] // the record is read again once there is more text
			return err
		}
		if err := r.addRow(b); err != nil {
			return err
		}
		if r.Ancestors != nil {
			r.Ancestors.Refuse(hasChildren)
		}
		if err := r.AddParentFields(b); err != nil {
			return err
		}
		r.KeepRow(b, r.lineAt(start), start, r.Pos)
		r.matched, r.previous = true, "#record"
		return nil
	}
	if len(r.open) >= formats.MaxDepth {
		return errDeep
	}
	name := string(r.Body.In(r.Text))
	r.open, r.bound = append(r.open, name), append(r.bound, len(r.bindings))
	if err := r.bind(); err != nil {
		return err
	}
	if len(r.open) == 1 {
		r.roots++
	}
	if r.guessed && !r.path.leadsThrough(r.open) {
		return r.wouldLose("<" + name + ">")
	}
	for _, a := range r.Attributes {
		if key := a.Name.In(r.Text); r.guessed && len(r.open) > 1 && !declaresNamespace(key) {
			return r.wouldLose(fmt.Sprintf("the attribute %.80s of <%.80s>", key, name))
		}
	}
	if !r.matched {
		r.outline.enter(&r.Scanner, r.open, r.previous)
		r.noteOutside()
	}
	if r.Ancestors != nil {
		if err := r.enterAncestor(name); err != nil {
			return err
		}
	}
	r.previous = ""
	if r.Kind == xmlscan.EmptyTag {
		r.leave()
	}
	return nil
}

func (r *reader) leave() {
	if r.Ancestors != nil {
		r.leaveAncestor()
	}
	if r.previous == "" && r.path.couldLieIn(r.open) {
		r.absence.emptyParent = true
	}
	last := len(r.open) - 1
	if r.absence.parentDepth > last {
		r.absence.parentDepth = 0
	}
	r.bindings, r.bound = r.bindings[:r.bound[last]], r.bound[:last]
	r.previous, r.open = r.open[last], r.open[:last]
}

func (r *reader) wouldLose(what string) error {
	return fmt.Errorf("%s would be lost if the records were %s; set XmlDecoder's RecordPath to that or to the element that you want",
		what, strings.TrimSuffix(r.path.String(), "/*"))
}
