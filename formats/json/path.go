package json

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/spec"

	"github.com/flowrun/flowrun/formats"
)

// path is a JsonPath, cut into the steps that stream and the rest, which needs its value in memory.
type path struct {
	steps        []spec.Selector // names, indexes from 0, wildcards and filters
	rest         *spec.PathQuery
	expandsArray bool // an array that is picked stands for its elements
}

func parsePath(text string) (*path, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return &path{expandsArray: true}, nil
	}
	parsed, err := parseExact(text)
	if err != nil {
		return nil, fmt.Errorf("%w; write a path such as $.data.items[*] or $['order lines']", err)
	}
	segments := parsed.Query().Segments()
	p := &path{expandsArray: true}
	if len(segments) > 0 {
		_, p.expandsArray = segments[len(segments)-1].Selectors()[0].(spec.Name)
	}
	if needsRoot(parsed.String()) {
		p.rest = parsed.Query()
		return p, nil
	}
	for i, segment := range segments {
		if only := segment.Selectors()[0]; !segment.IsDescendant() && len(segment.Selectors()) == 1 {
			switch selector := only.(type) {
			case spec.Name, spec.WildcardSelector:
				p.steps = append(p.steps, only)
				continue
			case spec.Index:
				if selector >= 0 {
					p.steps = append(p.steps, only)
					continue
				}
			case *spec.FilterSelector:
				p.steps = append(p.steps, newFilter(selector))
				continue
			}
		}
		p.rest = spec.Query(true, segments[i:]...)
		break
	}
	return p, nil
}

// needsRoot reports whether a path, as the library spells it, has a second $ outside its strings.
func needsRoot(text string) bool {
	quoted := false
	for i := 1; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case c == '$' && !quoted:
			return true
		}
	}
	return false
}

func (p *path) isRoot() bool { return len(p.steps) == 0 && p.rest == nil }

// follow starts on the next member of a container that is on the path.
func (r *reader) follow(b *formats.Block, i int, in container, key []byte) int {
	matches := true
	switch step := r.path.steps[in.step].(type) {
	case spec.Name, spec.Index:
		matches = selects(step, in.bracket, key, in.count)
	case filter:
		line := r.line
		if passes, end := step.test(&r.scanner, i); !passes {
			return end
		}
		r.line = line
	}
	if !matches {
		return r.enter(b, i, offPath)
	}
	return r.enter(b, i, in.step+1)
}

// selects reports whether a name or an index picks a member, whose key still has its escapes.
func selects(step spec.Selector, bracket byte, key []byte, index int) bool {
	if name, ok := step.(spec.Name); ok {
		return bracket == '{' && string(unescaped(key)) == string(name)
	}
	return bracket == '[' && index == int(step.(spec.Index))
}

// missesName reports whether a file that matched so many steps lacks a name, not just elements.
// Behind a filter that proves nothing, as the records that it passed over may have the name.
func (p *path) missesName(reached int) bool {
	isFilter := func(step spec.Selector) bool { _, ok := step.(filter); return ok }
	if reached == len(p.steps) || slices.ContainsFunc(p.steps[:reached], isFilter) {
		return false
	}
	_, isName := p.steps[reached].(spec.Name)
	return isName
}

// leadingNames returns how many steps at the path's start are names.
func (p *path) leadingNames() (count int) {
	for _, step := range p.steps {
		if _, isName := step.(spec.Name); !isName {
			break
		}
		count++
	}
	return count
}

// picks is a set of places in a value, as a tree.
type picks struct {
	here  bool
	below map[spec.NormalSelector]*picks
}

func (p *picks) add(place spec.NormalizedPath) {
	for _, step := range place {
		if p.below == nil {
			p.below = map[spec.NormalSelector]*picks{}
		}
		if p.below[step] == nil {
			p.below[step] = &picks{}
		}
		p = p.below[step]
	}
	p.here = true
}

// search adds the records that the rest of the path picks in the value at i. The library says only
// where they are: they are read from the text, which keeps their order, keys and digits.
func (r *reader) search(b *formats.Block, i int) int {
	line := r.line
	value, end := r.tree(i, 0, nil)
	if r.err != nil {
		return end
	}
	found := &picks{}
	for _, node := range r.path.rest.SelectLocated(value, value, nil) {
		found.add(node.Path)
	}
	r.line = line
	return r.collect(b, i, found)
}

// The most that one search may add to a block.
const maxFoundCells, maxFoundBytes = 16 << 20, 256 << 20

func (r *reader) collect(b *formats.Block, i int, found *picks) int {
	c, line := r.at(i), r.line
	expand := found != nil && found.here && r.path.expandsArray && (c == '[' || c == 'n')
	if found != nil && found.here && !expand {
		end := r.record(b, i)
		if r.Cells() > maxFoundCells || len(b.Data) > maxFoundBytes {
			return r.fail(errors.New("JsonPath picks more at once than fits in memory; lead to the records by names, indexes and *"))
		}
		if found.below == nil || r.err != nil {
			return end
		}
		r.line = line
	}
	if found == nil || c != '{' && c != '[' {
		i, _ = r.value(i, 0)
		return i
	}
	for n := 0; ; n++ {
		next, key, more := r.member(i, c, n == 0)
		if !more {
			return next
		}
		below := found.below[spec.Index(n)]
		if c == '{' {
			below = found.below[spec.Name(unescape(nil, key))]
		} else if expand && below == nil {
			below = &picks{here: true}
		} else if expand {
			below.here = true
		}
		i = r.collect(b, next, below)
	}
}

// SuggestPath returns a JsonPath to the longest array of objects in the object that a text starts
// with, or "" if it has none. The text may stop anywhere.
func SuggestPath(head []byte) (best string) {
	s, longest := scanner{text: head}, 0
	var visit func(i int, keys []string) int
	visit = func(i int, keys []string) int {
		if s.at(i) != '{' || len(keys) > 8 {
			end, _ := s.value(i, 0)
			if s.at(i) == '[' && s.at(s.space(i+1)) == '{' && len(keys) > 0 && end-i > longest {
				best, longest = "$"+strings.Join(keys, "")+"[*]", end-i
			}
			return end
		}
		for first := true; ; first = false {
			next, key, more := s.member(i, '{', first)
			if !more {
				return next
			}
			step := "." + string(key)
			if _, err := jsonpath.Parse("$" + step); err != nil || strings.ContainsAny(step[1:], ".[* ") {
				step = `["` + string(key) + `"]`
			}
			i = visit(next, append(slices.Clip(keys), step))
		}
	}
	visit(s.space(0), nil)
	return best
}
