package state

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// migrate converts the state of an earlier format. The seal changes first, so that an older flowrun
// refuses a state that is half converted, and a file says that the conversion has to be finished.
func (d *disk) migrate(sealed seal) error {
	unfinished := filepath.Join(d.dir, migratingFile)
	if sealed.format < formatVersion {
		if err := CreateSynced(unfinished); err != nil {
			return err
		}
		if _, err := d.seal.WriteAt(sealed.encode(), 0); err != nil {
			return err
		}
	} else if _, err := os.Stat(unfinished); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := d.seal.Sync(); err != nil {
		return err
	}
	if err := d.moveReceipts(); err != nil {
		return err
	}
	if err := Migrate(d); err != nil {
		return err
	}
	return os.Remove(unfinished)
}

func (d *disk) moveReceipts() error {
	for from := ""; ; {
		var changes []Change
		err := d.scanFrom(unmovedReceipts, "", from, func(key string, value []byte) bool {
			changes, from = append(changes, Change{receiptsTable, key, bytes.Clone(value)}, Change{Table: unmovedReceipts, Key: key}), key
			return len(changes) < migrationChunk
		})
		if err != nil || len(changes) == 0 {
			return err
		}
		if err := d.Write(changes); err != nil {
			return err
		}
	}
}
