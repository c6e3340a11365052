package engine

import (
	"os"

	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

// spool keeps copies of values beyond the calls that delivered them. It copies the content of
// files too, so that one that cannot be read fails now, in its own unit.
type spool struct {
	run    *run
	values []spooled
	buffer *spill.Buffer
}

type spooled struct {
	value  pins.Value // nil for records
	origin origin
	block  spill.Block
}

func newSpool(r *run) spool {
	return spool{run: r, buffer: spill.NewBuffer(r.ctx, func() (*os.File, error) {
		file, _, err := r.ledger.Scratch()
		return file, err
	})}
}

func (s *spool) add(value pins.Value) (err error) {
	item := spooled{value: value, origin: s.run.origin}
	switch v := value.(type) {
	case *pins.Records:
		item.value = nil
		item.block, err = s.buffer.WriteBlock(v)
	case *pins.FileStream:
		kept := *v
		kept.Open, err = s.keep(v.Open)
		item.value = &kept
	case *pins.FileInfo:
		kept := *v
		kept.Open, err = s.keep(v.Open)
		item.value = &kept
	}
	s.values = append(s.values, item)
	return err
}

func (s *spool) keep(open pins.Opener) (pins.Opener, error) {
	start := s.buffer.Size()
	err := open.CopyTo(s.run.ctx, s.buffer)
	return s.buffer.Section(start).Open, err
}

// replay delivers the values again, each with the file and names that it came with.
func (s *spool) replay(deliver func(pins.Value) error) error {
	outer := s.run.origin
	defer func() { s.run.origin = outer }()
	records := &pins.Records{}
	for _, item := range s.values {
		if item.value == nil {
			if err := s.buffer.ReadBlock(item.block, records); err != nil {
				return err
			}
			item.value = records
		}
		s.run.origin = item.origin
		if err := deliver(item.value); err != nil {
			return err
		}
	}
	return nil
}

func (s *spool) close() {
	if s.buffer != nil {
		s.buffer.Discard()
	}
	*s = spool{}
}
