package expr

// SideBySide calls work once for each part, and returns when all calls have. Calls with the same worker
// never overlap. Workers count from 0, and stay below [MaxWorkers].
type SideBySide func(parts int, work func(worker, part int))

// MaxWorkers bounds the memory that side-by-side work takes on a large machine.
const MaxWorkers = 16

const (
	windowRows    = 32 * partRows // the most that are evaluated ahead
	leastFastRows = 8             // fewer are not worth it
)

// fastPath is what a program needs to evaluate rows before they are asked for.
type fastPath struct {
	fast       columnStep
	plainNodes int // how many nodes it may hand to the plain path

	// window has the results for the rows from start to end of the bound block.
	window struct {
		start, end int
		parts      []*column
		current    value
	}
	// part is the rows that this program, as a worker, is evaluating.
	part struct {
		first  int
		failed bool
		texts  texts // of all its parts of the window
	}

	// Steps keep their values in themselves, so each further worker has a program of its own.
	compileTwin func() (*RowProgram, error)
	twins       [MaxWorkers]*RowProgram
}

var allRows = func() (rows [partRows]uint8) {
	for i := range rows {
		rows[i] = uint8(i)
	}
	return rows
}()

// known returns the fast path's result for a row, or nil if the plain path has to give it. It never
// fails, so which error a file gets does not depend on how far ahead the evaluation is.
func (p *RowProgram) known(row int) *scalar {
	w := &p.window
	if row >= w.end && p.block.Len()-row >= leastFastRows {
		p.evaluateWindow(row)
	}
	if row < w.start || row >= w.end {
		return nil
	}
	at := uint(row - w.start)
	if result := &w.parts[at/partRows][at%partRows]; result.kind != unknown {
		return result
	}
	return nil
}

func (p *RowProgram) asValue(known *scalar) *value {
	v := &p.window.current
	v.kind, v.text, v.fromData, v.hasTime = known.kind, known.text, known.fromData, false
	v.number, v.hasNumber = known.number, known.hasNumber
	return v
}

func (p *RowProgram) evaluateWindow(start int) {
	w := &p.window
	w.start, w.end = start, min(start+windowRows, p.block.Len())
	parts := (w.end - start + partRows - 1) / partRows
	for len(w.parts) < parts {
		w.parts = append(w.parts, new(column))
	}
	var ready [MaxWorkers]*RowProgram
	work := func(worker, part int) {
		if ready[worker] == nil {
			ready[worker] = p.prepareWorker(worker)
		}
		q, first := ready[worker], start+part*partRows
		q.part.first, q.part.failed = first, false
		q.fast(w.parts[part], allRows[:min(partRows, w.end-first)])
	}
	if p.env.SideBySide != nil {
		p.env.SideBySide(parts, work)
		return
	}
	for part := range parts {
		work(0, part)
	}
}

// prepareWorker returns a worker's program, bound to the same block as p.
func (p *RowProgram) prepareWorker(worker int) *RowProgram {
	q := p
	if worker > 0 {
		if p.twins[worker] == nil {
			twin, err := p.compileTwin()
			if err != nil {
				panic(err) // the same source has compiled before
			}
			p.twins[worker] = twin
		}
		q = p.twins[worker]
		q.Bind(p.env, p.block, p.positions)
	}
	if q.part.texts.isFull() {
		q.part.texts = nil // it may have grown large
	}
	q.part.texts = q.part.texts[:0]
	return q
}
