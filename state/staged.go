package state

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dgraph-io/badger/v4"
)

// stagedWrite is a write that is too large for one transaction. Its chunks go into a file beside
// Badger, each after its length and checksum; one key then commits them all, and they are applied.
// Inside Badger they would be copied again by every merge of its tables.
type stagedWrite struct {
	dir   string
	file  *os.File
	count int
}

const chunkHeader = 8

func (s *stagedWrite) add(chunk []byte) (err error) {
	if s.file == nil {
		if s.file, err = os.OpenFile(filepath.Join(s.dir, stagedFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600); err != nil {
			return err
		}
	}
	s.count++
	header := binary.BigEndian.AppendUint32(nil, uint32(len(chunk)))
	if _, err = s.file.Write(binary.BigEndian.AppendUint32(header, crc32.ChecksumIEEE(chunk))); err == nil {
		_, err = s.file.Write(chunk)
	}
	return err
}

// close makes the chunks durable.
func (s *stagedWrite) close() error {
	return errors.Join(s.file.Sync(), s.file.Close(), SyncDir(s.dir))
}

func (d *disk) commitStaged(count int) error {
	return d.commit(func(txn *badger.Txn) error {
		return txn.Set([]byte(commitKey), binary.BigEndian.AppendUint32(nil, uint32(count)))
	})
}

// finishStaged applies the staged chunks if they are committed, and removes them either way.
// It can be repeated after a crash at any point.
func (d *disk) finishStaged() error {
	var count []byte
	err := d.db.View(func(txn *badger.Txn) error {
		item, err := txn.Get([]byte(commitKey))
		if err == nil {
			count, err = item.ValueCopy(nil)
		}
		return err
	})
	if err == nil {
		if err = d.applyStaged(binary.BigEndian.Uint32(count)); err == nil {
			err = d.commit(func(txn *badger.Txn) error { return txn.Delete([]byte(commitKey)) })
		}
	}
	if err != nil && !errors.Is(err, badger.ErrKeyNotFound) {
		return err
	}
	if err := os.Remove(filepath.Join(d.dir, stagedFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (d *disk) applyStaged(count uint32) error {
	file, err := os.Open(filepath.Join(d.dir, stagedFile))
	if err != nil {
		return unreadable(d.dir, err)
	}
	defer file.Close()
	var header [chunkHeader]byte
	for range count {
		_, headerErr := io.ReadFull(file, header[:])
		chunk := make([]byte, min(binary.BigEndian.Uint32(header[:]), 2*chunkSize))
		_, err := io.ReadFull(file, chunk)
		if headerErr != nil || err != nil || crc32.ChecksumIEEE(chunk) != binary.BigEndian.Uint32(header[4:]) {
			return damaged(d.dir, fmt.Errorf("the file %s is cut short or garbled", stagedFile))
		}
		if err := d.apply(chunk); err != nil {
			return err
		}
	}
	return nil
}
