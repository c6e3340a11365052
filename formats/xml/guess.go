package xml

import (
	"slices"
	"strings"

	"github.com/flowrun/flowrun/formats/internal/xmlscan"
)

// outline is what the elements seen so far show of where a file's records are.
type outline struct {
	list   []string // the outermost element that follows one of its own name
	nested []string // the root's first child that has children or nothing but attributes
	levels []level  // by depth
}

// level sums up the elements at one depth.
type level struct {
	first    string
	count    int
	distinct bool // they have different names
	filled   bool // one has text or attributes
}

// enter takes in the innermost of the open elements, given the name of its sibling before it.
func (o *outline) enter(s *xmlscan.Scanner, open []string, previous string) {
	depth, name := len(open), open[len(open)-1]
	if depth > len(o.levels) {
		o.levels = append(o.levels, level{first: name})
	}
	hasAttributes := slices.ContainsFunc(s.Attributes, func(a xmlscan.Attribute) bool { return !declaresNamespace(a.Name.In(s.Text)) })
	l := &o.levels[depth-1]
	l.count, l.distinct, l.filled = l.count+1, l.distinct || l.first != name, l.filled || hasAttributes
	if o.nested == nil && (depth == 3 || depth == 2 && hasAttributes && s.Kind == xmlscan.EmptyTag) {
		o.nested = slices.Clone(open[:2])
	}
	if previous == name && (o.list == nil || depth < len(o.list)) {
		o.list = slices.Clone(open)
	}
}

// records returns the first element below the root that is more than a wrapper. Whether it
// repeats makes no difference, so a file of one record gives the path that a file of many does.
func (o *outline) records() []string {
	var names []string
	for depth, l := range o.levels {
		switch {
		case l.distinct && depth == 1 && o.list != nil:
			return o.list // which the reader refuses, as it would lose the root's other children
		case l.distinct && depth == 1 && o.nested != nil:
			return o.nested // likewise
		case l.distinct && depth > 0:
			return names
		}
		names = append(names, l.first)
		if depth > 0 && (l.count > 1 || l.filled) {
			return names
		}
	}
	if names == nil {
		return nil
	}
	return append(names, "*") // an empty list
}

// suggestion returns the path that a person most likely wants: the outermost list, unless that
// lies in the only <order> of <orders>.
func (o *outline) suggestion() path {
	names := o.records()
	last := len(names) - 1
	isItem := last > 0 && strings.Contains(strings.ToLower(names[last-1]), strings.ToLower(localName(names[last])))
	if o.list != nil && !isItem {
		names = o.list
	}
	return rootedPath(names)
}

// outlineOf outlines a text, which may stop anywhere.
func outlineOf(head []byte) *outline {
	var o outline
	var open []string
	previous := ""
	for s := (xmlscan.Scanner{Text: head}); s.Next() == nil; {
		switch s.Kind {
		case xmlscan.StartTag, xmlscan.EmptyTag:
			open = append(open, string(s.Body.In(head)))
			o.enter(&s, open, previous)
			previous = ""
		case xmlscan.CharData, xmlscan.CDATA:
			if len(open) > 0 && s.SkipSpace(s.Body.Start) < s.Body.End {
				o.levels[len(open)-1].filled = true
			}
		}
		if (s.Kind == xmlscan.EndTag || s.Kind == xmlscan.EmptyTag) && len(open) > 0 {
			previous, open = open[len(open)-1], open[:len(open)-1]
		}
	}
	return &o
}

// SuggestPath returns the likeliest RecordPath for the start of a file, or "" if it has no element.
func SuggestPath(head []byte) string {
	return strings.TrimSuffix(outlineOf(head).suggestion().String(), "/")
}
