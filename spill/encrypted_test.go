package spill

import (
	"bytes"
	"os"
	"testing"
)

func TestTheTemporaryFileHoldsNoClearText(t *testing.T) {
	var file *os.File
	buffer := NewBuffer(t.Context(), func() (_ *os.File, err error) {
		file, err = os.CreateTemp(t.TempDir(), "")
		return file, err
	})
	defer buffer.Discard()
	piece := bytes.Repeat([]byte("confidential!"), 100_001)
	for range 5 {
		if _, err := buffer.Write(piece); err != nil {
			t.Fatal(err)
		}
	}
	stored, err := os.ReadFile(file.Name())
	if err != nil || len(stored) < memoryBytes || bytes.Contains(stored, []byte("confidential")) {
		t.Fatalf("the file has %d bytes, or clear text: %v", len(stored), err)
	}
	whole, got := bytes.Repeat(piece, 5), make([]byte, 50)
	for offset := 0; offset+len(got) < len(whole); offset += 100_003 {
		if _, err := buffer.ReadAt(got, int64(offset)); err != nil || !bytes.Equal(got, whole[offset:offset+len(got)]) {
			t.Fatalf("at %d: %q, %v", offset, got, err)
		}
	}
}
