package unzip

import (
	"bytes"
	"io"
	"os"
	"testing"

	"github.com/klauspost/compress/zip"
)

// FuzzEncrypted wants no panic, and no more content than the directory announces.
func FuzzEncrypted(f *testing.F) {
	for _, name := range []string{"aes128", "aes256-deflate64", "zipcrypto-infozip"} {
		seed, err := os.ReadFile("testdata/" + name + ".zip")
		if err != nil {
			f.Fatal(err)
		}
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, archive []byte) {
		reader, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
		if err != nil || len(reader.File) == 0 {
			return
		}
		content, err := openEncrypted(bytes.NewReader(archive), reader.File[0], "testonly")
		if err != nil {
			return
		}
		defer content.Close()
		if size, err := io.Copy(io.Discard, content); err == nil && uint64(size) != reader.File[0].UncompressedSize64 {
			t.Fatalf("got %d bytes", size)
		}
	})
}
