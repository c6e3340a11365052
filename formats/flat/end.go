package flat

import (
	"bytes"
	"errors"
	"slices"

	"github.com/flowrun/flowrun/formats"
)

// End refuses what only the whole file shows to be misread.
func (p *parser) End(unterminated bool) (*formats.Header, error) {
	footer := int(p.format.Footer)
	switch {
	case p.filled == 0:
		p.first.Table = nil // an empty file lacks no footer
	case p.format.RecordLength == 0 && (p.filled == 1 || p.unskipped == 1) && p.hasSeveralRecords(unterminated):
		return nil, errors.New("the file is one line that is as long as several rows; set RecordLength to the length of a row, or of the line if it is one row")
	case slices.ContainsFunc(p.layouts, func(l *layout) bool { return l.unit.paddedByBytes(l.reach) }):
		return nil, errPaddedByBytes
	case unterminated && p.short && footer <= 0:
		return nil, errors.New("the file ends in a line that is shorter than all others, so it was cut off; ask for it again, " +
			"or end the line if it is whole, or set Footer to 1 if it is no data")
	case footer > 0 && p.endsIgnored && p.layout != nil && p.layout.rows > footer:
		return nil, errors.New("a layout passes over this line, so Footer would take rows of data; remove Footer, or that layout")
	}
	return p.first, nil
}

// hasSeveralRecords judges the file's only line. Without a line end, its length is sign enough.
// With one, it could be a row of which the columns take only the start, so it must also repeat itself.
func (p *parser) hasSeveralRecords(unterminated bool) bool {
	reach := 0
	for _, l := range p.layouts {
		reach = max(reach, l.reach)
	}
	p.ruler.measure(bytes.TrimRight(p.firstLine, " "))
	if reach == 0 || p.ruler.units() <= reach {
		return false
	}
	filled := p.ruler.units()
	p.ruler.measure(p.firstLine)
	length := p.ruler.units()
	if unterminated && (filled >= 2*reach || length%reach == 0) {
		return true
	}
	for size := reach; 2*size <= length && size < filled; size++ {
		if length%size == 0 && p.repeatsEvery(size, length) {
			return true
		}
	}
	return false
}

// repeatsEvery reports whether the first records of this size each start with a known prefix or,
// in a file without prefixes, have their digits in the columns where the last has them.
func (p *parser) repeatsEvery(size, length int) bool {
	line := p.firstLine
	for start := size; start < min(length, 10*size); start += size {
		l := p.layoutOf(line[max(p.ruler.offset(start), 0):])
		if l == nil {
			return false
		}
		if len(l.prefix) > 0 {
			continue
		}
		otherStart := length - size
		if start == otherStart {
			otherStart -= size
		}
		for _, at := range l.places {
			for _, position := range [...]int{at.start, at.end - 1} {
				if kindAt(line, p.ruler.offset(start+position))|kindAt(line, p.ruler.offset(otherStart+position)) == digit|other {
					return false
				}
			}
		}
	}
	return true
}
