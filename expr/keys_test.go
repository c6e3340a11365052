package expr

import (
	"bytes"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/pins"
)

func TestOrderKeysOfNumbersAgreeWithFractions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	number := func() (string, *big.Rat) {
		text := fmt.Sprintf("%d%s.%de%d", random.IntN(41)-20, strings.Repeat("0", random.IntN(2)*20), random.IntN(120), random.IntN(5)-2)
		exact, _ := new(big.Rat).SetString(text)
		return text, exact
	}
	for range 20_000 {
		a, x := number()
		b, y := number()
		order := bytes.Compare(AppendOrderKey(nil, pins.Decimal, []byte(a)), AppendOrderKey(nil, pins.Decimal, []byte(b)))
		equal := bytes.Equal(AppendKey(nil, pins.Decimal, []byte(a)), AppendKey(nil, pins.Decimal, []byte(b)))
		if order != x.Cmp(y) || equal != (order == 0) {
			t.Fatalf("%s and %s: order %d, equal %v", a, b, order, equal)
		}
	}
}

func TestOrderKeysOfText(t *testing.T) {
	var last []byte
	for _, text := range []string{" ", "-10", "-9.5", "0", "0.05", "009", "10", "1969-12-31", "2026-01-31T01:00:00+02:00", "2026-01-31",
		"12E3", "B", "a", "a\x00", "a\x01", "ab", "ü"} {
		key := AppendOrderKey(nil, pins.Text, []byte(text))
		if bytes.Compare(last, key) >= 0 || last != nil && bytes.HasPrefix(key, last) {
			t.Errorf("%q is out of order", text)
		}
		last = key
	}
}

func TestKeysAreEqualByValueOnlyIfTyped(t *testing.T) {
	key := func(kind pins.Type, text string) string { return string(AppendKey(nil, kind, []byte(text))) }
	if key(pins.Text, "1.1") == key(pins.Text, "1.10") || key(pins.Text, "007") == key(pins.Integer, "7") {
		t.Error("two codes have one key")
	}
	if key(pins.Decimal, "7.00") != key(pins.Text, "7") || key(pins.Null, "") != key(pins.Text, " ") ||
		key(pins.DateTime, "2026-01-31T02:00:00+02:00") != key(pins.DateTime, "2026-01-31T00:00:00.0Z") {
		t.Error("one value has two keys")
	}
}

func TestKeysDoNotAllocate(t *testing.T) {
	out, texts := make([]byte, 0, 100), [][]byte{[]byte("S001"), []byte("-12.50"), []byte("2026-01-31")}
	if allocations := testing.AllocsPerRun(10, func() {
		for _, text := range texts {
			AppendKey(AppendOrderKey(out, pins.Text, text), pins.Decimal, text)
		}
	}); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}
