package excel

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/flowrun/flowrun/pins"
)

func (w *workbook) openXls() error {
	stream, err := workbookStream(w.content)
	if err != nil {
		return err
	}
	recordsAt := func(start, end int64) *records {
		return &records{from: bufio.NewReaderSize(io.NewSectionReader(stream, start, end-start), 32<<10)}
	}
	r := recordsAt(0, stream.size)
	const biff8 = 0x0600
	if r.next() && (r.id != recBOF || r.int(2) != biff8) {
		return errTooOld
	}
	w.stale = true
	var formats []int
	defined, starts := map[int]style{}, map[int64]bool{}
	for r.next() && r.id != recEOF {
		switch r.id {
		case recFilePass:
			return errEncrypted
		case recRecalcID: // only programs that calculate write it
			w.stale = false
		case recDate1904:
			w.from1904 = r.int(2) == 1
		case recFormat:
			id := r.int(2)
			defined[id] = styleOf(string(r.string(2)))
		case recXF:
			r.skip(2)
			formats = append(formats, r.int(2))
		case recSST:
			if err := w.readStringRecord(r); err != nil {
				return err
			}
		case recBoundSheet:
			start, hidden, isWorksheet, name := int64(r.bits(4)), r.int(1)&3 != 0, r.int(1) == 0, string(r.string(1))
			if !isWorksheet {
				break
			}
			if starts[start] || start >= stream.size {
				return fmt.Errorf("the sheet %q has no place of its own", name)
			}
			starts[start] = true
			open := func() *xlsSheet {
				return &xlsSheet{records: recordsAt(start, stream.size), book: w, strings: lookup{sharedStrings: &w.strings}}
			}
			w.sheets = append(w.sheets, sheet{
				name: name, hidden: hidden,
				open:   func() (rowReader, error) { return open(), nil },
				merges: sync.OnceValues(func() ([]area, error) { return open().readMerges() }),
			})
		}
	}
	if r.err != nil {
		return r.err
	}
	w.setStyles(formats, defined)
	return w.strings.endPage()
}

func (w *workbook) readStringRecord(r *records) error {
	r.skip(4)
	for count := r.bits(4); count > 0 && r.err == nil && !r.exhausted(); count-- { // some programs count too many
		if err := w.strings.add(r.string(2)); err != nil {
			return err
		}
	}
	return r.err
}

// xlsSheet reads the rows of a worksheet's records.
type xlsSheet struct {
	*records
	book         *workbook
	strings      lookup
	depth        int  // a chart in the sheet has a first and a last record of its own
	waiting      bool // the current record is a cell of line, and has been read that far
	line         int
	ended        bool
	uncalculated bool   // the sheet asks to be calculated
	merges       []area // so far
}

// readMerges returns the sheet's merged cells, which are listed after its rows.
func (s *xlsSheet) readMerges() ([]area, error) {
	for more := true; more; {
		more = s.nextCell()
	}
	return sortedAreas(s.merges), s.err
}

func (s *xlsSheet) addMerges() {
	const areaBytes = 8
	for s.skip(2); len(s.rest) >= areaBytes; {
		s.merges = append(s.merges, area{top: s.int(2) + 1, bottom: s.int(2) + 1, left: s.int(2), right: s.int(2)})
	}
	if len(s.merges) > maxMerges {
		s.err = errManyMerges
	}
}

func (s *xlsSheet) next(r *row) error {
	if s.ended {
		return io.EOF
	}
	for s.waiting || s.nextCell() {
		s.waiting = r.line != 0 && r.line != s.line
		if s.waiting {
			if s.line < r.line {
				return refusal("its rows are stored out of order" + saveAsXlsx)
			}
			return nil
		}
		r.line = s.line
		if err := s.readCell(r); err != nil {
			return err
		}
	}
	s.ended = true
	return s.err
}

