//go:build interop && linux

package moves

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/test/realbinary"
)

// testLargeFile moves one file from store to store. Inside S3, the server copies it in several parts.
func testLargeFile(t *testing.T, all servers) {
	size, route := int64(520<<20), []store.Protocol{store.S3, store.S3, store.Local}
	if isFull() {
		size, route = 5_100_000_000, []store.Protocol{store.S3, store.S3, store.SMB}
	}
	from, hash := all.folder(t, store.SFTP), sha256.New()
	file, err := os.Create(from.Store.FullPath(name)) // which has that path on this machine too
	must(t, err)
	_, err = io.CopyN(io.MultiWriter(file, hash), rand.NewChaCha8([32]byte{}), size)
	must(t, err)
	must(t, file.Close())
	for _, kind := range route {
		to := all.folder(t, kind)
		shell, arguments := moveFlow(t, from.settings(), to.settings(), nil)
		start := time.Now()
		peakMiB, diskMiB := measure(t, shell, arguments)
		t.Logf("%s to %s: %d bytes in %.1f s, with %d MiB of memory and %d MiB of files", from.Store.Location().TransferProtocol, kind,
			size, time.Since(start).Seconds(), peakMiB, diskMiB)
		if left := from.names(); peakMiB >= 150 || diskMiB >= 64 || left != nil {
			t.Fatalf("that is too much, or %q is left", left)
		}
		from = to
	}
	digest, err := batch.Place{Store: from.Store}.Digest(t.Context(), name, store.Entry{Size: size})
	if digest != fmt.Sprintf("%x", hash.Sum(nil)) {
		t.Errorf("the content has changed on its way (%v)", err)
	}
}

// measure returns a run's peak of memory, and that of its data folder and its folder for temporary files.
func measure(t *testing.T, shell realbinary.Shell, arguments []string) (peakMiB, diskMiB int64) {
	// A direct child's peak would include this process's own.
	command := exec.Command("/usr/bin/time", append([]string{"--format", "\n%M", realbinary.Path(t)}, arguments...)...)
	command.Dir, command.Env = shell.Dir, append(os.Environ(), shell.Env...)
	var output strings.Builder
	command.Stderr = &output
	ended := make(chan error)
	go func() { ended <- command.Run() }()
	for {
		select {
		case err := <-ended:
			words := strings.Fields(output.String())
			if err != nil {
				t.Fatalf("%v:\n%s", err, &output)
			}
			peakKiB, err := strconv.ParseInt(words[len(words)-1], 10, 64)
			must(t, err)
			return peakKiB >> 10, diskMiB
		case <-time.After(50 * time.Millisecond):
			diskMiB = max(diskMiB, sizeOf(shell.Dir)>>20)
		}
	}
}

func sizeOf(dir string) (size int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error { // files come and go meanwhile
		if err == nil {
			size += info.Size()
		}
		return nil
	})
	return size
}
