package state

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// ChecksumPrefix starts a receipt's Digest that is an XXH64, and no SHA-256.
const ChecksumPrefix = "xxh64:"

// ErrNoOriginal is the kind of error for a file whose original was never kept, is gone, or has changed.
var ErrNoOriginal = errors.New("no original is kept")

// OriginalIn returns where the file's original is on disk.
func (r Receipt) OriginalIn(dataDir string) string {
	return filepath.Join(dataDir, filepath.FromSlash(r.Original))
}

// CheckOriginal returns an error unless the original still has the content that was taken. It is a hard link,
// so a program that edits the download in place changes it too.
func (r Receipt) CheckOriginal(dataDir string) error {
	switch {
	case r.Original == "" && r.SetAside:
		return fmt.Errorf("%w yet; the flow's next run keeps it, if the source can read the file", ErrNoOriginal)
	case r.Original == "":
		return fmt.Errorf("%w, as only CollectFiles and FileFromUrl keep one; use `flowrun state forget`, and have the file taken or sent again", ErrNoOriginal)
	}
	file, err := os.Open(r.OriginalIn(dataDir))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w any more; KeepLocalDays says for how long they stay, and is 35 days by default", ErrNoOriginal)
	} else if err != nil {
		return err
	}
	defer file.Close()
	want, isChecksum := strings.CutPrefix(r.Digest, ChecksumPrefix)
	var sum hash.Hash = xxhash.New()
	if !isChecksum {
		sum = sha256.New()
	}
	if _, err = io.Copy(sum, file); err == nil && hex.EncodeToString(sum.Sum(nil)) != want {
		err = fmt.Errorf("%w: a program has changed %s, or the download that shares its content; put the file back as it came", ErrNoOriginal, file.Name())
	}
	return err
}

// OpenOriginal opens the original, once it has passed [Receipt.CheckOriginal].
func (r Receipt) OpenOriginal(dataDir string) (*os.File, error) {
	if err := r.CheckOriginal(dataDir); err != nil {
		return nil, err
	}
	return os.Open(r.OriginalIn(dataDir))
}

// KeepForGood gives content a lasting place in the flow's folder, as the original of a file that is set aside.
// Both the folder and the path that it returns are relative to the data folder.
func (r Receipt) KeepForGood(dataDir, flowDir string, content io.Reader) (string, error) {
	r.Original = path.Join(flowDir, "set-aside", fmt.Sprintf("%s-%d", r.Run, r.Seq))
	onDisk := r.OriginalIn(dataDir)
	if err := MakeDirs(filepath.Dir(onDisk), 0o700); err != nil {
		return "", err
	}
	file, err := os.Create(onDisk)
	if err != nil {
		return "", err
	}
	_, err = io.Copy(file, content)
	return r.Original, errors.Join(err, file.Sync(), file.Close(), SyncDir(filepath.Dir(onDisk)))
}
