package xml

import (
	"errors"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/formats/internal/xmlscan"
)

// path is a RecordPath. It has no names until it is given or guessed.
type path struct {
	names  []string // local ones
	rooted bool
}

func parsePath(text string) (path, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return path{}, nil
	}
	p := path{rooted: text[0] == '/' && !strings.HasPrefix(text, "//")}
	for name := range strings.SplitSeq(strings.Trim(text, "/"), "/") {
		if name == "" || strings.ContainsAny(name, "[]@()<>$= ") || name[0] == '.' {
			return path{}, errors.New("give only the names of elements, separated by /, as in orders/order; a Filter node can pick among the records")
		}
		p.names = append(p.names, string(xmlscan.Local([]byte(name))))
	}
	return p, nil
}

func (p path) String() string {
	if p.rooted {
		return "/" + strings.Join(p.names, "/")
	}
	return strings.Join(p.names, "/")
}

func fits(step, name string) bool {
	return step == name || step == "*" || strings.EqualFold(step, name[strings.IndexByte(name, ':')+1:])
}

// matches reports whether an element, inside the open ones, is a record.
func (p path) matches(open []string, name []byte) bool {
	return fits(p.names[len(p.names)-1], string(name)) && p.couldLieIn(open)
}

// couldLieIn reports whether the innermost of the open elements is one that holds records.
func (p path) couldLieIn(open []string) bool {
	outer := len(open) - (len(p.names) - 1)
	return outer >= 0 && (outer == 0 || !p.rooted) && slices.EqualFunc(p.names[:len(p.names)-1], open[outer:], fits)
}

// leadsThrough reports whether a rooted path starts with the open elements.
func (p path) leadsThrough(open []string) bool {
	return len(open) < len(p.names) && slices.EqualFunc(p.names[:len(open)], open, fits)
}

// outline is what the elements seen so far show of where a file's records are.
type outline struct {
	list        []string // the outermost element that follows one of its own name
	first       []string // the root, and its first child
	siblings    bool     // the root has a second child
	emptyParent bool     // an element that could hold the records is empty
}

// enter takes in the innermost of the open elements, given the name of its sibling before it.
func (o *outline) enter(open []string, previous string) {
	if len(open) <= 2 && len(open) > len(o.first) {
		o.first = slices.Clone(open)
	} else if len(open) == 2 {
		o.siblings = true
	}
	if previous == open[len(open)-1] && (o.list == nil || len(open) < len(o.list)) {
		o.list = slices.Clone(open)
	}
}

func (o *outline) suggestion() path {
	names := o.list
	switch {
	case names != nil:
	case o.siblings:
		names = o.first[:1]
	case len(o.first) == 1:
		names = []string{o.first[0], "*"}
	default:
		names = o.first
	}
	p := path{rooted: true}
	for _, name := range names {
		p.names = append(p.names, string(xmlscan.Local([]byte(name))))
	}
	return p
}

// guessPath returns the likeliest path for a text, which may stop anywhere.
func guessPath(head []byte) path {
	var o outline
	var open []string
	previous := ""
	for s := (xmlscan.Scanner{Text: head}); s.Next() == nil; {
		if s.Kind == xmlscan.StartTag || s.Kind == xmlscan.EmptyTag {
			open = append(open, string(s.Body.In(head)))
			o.enter(open, previous)
			previous = ""
		}
		if (s.Kind == xmlscan.EndTag || s.Kind == xmlscan.EmptyTag) && len(open) > 0 {
			previous, open = open[len(open)-1], open[:len(open)-1]
		}
	}
	return o.suggestion()
}

// SuggestPath returns the likeliest RecordPath for the start of a file, or "" if it has no element.
func SuggestPath(head []byte) string {
	return strings.TrimSuffix(guessPath(head).String(), "/")
}
