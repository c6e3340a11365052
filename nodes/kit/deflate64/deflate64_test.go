package deflate64

import (
	"bytes"
	"compress/flate"
	"io"
	"math/rand/v2"
	"testing"
)

func deflated(content []byte, level int) []byte {
	var out bytes.Buffer
	w, _ := flate.NewWriter(&out, level)
	_, _ = w.Write(content)
	w.Close()
	return out.Bytes()
}

// Deflate without a match of 258 bytes is also Deflate64.
func TestWhatDeflateShares(t *testing.T) {
	random, content := rand.New(rand.NewPCG(1, 2)), make([]byte, 300_000)
	for i := range content {
		content[i] = byte(random.ExpFloat64() * 6)
	}
	for _, level := range []int{flate.NoCompression, flate.HuffmanOnly, flate.BestSpeed} {
		for _, size := range []int{0, 20, len(content)} {
			packed := deflated(content[:size], level)
			if got, err := io.ReadAll(NewReader(bytes.NewReader(packed))); err != nil || !bytes.Equal(got, content[:size]) {
				t.Errorf("level %d gives %d of %d bytes, %v", level, len(got), size, err)
			}
			if _, err := io.ReadAll(NewReader(bytes.NewReader(packed[:len(packed)-1]))); err == nil {
				t.Errorf("level %d: a stream that is cut off passes", level)
			}
		}
	}
}

func TestTheLongestMatchAndDistance(t *testing.T) {
	var packed []byte
	count := 0
	put := func(value, width int, isCode bool) {
		for i := range width {
			if isCode { // codes start with their highest bit
				i = width - 1 - i
			}
			if count%8 == 0 {
				packed = append(packed, 0)
			}
			packed[count/8] |= byte(value >> i & 1 << (count % 8))
			count++
		}
	}
	const literal, longMatch = 0x30, 0xC5 // in the fixed code
	put(3, 3, false)
	put(literal+'a', 8, true)
	put(literal+'b', 8, true)
	for _, match := range [][4]int{{65534 - 3, 0, 0, 0}, {65535, 31, 1<<14 - 1, 14}} {
		put(longMatch, 8, true)
		put(match[0], 16, false)
		put(match[1], 5, true)
		put(match[2], match[3], false)
	}
	put(0, 7, true)
	window := append([]byte("a"), bytes.Repeat([]byte("b"), 65535)...)
	if got, err := io.ReadAll(NewReader(bytes.NewReader(packed))); err != nil || !bytes.Equal(got, append(bytes.Repeat(window, 2), "ab"...)) {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
}

// FuzzReader wants no panic, and what compress/flate gives for output too short for the formats to differ.
func FuzzReader(f *testing.F) {
	for _, level := range []int{flate.NoCompression, flate.HuffmanOnly, flate.BestCompression} {
		f.Add(deflated(bytes.Repeat([]byte("id,name\n1,Ada\n"), 12), level))
	}
	f.Fuzz(func(t *testing.T, packed []byte) {
		got, err := io.ReadAll(io.LimitReader(NewReader(bytes.NewReader(packed)), 1<<20))
		want, refused := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(packed)), 258))
		if refused == nil && len(want) < 258 && (err != nil || !bytes.Equal(got, want)) {
			t.Fatalf("got %q, %v, want %q", got, err, want)
		}
	})
}
