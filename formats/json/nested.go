package json

import "github.com/flowrun/flowrun/formats"

// oneLineLevels is how deep oneLineValue goes.
const oneLineLevels = 63

// skip checks the value at i, at a depth of nesting.
func (s *scanner) skip(i, depth int) int {
	if c := s.at(i); (c == '{' || c == '[') && s.err == nil && depth+oneLineLevels < formats.MaxDepth {
		if _, end, ok := s.oneLineValue(nil, i, true); ok {
			return end
		}
	}
	end, _ := s.value(i, depth)
	return end
}

// oneLineValue reads the array or object at i and appends it without spaces, in a single pass. It
// takes only the form that programs write, with at most a space after each comma and colon, and
// oneLineLevels. For anything else, faults included, it reports false and leaves the scanner as it was.
// It appends nothing if the value has no spaces, or if keepSpaces is set.
func (s *scanner) oneLineValue(out []byte, i int, keepSpaces bool) (_ []byte, end int, ok bool) {
	text, start, uncopied := s.text, i, i
	levels := uint64(1) // below this bit, one for each open container: 1 for an object
	for {
		switch c := at(text, i); c {
		case '{', '[':
			if levels>>oneLineLevels != 0 {
				return nil, 0, false
			}
			levels, i = levels<<1|uint64(c>>5&1), i+1
			if at(text, i) != c+2 {
				goto member
			}
		case '"':
			i = plain(text, i+1)
			if at(text, i) == '"' {
				i++
			} else {
				i, _ = s.str(i - 1)
			}
		default:
			if end := wholeNumber(text, i); end > i {
				i = end
			} else {
				i, _ = s.value(i, 0)
			}
		}
		for ; at(text, i) != ','; i++ {
			if at(text, i) != ']'+byte(levels&1)<<5 {
				s.err = nil
				return nil, 0, false
			}
			levels >>= 1
			if levels == 1 && uncopied == start {
				return out, i + 1, true
			} else if levels == 1 {
				return append(out, text[uncopied:i+1]...), i + 1, true
			}
		}
		i++
		if at(text, i) == ' ' {
			if !keepSpaces {
				out, uncopied = append(out, text[uncopied:i]...), i+1
			}
			i++
		}
	member:
		if levels&1 == 0 {
			continue
		}
		if at(text, i) != '"' {
			return nil, 0, false
		}
		i = plain(text, i+1)
		if at(text, i) != '"' || at(text, i+1) != ':' {
			return nil, 0, false
		}
		i += 2
		if at(text, i) == ' ' {
			if !keepSpaces {
				out, uncopied = append(out, text[uncopied:i]...), i+1
			}
			i++
		}
	}
}
