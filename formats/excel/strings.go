package excel

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/flowrun/flowrun/spill"
)

const (
	pageStrings     = 16
	stringsInMemory = 24 << 20 // bytes
	maxStrings      = 64 << 20
	cachedPages     = 1024
	maxCachedPage   = 8 << 10 // bytes
)

// sharedStrings is a workbook's table of strings, in pages of which each string has its length in
// front. The first pages are in memory, and the rest in overflow.
type sharedStrings struct {
	count    int
	page     []byte // the one being filled
	pages    [][]byte
	size     int // of all pages
	overflow *spill.Buffer
	ends     []int64 // 0, and where each page in overflow ends
}

func (s *sharedStrings) add(text []byte) error {
	s.count++
	if s.count > maxStrings {
		return refusal("it has more than 67 million different strings; split it")
	}
	s.page = append(binary.AppendUvarint(s.page, uint64(len(text))), text...)
	if s.count%pageStrings != 0 {
		return nil
	}
	return s.endPage()
}

// endPage stores the page that is being filled. Call it after the last string too.
func (s *sharedStrings) endPage() error {
	page := s.page
	s.page = s.page[:0]
	s.size += len(page) + 48 // a slice has a cost of its own
	if s.size <= stringsInMemory {
		s.pages = append(s.pages, slices.Clone(page))
		return nil
	}
	if s.ends == nil {
		s.ends = []int64{0}
	}
	s.ends = append(s.ends, s.overflow.Size()+int64(len(page)))
	if _, err := s.overflow.Write(page); err != nil {
		return diskError{err}
	}
	return nil
}

// lookup is one reader's view of the table, with the pages that it last read from the file.
type lookup struct {
	*sharedStrings
	cache []cachedPage // with one more slot, which large pages share
}

type cachedPage struct {
	number int // from 1
	data   []byte
}

// get returns a string, which is valid until the next call.
func (l *lookup) get(index int) ([]byte, error) {
	if index < 0 || index >= l.count {
		return nil, fmt.Errorf("a cell refers to string %d of %d", index+1, l.count)
	}
	page, err := l.load(index / pageStrings)
	if err != nil {
		return nil, diskError{err}
	}
	for skip := index % pageStrings; ; skip-- {
		size, n := binary.Uvarint(page)
		if skip == 0 {
			return page[n:][:size], nil
		}
		page = page[n+int(size):]
	}
}

func (l *lookup) load(page int) ([]byte, error) {
	if page < len(l.pages) {
		return l.pages[page], nil
	}
	if l.cache == nil {
		l.cache = make([]cachedPage, cachedPages+1)
	}
	page -= len(l.pages)
	slot, size := &l.cache[page%cachedPages], int(l.ends[page+1]-l.ends[page])
	if size > maxCachedPage {
		slot = &l.cache[cachedPages]
	}
	if slot.number != page+1 {
		slot.number, slot.data = 0, slices.Grow(slot.data[:0], size)[:size]
		if n, err := l.overflow.ReadAt(slot.data, l.ends[page]); n < size {
			return nil, errors.New("reading the strings back: " + err.Error()) // not wrapped: io.EOF would end the sheet
		}
		slot.number = page + 1
	}
	return slot.data, nil
}
