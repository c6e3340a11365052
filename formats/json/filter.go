package json

import (
	stdjson "encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/theory/jsonpath/spec"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/pins"
)

// filter is a step of a path that tests each member by itself.
type filter struct {
	*spec.FilterSelector
	keys []string // all that it reads of an object; nil if it may read anything

	condition condition
	member    *place // what condition reads
}

// keyOfCurrent matches @.name, as the library spells it.
var keyOfCurrent = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`@\[("(?:[^"\\]|\\.)*")\]`) })

func newFilter(selector *spec.FilterSelector) filter {
	text, keys := selector.String(), []string{}
	for _, match := range keyOfCurrent().FindAllStringSubmatch(text, -1) {
		if key, err := strconv.Unquote(match[1]); err == nil {
			keys = append(keys, key)
		}
	}
	if len(keys) != strings.Count(text, "@") {
		keys = nil
	}
	member := &place{}
	return filter{selector, keys, member.anyOf(selector.LogicalOr), member}
}

// test checks the member at i, and reports whether it passes.
func (f filter) test(s *scanner, i int) (passes bool, end int) {
	if f.condition != nil {
		end = s.gather(i, 0, f.member)
		return s.err == nil && f.condition(), end
	}
	value, end := s.tree(i, 0, f.keys)
	return s.err == nil && f.Eval(value, nil), end
}

// tree checks and returns the value at i as the library takes it. Of an object, it has only the given keys,
// unless they are nil.
func (s *scanner) tree(i, depth int, keys []string) (tree any, end int) {
	open := s.at(i)
	if open != '{' && open != '[' || depth >= formats.MaxDepth {
		return s.leaf(i, depth)
	}
	var object map[string]any
	array := []any{}
	if open == '{' {
		object = map[string]any{}
	}
	for first := true; ; first = false {
		next, key, more := s.member(i, open, first)
		if !more && object != nil {
			return object, next
		} else if !more {
			return array, next
		}
		var member any
		switch name := unescaped(key); {
		case object == nil:
			member, i = s.tree(next, depth+1, nil)
			array = append(array, member)
		case keys == nil || slices.ContainsFunc(keys, func(wanted string) bool { return wanted == string(name) }):
			object[string(name)], i = s.tree(next, depth+1, nil)
		default:
			i = s.skip(next, depth+1)
		}
	}
}

func (s *scanner) leaf(i, depth int) (any, int) {
	end, t := s.value(i, depth)
	switch {
	case s.err != nil || t == pins.Null:
		return nil, end
	case t == pins.Text:
		return string(unescaped(s.text[i+1 : end-1])), end
	case t == pins.Boolean:
		return s.text[i] == 't', end
	}
	return stdjson.Number(s.text[i:end]), end
}