// nextCell moves to the next record that holds a value, and reads its row.
func (s *xlsSheet) nextCell() bool {
	for s.records.next() {
		if s.depth == 0 && s.id != recBOF {
			s.err = errors.New("the sheet does not start where the workbook says")
			break
		}
		switch s.id {
		case recBOF:
			s.depth++
		case recEOF:
			s.depth--
			if s.depth == 0 {
				return false
			}
		case recUncalced:
			s.uncalculated = true
		case recMergeCells:
			s.addMerges()
		case recNumber, recRK, recMulRK, recLabelSST, recLabel, recRString, recBoolErr, recFormula:
			if s.depth == 1 {
				s.line = s.int(2) + 1
				return true
			}
		}
	}
	return false
}

func (s *xlsSheet) readCell(r *row) error {
	column, format := s.int(2), s.book.style(s.int(2))
	if column+len(s.rest)/6 >= maxColumns {
		return errors.New("a cell lies outside the sheet")
	}
	switch s.id {
	case recNumber:
		s.addNumber(r, column, math.Float64frombits(s.bits(8)), format)
	case recRK, recMulRK:
		s.addNumber(r, column, rkNumber(uint32(s.bits(4))), format)
		for column++; s.id == recMulRK && len(s.rest) >= 6; column++ {
			format = s.book.style(s.int(2))
			s.addNumber(r, column, rkNumber(uint32(s.bits(4))), format)
		}
	case recLabelSST:
		text, err := s.strings.get(s.int(4))
		if err != nil {
			return err
		}
		r.add(column, pins.Text, text)
	case recLabel, recRString:
		r.add(column, pins.Text, s.string(2))
	case recBoolErr:
		if value, isError := s.int(1), s.int(1) != 0; isError {
			r.add(column, pins.Text, errorText(value))
		} else {
			r.addBoolean(column, value != 0)
		}
	case recFormula:
		s.readResult(r, column, format)
	}
	return r.check()
}

func (s *xlsSheet) addNumber(r *row, column int, value float64, format style) {
	r.addNumber(column, value, format.kind, s.book.from1904)
	r.pad(column, format.mask)
}

// readResult reads a formula's stored value: a number, or a NaN that stands for something else.
func (s *xlsSheet) readResult(r *row, column int, format style) {
	const text, boolean, failure = 0, 1, 2
	const blank, calculateOnLoad = 0xFFFF<<48 | 3, 1 | 2
	bits := s.bits(8)
	asksToCalculate := s.uncalculated || len(s.rest) > 0 && s.rest[0]&calculateOnLoad != 0
	r.noteResult(s.book.stale && (bits == blank || bits == 0 && asksToCalculate))
	switch form, value := byte(bits), int(byte(bits>>16)); {
	case bits>>48 != 0xFFFF:
		s.addNumber(r, column, math.Float64frombits(bits), format)
	case form == boolean:
		r.addBoolean(column, value != 0)
	case form == failure:
		r.add(column, pins.Text, errorText(value))
	case form == text:
		const sharedFormula, array, table = 0x04BC, 0x0221, 0x0236 // these may come between
		for s.records.next() && s.id != recString {
			if s.id != sharedFormula && s.id != array && s.id != table && s.id != recContinue {
				s.err = errors.New("a formula's text is missing")
			}
		}
		r.add(column, pins.Text, s.string(2))
	}
}

// rkNumber unpacks 30 bits of an integer or of a float, which may count hundredths.
func rkNumber(rk uint32) float64 {
	value := math.Float64frombits(uint64(rk&^3) << 32)
	if rk&2 != 0 {
		value = float64(int32(rk) >> 2)
	}
	if rk&1 != 0 {
		value /= 100
	}
	return value
}

func errorText(code int) []byte {
	switch code {
	case 0x00:
		return []byte("#NULL!")
	case 0x07:
		return []byte("#DIV/0!")
	case 0x0F:
		return []byte("#VALUE!")
	case 0x17:
		return []byte("#REF!")
	case 0x1D:
		return []byte("#NAME?")
	case 0x24:
		return []byte("#NUM!")
	}
	return []byte("#N/A")
}
