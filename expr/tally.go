package expr

import (
	varint "encoding/binary"

	"github.com/flowrun/flowrun/pins"
)

// Tally is what an [Aggregate] has gathered of some rows: one accumulator for each of its terms.
type Tally []Accumulator

// Accumulator is what one aggregate function has gathered. The zero value has had no rows.
type Accumulator struct {
	count    int64     // of the values that were not empty
	kind     pins.Type // of the sum or the text
	fromData bool
	sum      number
	text     []byte // the least, greatest, first or last value
}

type aggregateFunction int

const (
	countOf aggregateFunction = iota + 1
	sumOf
	meanOf
	minOf
	maxOf
	firstOf
	lastOf
)

var aggregateFunctions = map[string]aggregateFunction{
	"count": countOf, "sum": sumOf, "mean": meanOf, "min": minOf, "max": maxOf, "first": firstOf, "last": lastOf,
}

// add takes a value that stands for so many rows: one, or all those of another accumulator.
// Best is room for the value that v is compared with. After an error, the accumulator is as it was.
func (f aggregateFunction) add(a *Accumulator, v, best *value, rows int64) error {
	if v.isEmpty() {
		return nil
	}
	keep := a.count == 0
	switch f {
	case countOf:
		if v.kind == pins.Boolean && v.text[0] == 'f' {
			return nil
		}
		keep = false
	case sumOf, meanOf:
		if !v.readNumber() {
			return v.notANumber()
		}
		if keep {
			a.kind = pins.Integer
		}
		a.sum, a.kind, keep = a.sum.plus(v.number), calculatedKind(a.kind, v.kind), false
	case minOf, maxOf:
		if !keep {
			best.set(a.kind, a.text).fromData = a.fromData
			found, err := order(v, best)
			if err != nil {
				return err
			}
			keep = f == minOf && found < 0 || f == maxOf && found > 0
		}
	case lastOf:
		keep = true
	}
	if keep {
		a.kind, a.fromData, a.text = v.kind, v.fromData, append(a.text[:0], v.bytes()...)
	}
	a.count += rows
	return nil
}

func (f aggregateFunction) result(a *Accumulator, out *value) *value {
	out.fromData = a.fromData
	switch {
	case f == countOf, f == sumOf && a.count == 0:
		return out.setNumber(pins.Integer, number{small: a.count})
	case f == sumOf:
		return out.setNumber(a.kind, a.sum)
	case f == meanOf && a.count > 0:
		return out.setNumber(pins.Decimal, a.sum.dividedBy(number{small: a.count}))
	}
	return out.set(a.kind, a.text)
}

// kind returns the type of the result, given that of the argument.
func (f aggregateFunction) kind(argument pins.Type) pins.Type {
	switch f {
	case countOf:
		return pins.Integer
	case sumOf:
		return calculatedKind(argument, argument)
	case meanOf:
		return pins.Decimal
	}
	return argument
}

// Reset forgets all rows, and keeps the memory.
func (t Tally) Reset() {
	for i := range t {
		t[i] = Accumulator{text: t[i].text[:0]}
	}
}

// TextBytes returns how much memory the tally holds beyond its accumulators.
func (t Tally) TextBytes() (size int) {
	for i := range t {
		size += cap(t[i].text)
	}
	return size
}

// AppendTally appends a tally in the form that [Aggregate.Merge] reads, for spilling within one run.
func (a *Aggregate) AppendTally(out []byte, tally Tally) []byte {
	for i, t := range a.terms {
		each := &tally[i]
		var fromData byte
		if each.fromData {
			fromData = 1
		}
		out = append(varint.AppendUvarint(out, uint64(each.count)), byte(each.kind), fromData, 0, 0, 0, 0)
		start := len(out)
		if t.function == sumOf || t.function == meanOf {
			out = each.sum.append(out)
		} else {
			out = append(out, each.text...)
		}
		varint.LittleEndian.PutUint32(out[start-4:], uint32(len(out)-start))
	}
	return out
}

// Merge adds to a tally one that [Aggregate.AppendTally] wrote of later rows, and returns what follows it.
func (a *Aggregate) Merge(tally Tally, encoded []byte) (rest []byte, err error) {
	v := &a.merged
	for i, t := range a.terms {
		count, size := varint.Uvarint(encoded)
		head, text := encoded[size:], encoded[size+6:]
		length := varint.LittleEndian.Uint32(head[2:])
		v.set(pins.Type(head[0]), text[:length])
		v.fromData, encoded = head[1] == 1, text[length:]
		if t.function == countOf {
			tally[i].count += int64(count)
		} else if err := t.function.add(&tally[i], v, &a.best, int64(count)); err != nil {
			return nil, err
		}
	}
	return encoded, nil
}

// Prefetch starts to bring the tally into the CPU's cache, and does not wait for it. Go has no
// instruction for that, so this reads the tally, and returns a number that means nothing.
//
//go:noinline
func (t Tally) Prefetch() (ignored int64) {
	for i := range t {
		ignored += t[i].count + int64(t[i].sum.scale)
	}
	return ignored
}
