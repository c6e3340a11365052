package excel

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
)

const (
	pageStrings     = 16
	stringsInMemory = 24 << 20 // bytes
	maxStrings      = 64 << 20
	cachedPages     = 1024
	maxCachedPage   = 8 << 10 // bytes
)

// sharedStrings is a workbook's table of strings, in pages of which each string has its length in
// front. The first pages are in memory, and the rest in a file.
type sharedStrings struct {
	count  int
	page   []byte // the one being filled
	pages  [][]byte
	held   int
	create func() (*os.File, error)
	file   *os.File
	writer *bufio.Writer
	ends   []int64 // 0, and where each page in the file ends
}

func (s *sharedStrings) add(text []byte) error {
	if s.count++; s.count > maxStrings {
		return refusal("it has more than 67 million different strings; split it")
	}
	s.page = append(binary.AppendUvarint(s.page, uint64(len(text))), text...)
	if s.count%pageStrings != 0 {
		return nil
	}
	return s.endPage()
}

func (s *sharedStrings) endPage() (err error) {
	page := s.page
	s.page = s.page[:0]
	if s.held += len(page) + 48; s.held <= stringsInMemory { // a slice has a cost of its own
		s.pages = append(s.pages, slices.Clone(page))
		return nil
	}
	if s.file == nil {
		file, err := s.create()
		if err != nil {
			return diskError{err}
		}
		s.file, s.writer, s.ends = file, bufio.NewWriterSize(file, 256<<10), []int64{0}
	}
	s.ends = append(s.ends, s.ends[len(s.ends)-1]+int64(len(page)))
	if _, err := s.writer.Write(page); err != nil {
		return diskError{err}
	}
	return nil
}

// finish makes the table ready for lookups.
func (s *sharedStrings) finish() error {
	if err := s.endPage(); err != nil || s.file == nil {
		return err
	}
	if err := s.writer.Flush(); err != nil {
		return diskError{err}
	}
	return nil
}

func (s *sharedStrings) close() error {
	if s.file == nil {
		return nil
	}
	return discard(s.file)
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
		if n, err := l.file.ReadAt(slot.data, l.ends[page]); n < size {
			return nil, errors.New("reading the strings back: " + err.Error()) // not wrapped: io.EOF would end the sheet
		}
		slot.number = page + 1
	}
	return slot.data, nil
}

func discard(file *os.File) error {
	defer os.Remove(file.Name())
	return file.Close()
}
