package encode

import (
	"bytes"
	"math/bits"
	"strconv"
)

// Number is the text of an Integer or a Decimal cell, taken apart.
type Number struct {
	negative        bool
	whole, fraction []byte // whole has no leading zero
	exponent        int
}

// ParseNumber takes the text of a cell apart.
func ParseNumber(text []byte) (n Number) {
	text, n.negative = bytes.CutPrefix(text, []byte("-"))
	point, end := -1, 0
	for ; end < len(text) && text[end] <= '9'; end++ {
		if text[end] == '.' {
			point = end
		}
	}
	if end < len(text) {
		exponent, _ := strconv.ParseInt(string(text[end+1:]), 10, 16) // beyond that it is the largest, which no format takes
		n.exponent = int(exponent)
	}
	n.whole = text[:end]
	if point >= 0 {
		n.whole, n.fraction = text[:point], text[point+1:end]
	}
	n.whole = bytes.TrimLeft(n.whole, "0")
	return n
}

// Trimmed returns the number without the zeros that end its fraction.
func (n Number) Trimmed() Number {
	n.fraction = bytes.TrimRight(n.fraction, "0")
	return n
}

// Places returns how many digits the number needs before and after the point.
func (n Number) Places() (before, after int) {
	return max(len(n.whole)+n.exponent, 0), max(len(n.fraction)-n.exponent, 0)
}

// Digits returns how many digits count: all but zeros that lead, or end the fraction.
func (n Number) Digits() int {
	fraction := bytes.TrimRight(n.fraction, "0")
	if len(n.whole) == 0 {
		return len(bytes.TrimLeft(fraction, "0"))
	}
	return len(n.whole) + len(fraction)
}

// AppendFixed appends the number with exactly so many decimals, and with no exponent. Its point, which may
// be empty, stands before them. The number must not need more decimals; see [Number.Places].
func (n Number) AppendFixed(out []byte, decimals int, point string) []byte {
	if n.negative && n.Digits() > 0 {
		out = append(out, '-')
	}
	start := len(out)
	pointAt := len(n.whole) + n.exponent
	for i := min(pointAt-1, 0); i < pointAt+decimals; i++ {
		digit := byte('0')
		if i >= 0 && i < len(n.whole) {
			digit = n.whole[i]
		} else if at := i - len(n.whole); at >= 0 && at < len(n.fraction) {
			digit = n.fraction[at]
		}
		if i == pointAt {
			out = append(out, point...)
		}
		lastToKeep := pointAt - 1
		if point == "" {
			lastToKeep += decimals
		}
		if digit != '0' || len(out) > start || i >= lastToKeep {
			out = append(out, digit)
		}
	}
	return out
}

// Scale is [Number.Scaled] for a cell's text, with a short way for the numbers that one multiplication scales.
func Scale(text []byte, scale int) (high, low uint64) {
	var digits uint64
	negative, zeros := text[0] == '-', scale
	for i, c := range text {
		switch {
		case c > '9' || i >= len(powersOfTen)-1: // an exponent, or too many digits
			return ParseNumber(text).Scaled(scale)
		case c >= '0':
			digits = 10*digits + uint64(c-'0')
		case c == '.':
			zeros -= len(text) - i - 1
		}
	}
	if zeros < 0 || zeros >= len(powersOfTen) {
		return ParseNumber(text).Scaled(scale)
	}
	high, low = bits.Mul64(digits, powersOfTen[zeros])
	return withSign(high, low, negative)
}

// powersOfTen are all that 64 bits hold.
var powersOfTen = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19}

// Scaled returns the number times 10 to the scale, in 128 bits of two's complement. Halves are rounded away from zero.
func (n Number) Scaled(scale int) (high, low uint64) {
	push := func(factor, digit uint64) {
		over, product := bits.Mul64(low, factor)
		sum, carry := bits.Add64(product, digit, 0)
		high, low = high*factor+over+carry, sum
	}
	left := len(n.whole) + n.exponent + scale // digits that are kept
	for _, digits := range [...][]byte{n.whole, n.fraction} {
		for _, digit := range digits {
			if left > 0 {
				push(10, uint64(digit-'0'))
			} else if left == 0 && digit >= '5' {
				push(1, 1)
			}
			left--
		}
	}
	const most = len(powersOfTen) - 1 // zeros in one step
	for zeros := left; zeros > 0; zeros -= most {
		push(powersOfTen[min(zeros, most)], 0)
	}
	return withSign(high, low, n.negative)
}

func withSign(high, low uint64, negative bool) (_, _ uint64) {
	if negative {
		negated, borrow := bits.Sub64(0, low, 0)
		return -high - borrow, negated
	}
	return high, low
}
