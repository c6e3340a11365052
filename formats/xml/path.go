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
	return step == name || step == "*" || strings.EqualFold(step, localName(name))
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

func rootedPath(names []string) path {
	p := path{rooted: true}
	for _, name := range names {
		p.names = append(p.names, localName(name))
	}
	return p
}

func localName(name string) string { return name[strings.IndexByte(name, ':')+1:] }
