package spill

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"os"
	"testing"
	"testing/iotest"

	"github.com/flowrun/flowrun/pins"
)

func TestABlockKeepsTheRowsThatWerePassedOver(t *testing.T) {
	buffer, schema := NewBuffer(t.Context(), SystemFiles), &pins.Schema{Name: "s", PassedOver: new(pins.PassedOver)}
	at, err := buffer.WriteBlock(new(pins.View(schema, nil, nil)))
	var back pins.Records
	if err = cmp.Or(err, buffer.ReadBlock(at, &back)); err != nil || back.Schema.PassedOver != schema.PassedOver {
		t.Errorf("got %v, %v", back.Schema, err)
	}
}

func TestContentReadsBackAcrossMemoryAndDisk(t *testing.T) {
	folder, random := t.TempDir(), rand.NewChaCha8([32]byte{})
	buffer := NewBuffer(t.Context(), func() (*os.File, error) { return os.CreateTemp(folder, "") })
	files := func() int {
		entries, _ := os.ReadDir(folder)
		return len(entries)
	}
	var want []byte
	for _, size := range []int{0, 1, memoryBytes - 1, 1, 100, writeBytes, 3 * writeBytes, 7} {
		piece := make([]byte, size)
		_, _ = random.Read(piece)
		if n, err := buffer.Write(piece); n != size || err != nil {
			t.Fatalf("wrote %d of %d bytes: %v", n, size, err)
		}
		want = append(want, piece...)
		got := make([]byte, len(want)+1)
		if n, _ := buffer.ReadAt(got, 0); !bytes.Equal(got[:n], want) || (files() == 1) != (len(want) > memoryBytes) {
			t.Fatalf("read %d of %d bytes, with %d files", n, len(want), files())
		}
	}
	if err := iotest.TestReader(buffer.Section(buffer.Size()-50), want[len(want)-50:]); err != nil {
		t.Error(err)
	}
	if buffer.File().Close(); files() != 0 {
		t.Error("the file is left")
	}
}
