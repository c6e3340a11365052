package expr

import (
	"bytes"
	"cmp"
	"errors"
	"math/big"
	"math/bits"
	"strconv"
)

// number is an exact decimal: its digits, of which the last scale follow the point. Most numbers
// have at most 18 digits, and cost no allocation.
type number struct {
	small int64
	large *big.Int // the digits, if they reach smallLimit; never changed
	scale int
}

const (
	smallDigits    = 18
	smallLimit     = 1e18
	maxDigits      = 1000 // of a number that is read, and of an exponent
	quotientDigits = 20   // the least precision of a quotient that does not come out even
)

var errDivisionByZero = errors.New("division by zero; test for it first, as in Row.n == 0 ? nil : Row.total / Row.n")

// parseNumber reads a sign, digits with at most one point, and an exponent.
func parseNumber(text []byte) (n number, ok bool) {
	negative := len(text) > 0 && text[0] == '-'
	if negative || len(text) > 0 && text[0] == '+' {
		text = text[1:]
	}
	digits, point, end := 0, -1, 0
	for ; end < len(text); end++ {
		if digit := text[end] - '0'; digit <= 9 {
			n.small, digits = n.small*10+int64(digit), digits+1
		} else if text[end] == '.' && point < 0 {
			point = end
		} else {
			break
		}
	}
	if digits == 0 || digits > maxDigits {
		return n, false
	}
	if digits > smallDigits {
		large, _ := new(big.Int).SetString(string(bytes.Replace(text[:end], []byte("."), nil, 1)), 10)
		n = fromBig(large, 0)
	}
	if point >= 0 {
		n.scale = end - point - 1
	}
	if end < len(text) {
		if text[end]|' ' != 'e' {
			return n, false
		}
		exponent, err := strconv.Atoi(string(text[end+1:]))
		if err != nil || exponent > maxDigits || exponent < -maxDigits {
			return n, false
		}
		n.scale -= exponent
		n = n.widened(0)
	}
	if negative {
		n = n.negated()
	}
	return n, true
}

func fromBig(digits *big.Int, scale int) number {
	if small := digits.Int64(); digits.IsInt64() && -smallLimit < small && small < smallLimit {
		return number{small: small, scale: scale}
	}
	return number{large: digits, scale: scale}
}

func (n number) big() *big.Int {
	if n.large != nil {
		return n.large
	}
	return big.NewInt(n.small)
}

func powerOfTen(exponent int) number {
	if exponent >= smallDigits {
		return number{large: new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(exponent)), nil)}
	}
	return number{small: smallPowers[exponent]}
}

var smallPowers = [smallDigits]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17}

// widened returns the same number with at least so many decimals.
func (n number) widened(scale int) number {
	if scale > n.scale {
		n = n.times(powerOfTen(scale - n.scale))
		n.scale = scale
	}
	return n
}

func (n number) sign() int {
	if n.large != nil {
		return n.large.Sign()
	}
	return cmp.Compare(n.small, 0)
}

func (n number) negated() number { return n.times(number{small: -1}) }

func (n number) abs() number { return n.times(number{small: int64(n.sign())}) }

func (n number) plus(m number) number {
	n, m = n.widened(m.scale), m.widened(n.scale)
	if sum := n.small + m.small; n.large == nil && m.large == nil && -smallLimit < sum && sum < smallLimit {
		return number{small: sum, scale: n.scale}
	}
	return fromBig(new(big.Int).Add(n.big(), m.big()), n.scale)
}

func (n number) minus(m number) number { return n.plus(m.negated()) }

func (n number) compare(m number) int {
	if n.scale == m.scale && n.large == nil && m.large == nil {
		return cmp.Compare(n.small, m.small)
	}
	return n.minus(m).sign()
}

