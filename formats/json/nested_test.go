package json

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestOneLineValueAgreesWithTheScanner(t *testing.T) {
	random, taken := rand.New(rand.NewPCG(3, 4)), 0
	samples := []string{`{"a": [1, -2.5e3, "x y\"\u00e9", {}], "b":{"c":null,"d": [[], true]}}`, `[{"a": ""}, [false]]`,
		strings.Repeat("[", 63) + strings.Repeat("]", 63), strings.Repeat(`{"a":`, 64) + "1" + strings.Repeat("}", 64)}
	const noise = "{}[],: \"\\\n01e"
	for round := range 50_000 {
		text := []byte(samples[round%len(samples)])
		for range random.IntN(3) {
			at := 1 + random.IntN(len(text)-2)
			text = slices.Replace(text, at, at+random.IntN(2), []byte(noise[random.IntN(len(noise)):][:random.IntN(2)])...)
		}
		fast, slow := scanner{text: text, ended: true}, scanner{text: text, ended: true}
		got, end, ok := fast.oneLineValue(nil, 0, false)
		if fast.err != nil || fast.line != 0 {
			t.Fatalf("%s changed the scanner", text)
		}
		if !ok {
			continue
		}
		taken++
		if got == nil {
			got = text[:end]
		}
		if wantEnd, _ := slow.value(0, 1); slow.err != nil || end != wantEnd || string(got) != string(compact(nil, text[:end])) {
			t.Fatalf("%s gave %s, and the scanner %v", text, got, slow.err)
		}
	}
	if taken < 10_000 {
		t.Errorf("only %d values took the fast path", taken)
	}
}
