package expr

import (
	"bytes"
	byteorder "encoding/binary"
	"slices"
	"time"

	"github.com/flowrun/flowrun/pins"
)

// AppendKey appends bytes that are equal for equal values, and that no other key starts with. Text
// counts exactly as written, since 1.1 and 1.10 may be two codes. A typed number or time counts by its
// value, and equals the text that spells it plainly. All empty values are equal.
func AppendKey(out []byte, kind pins.Type, text []byte) []byte {
	start := len(out)
	switch v := (value{kind: kind, text: text}); {
	case v.isEmpty():
		return append(out, 0)
	case kind == pins.Decimal && v.readNumber():
		out = v.number.trimmed(0).append(out)
	case kind == pins.DateTime && v.readTime():
		_, zoned, _ := pins.ParseTime(text)
		out = v.time.UTC().AppendFormat(out, time.RFC3339Nano)
		if !zoned {
			out = out[:len(out)-len("Z")]
		}
	default:
		return append(byteorder.AppendUvarint(out, uint64(len(text))), text...)
	}
	var length [byteorder.MaxVarintLen64]byte
	return slices.Insert(out, start, byteorder.AppendUvarint(length[:0], uint64(len(out)-start))...)
}

// The first byte of an order key, in the order of the values.
const (
	emptyTag byte = iota + 1
	negativeTag
	zeroTag
	positiveTag
	timeTag
	textTag
)

// AppendOrderKey appends bytes whose order is that of the values, and that no other key starts with.
// Empty values come first, then numbers, then times, then text by its code points. Text that spells a
// number, or a time in ISO form, counts as one.
func AppendOrderKey(out []byte, kind pins.Type, text []byte) []byte {
	switch v := (value{kind: kind, text: text}); {
	case v.isEmpty():
		return append(out, emptyTag)
	case text[0] > '9':
	case v.readNumber() && (v.isNumber() || bytes.IndexByte(text, 'e') < 0 && bytes.IndexByte(text, 'E') < 0): // 12E3 is a code
		return v.number.appendOrderKey(out)
	case v.readTime():
		out = byteorder.BigEndian.AppendUint64(append(out, timeTag), uint64(v.time.Unix())^1<<63)
		return byteorder.BigEndian.AppendUint32(out, uint32(v.time.Nanosecond()))
	}
	return AppendTextOrderKey(out, text)
}

// AppendTextOrderKey is [AppendOrderKey] for text that counts as text, whatever it spells.
func AppendTextOrderKey(out, text []byte) []byte {
	out = append(out, textTag)
	for _, b := range text {
		if b <= 1 { // zero ends the key
			out, b = append(out, 1), b+1
		}
		out = append(out, b)
	}
	return append(out, 0)
}

// appendOrderKey writes the sign, the place of the point, and the digits in pairs without the zeros at their end.
func (n number) appendOrderKey(out []byte) []byte {
	if n.sign() == 0 {
		return append(out, zeroTag)
	}
	start, tag := len(out)+1, positiveTag
	if n.sign() < 0 {
		tag = negativeTag
	}
	out = append(out, tag, 0, 0)
	digits := n.abs().appendDigits(out)[len(out):] // in the room that their pairs then take
	byteorder.BigEndian.PutUint16(out[start:], uint16(len(digits)-n.scale+1<<15))
	digits = append(bytes.TrimRight(digits, "0"), '0')
	for i := 1; i < len(digits); i += 2 {
		out = append(out, 1+10*(digits[i-1]-'0')+digits[i]-'0')
	}
	out = append(out, 0)
	if tag == negativeTag {
		ReverseOrder(out[start:])
	}
	return out
}

// ReverseOrder changes an order key so that greater values come first.
func ReverseOrder(key []byte) {
	for i := range key {
		key[i] = ^key[i]
	}
}
