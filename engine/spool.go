package engine

import (
	"context"
	"io"
	"os"

	"github.com/flowrun/flowrun/pins"
)

// spoolMemory is how much a spool holds before it moves to a staged file.
const spoolMemory = 1 << 20

// spool keeps copies of values beyond the calls that delivered them. It copies the content of
// files too, so that one that cannot be read fails now, in its own unit.
type spool struct {
	run    *run
	values []spooled
	memory []byte
	file   *os.File
	size   int64
	block  []byte // one encoded block of records, on its way in or out
}

type spooled struct {
	value      pins.Value // nil for records
	inHand     inHand
	start, end int64
}

func (s *spool) add(value pins.Value) (err error) {
	item := spooled{value: value, inHand: s.run.inHand, start: s.size}
	switch v := value.(type) {
	case *pins.Records:
		if s.block, err = v.AppendBinary(s.block[:0]); err == nil {
			_, err = s.Write(s.block)
		}
		item.value = nil
	case *pins.FileStream:
		kept := *v
		kept.Open, err = s.keep(v.Open)
		item.value = &kept
	case *pins.FileInfo:
		kept := *v
		kept.Open, err = s.keep(v.Open)
		item.value = &kept
	}
	item.end = s.size
	s.values = append(s.values, item)
	return err
}

func (s *spool) keep(open pins.Opener) (pins.Opener, error) {
	content, err := open(s.run.ctx)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	start := s.size
	size, err := io.Copy(s, content)
	return func(context.Context) (io.ReadCloser, error) { return section{io.NewSectionReader(s, start, size)}, nil }, err
}

type section struct{ *io.SectionReader }

func (section) Close() error { return nil }

// replay delivers the values again, each with the file and names that it came with.
func (s *spool) replay(deliver func(pins.Value) error) error {
	outer := s.run.inHand
	defer func() { s.run.inHand = outer }()
	records := &pins.Records{}
	for _, item := range s.values {
		if item.value == nil {
			encoded := s.block[:item.end-item.start] // it has held each of them
			if _, err := s.ReadAt(encoded, item.start); err != nil {
				return err
			}
			if err := records.UnmarshalBinary(encoded); err != nil {
				return err
			}
			item.value = records
		}
		s.run.inHand = item.inHand
		if err := deliver(item.value); err != nil {
			return err
		}
	}
	return nil
}

func (s *spool) Write(p []byte) (int, error) {
	if s.file == nil && len(s.memory)+len(p) > spoolMemory {
		var err error
		if s.file, _, err = s.run.ledger.Scratch(); err != nil {
			return 0, err
		}
		if _, err = s.file.Write(s.memory); err != nil {
			return 0, err
		}
		s.memory = nil
	}
	s.size += int64(len(p))
	if s.file != nil {
		return s.file.Write(p)
	}
	s.memory = append(s.memory, p...)
	return len(p), nil
}

func (s *spool) ReadAt(p []byte, offset int64) (int, error) {
	if s.file != nil {
		return s.file.ReadAt(p, offset)
	}
	return copy(p, s.memory[offset:]), nil // callers stay within what was written
}

func (s *spool) close() {
	if s.file != nil {
		s.file.Close()
		os.Remove(s.file.Name())
	}
	*s = spool{}
}