func (n number) times(m number) number {
	high, low := bits.Mul64(uint64(max(n.small, -n.small)), uint64(max(m.small, -m.small)))
	if n.large == nil && m.large == nil && high == 0 && low < smallLimit {
		return number{small: n.small * m.small, scale: n.scale + m.scale}
	}
	return fromBig(new(big.Int).Mul(n.big(), m.big()), n.scale+m.scale)
}

// split returns how often m, which is not zero, goes into n, and what remains with the sign of n.
func (n number) split(m number) (whole, rest number) {
	n, m = n.widened(m.scale), m.widened(n.scale)
	if n.large == nil && m.large == nil {
		return number{small: n.small / m.small}, number{small: n.small % m.small, scale: n.scale}
	}
	quotient, remainder := new(big.Int).QuoRem(n.big(), m.big(), new(big.Int))
	return fromBig(quotient, 0), fromBig(remainder, n.scale)
}

// over divides by m, which is not zero, and rounds to so many decimals, with halves away from zero.
func (n number) over(m number, decimals int) (quotient number, exact bool) {
	n.scale -= decimals
	quotient, rest := n.split(m)
	if rest.plus(rest).abs().compare(m.abs()) >= 0 {
		quotient = quotient.plus(number{small: int64(n.sign() * m.sign())})
	}
	quotient.scale = decimals
	return quotient.widened(0), rest.sign() == 0
}

// dividedBy gives as few decimals as are exact, though no fewer than n has beyond those of m.
func (n number) dividedBy(m number) number {
	const likely = 4 // most quotients that come out even do so within these decimals, and stay small
	least := max(n.scale-m.scale, 0)
	quotient, exact := n.over(m, least+likely)
	if !exact {
		quotient, _ = n.over(m, max(least+likely, quotientDigits+m.magnitude()-n.magnitude()))
	}
	return quotient.trimmed(least)
}

// magnitude is the number of digits before the point, or less than one for zeros after it.
func (n number) magnitude() int {
	var room [smallDigits + 1]byte
	return len(n.abs().appendDigits(room[:0])) - n.scale
}

// trimmed drops zeros at the end, down to so many decimals.
func (n number) trimmed(least int) number {
	for n.scale > least {
		shorter, rest := number{small: n.small, large: n.large}.split(number{small: 10})
		if rest.sign() != 0 {
			break
		}
		n = number{shorter.small, shorter.large, n.scale - 1}
	}
	return n
}

// rounded takes halves away from zero.
func (n number) rounded(decimals int) number {
	if dropped := n.scale - decimals; n.large == nil && decimals >= 0 && dropped >= 0 && dropped < smallDigits {
		unit := smallPowers[dropped]
		return number{small: (n.small + unit/2*int64(n.sign())) / unit, scale: decimals}
	}
	n, _ = n.over(number{small: 1}, decimals)
	return n
}

// whole drops the decimals, and rounds down if direction is -1 and up if it is 1.
func (n number) whole(direction int) number {
	whole, rest := n.split(number{small: 1})
	if rest.sign() == direction {
		return whole.plus(number{small: int64(direction)})
	}
	return whole
}

func (n number) appendDigits(out []byte) []byte {
	if n.large != nil {
		return n.large.Append(out, 10)
	}
	return strconv.AppendInt(out, n.small, 10)
}

// append writes the number as JSON does, without an exponent.
func (n number) append(out []byte) []byte {
	first := len(out)
	out = n.appendDigits(out)
	if n.scale == 0 {
		return out
	}
	if out[first] == '-' {
		first++
	}
	for len(out)-first <= n.scale {
		out = insertByte(out, first, '0')
	}
	return insertByte(out, len(out)-n.scale, '.')
}

func insertByte(text []byte, at int, b byte) []byte {
	text = append(text, 0)
	copy(text[at+1:], text[at:])
	text[at] = b
	return text
}

// float returns the nearest float.
func (n number) float() float64 {
	f, _ := strconv.ParseFloat(string(n.append(nil)), 64) // an infinity, if it is out of range
	return f
}
