package formats

import (
	"bytes"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// columnSums adds up the columns of a table exactly, to check a total against. No setting need say
// which columns have numbers, or how those are written.
type columnSums struct {
	rows, rejected int
	columns        []*columnSum // nil until a column has a value
}

// columnSum has a sum for each decimal separator.
type columnSum struct {
	filled int
	by     [len(decimalSeparators)]sum
}

const decimalSeparators = ".,"

type sum struct {
	count, places int
	small         [10]int64 // of the numbers with so many decimals, in units of the last; it spares most a big.Rat
	large         big.Rat
}

// addBlock adds the rows that start in a range of lines.
func (s *columnSums) addBlock(b *Block, fromLine, toLine int) {
	width := len(b.Header.Names)
	s.columns = append(s.columns, make([]*columnSum, max(width-len(s.columns), 0))...)
	from, rejectedBefore := b.rowsAbove(fromLine)
	to, rejected := b.rowsAbove(toLine)
	s.rows, s.rejected = s.rows+to-from, s.rejected+rejected-rejectedBefore
	for row := from; row < to; row++ {
		for i, cell := range b.Cells[row*width:][:width] {
			text := bytes.TrimSpace(cell.In(b.Data))
			if len(text) == 0 {
				continue
			}
			if s.columns[i] == nil {
				s.columns[i] = new(columnSum)
			}
			s.columns[i].add(text)
		}
	}
}

func (c *columnSum) add(text []byte) {
	if c.filled >= 1000 && c.by[0].count+c.by[1].count == 0 { // it is text
		return
	}
	c.filled++
	var buffer [32]byte
	for i := range c.by {
		if number, ok := readNumber(buffer[:0], text, decimalSeparators[i]); ok {
			c.by[i].add(number)
		}
	}
}

// readNumber appends the canonical form of a number that is small enough to compute with.
func readNumber(out, text []byte, point byte) ([]byte, bool) {
	if len(text) > 60 {
		return nil, false
	}
	n := numbers{point: point, groups: groupMarks}
	out, err := n.append(out, text)
	exponent := bytes.IndexAny(out, "eE")
	return out, err == nil && (exponent < 0 || len(out)-exponent <= len("e-99"))
}

func isNumber(text []byte) bool {
	return slices.ContainsFunc([]byte(decimalSeparators), func(point byte) bool {
		_, ok := readNumber(nil, text, point)
		return ok
	})
}

func (s *sum) add(number []byte) {
	whole, fraction, _ := bytes.Cut(number, []byte("."))
	s.count, s.places = s.count+1, max(s.places, len(fraction))
	if places := len(fraction); places < len(s.small) && len(number) <= 18 && !bytes.ContainsAny(number, "eE") {
		units, _ := strconv.ParseInt(string(whole)+string(fraction), 10, 64)
		if total := s.small[places] + units; total < 1<<62 && total > -1<<62 {
			s.small[places] = total
			return
		}
	}
	s.large.Add(&s.large, ratOf(string(number)))
}

func ratOf(number string) *big.Rat {
	value, _ := new(big.Rat).SetString(number) // it is canonical
	return value
}

func (s *sum) value() *big.Rat {
	total := new(big.Rat).Set(&s.large)
	for places, units := range s.small {
		total.Add(total, ratOf(fmt.Sprintf("%de-%d", units, places)))
	}
	return total
}

// notations returns the decimal separators, by their index, that read most of the column's values.
func (c *columnSum) notations() (best []int) {
	for i := range c.by {
		if c != nil && 2*c.by[i].count >= c.filled && c.by[i].count >= c.by[1-i].count {
			best = append(best, i)
		}
	}
	return best
}

// equals reports whether a cell is the column's sum. It may be rounded, but to no fewer than two
// decimals, or to the 15 digits of a spreadsheet.
func (c *columnSum) equals(cell []byte) bool {
	return slices.ContainsFunc(c.notations(), func(i int) bool {
		number, ok := readNumber(nil, cell, decimalSeparators[i])
		if !ok {
			return false
		}
		_, fraction, _ := bytes.Cut(number, []byte("."))
		stated, places := ratOf(string(number)), max(len(fraction), 2)
		difference := new(big.Rat).Sub(stated, c.by[i].value())
		difference.Abs(difference)
		return difference.Cmp(ratOf(fmt.Sprintf("5e-%d", places+1))) <= 0 ||
			c.by[i].places > 6 && difference.Cmp(stated.Mul(stated.Abs(stated), ratOf("1e-13"))) <= 0
	})
}

func (s *columnSums) column(i int) *columnSum {
	if i >= len(s.columns) {
		return nil
	}
	return s.columns[i]
}

// matchesAny reports whether some number of a row is the sum of its column, and is not zero.
func (s *columnSums) matchesAny(row textRow) bool {
	for i, cell := range row.cells {
		if bytes.ContainsAny(cell, "123456789") && s.column(i).equals(cell) {
			return true
		}
	}
	return false
}

// suggestsTotal reports whether a row that looks like data adds up too well for that. The first
// column alone is no such sign, since the ids 1 and 2 add up to 3.
func (s *columnSums) suggestsTotal(row textRow) bool {
	if s.disagreement(row) == "" {
		return s.matchesAny(row)
	}
	row.cells = slices.Clone(row.cells)
	row.cells[0] = nil
	return s.matchesAny(row)
}

// disagreement says what is wrong with a total, if anything. A number that stands under no numbers,
// or in a row of another length, may be the sum of any column or the count of the rows.
func (s *columnSums) disagreement(row textRow) string {
	numbers := 0
	for i, cell := range row.cells {
		if !isNumber(cell) {
			continue
		}
		numbers++
		own := s.column(i)
		notations := own.notations()
		isCount := strings.TrimLeft(string(cell), "0") == strconv.Itoa(s.rows+s.rejected)
		equalsCell := func(c *columnSum) bool { return c.equals(cell) }
		switch isFree := row.rejected || notations == nil; {
		case own.equals(cell), isCount && (isFree || s.matchesAny(row)):
		case isFree && !bytes.ContainsAny(cell, "123456789") && !row.rejected: // the sum of nothing
		case isFree && numbers <= footerRows && slices.ContainsFunc(s.columns, equalsCell), s.rows == 0 && !bytes.ContainsAny(cell, "123456789"):
		case s.rejected > 0:
			return fmt.Sprintf("the total %s does not agree with the rows above it, of which %d could not be read", cell, s.rejected)
		case isFree:
			return fmt.Sprintf("the total %s is neither the sum of a column nor the count of the %d rows above it", cell, s.rows)
		default:
			sum := &own.by[notations[0]]
			return fmt.Sprintf("the total is %s, but the %d rows above it add up to %s", cell, s.rows, sum.value().FloatString(sum.places))
		}
	}
	if numbers == 0 {
		return "the total has no number"
	}
	return ""
}
