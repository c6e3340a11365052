package csv

import "github.com/flowrun/flowrun/formats"

// How many rows decide the delimiter and the header: at first, and if those show no table.
const sampleRows, longSampleRows = 48, 1000

// layout is how the start of a file looks under one delimiter.
type layout struct {
	delimiter    string
	data         []byte
	rows         []sampleRow // without the blank ones
	end, endLine int         // where the sample stops
	broken       error       // what stopped it early
	brokenLine   int

	header int   // the index of the header; the rows before it are titles
	doubt  error // why that is only a guess
	score  int   // how regular the table is
}

type sampleRow struct {
	formats.SampleRow
	start, next int // where it and the next row start
	nextLine    int
	reach       int // see scanner.reach
	malformed   bool
}

func (r sampleRow) width() int { return len(r.Cells) }

// isTable reports whether the delimiter cuts the header into columns.
func (l *layout) isTable() bool {
	return len(l.rows) > 0 && l.rows[l.header].width() > 1
}

func (l *layout) rate() {
	width := l.rows[l.header].width()
	for _, row := range l.rows[l.header:] {
		switch {
		case row.malformed || row.width() == 1 || row.reach > width:
			l.score -= 2
		case row.width() < width:
			l.score++
		default:
			l.score += 2
		}
	}
}

func (l *layout) findHeader() {
	rows := make([]formats.SampleRow, len(l.rows))
	for i, row := range l.rows {
		rows[i] = row.SampleRow
	}
	l.header, l.doubt = formats.FindHeader(l.data, rows, "line")
}

// commonestWidth returns the most frequent width, and of equally frequent ones the largest.
func (l *layout) commonestWidth() (best int) {
	counts := map[int]int{}
	for _, row := range l.rows {
		counts[row.width()]++
		if n := counts[row.width()]; n > counts[best] || n == counts[best] && row.width() > best {
			best = row.width()
		}
	}
	return best
}
