package state

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
)

// formatVersion covers the folder, the keys, the records and what owner and visitor say to each other.
const formatVersion = 2

// seal is a small file beside Badger that says how far Badger must have come, since Badger takes
// a shortened log or manifest for a crash and carries on without the rest. It is rewritten in place
// after each write and needs no sync: an older seal only asks for less.
type seal struct {
	committed uint64 // the version of the last transaction
	flushed   uint64 // the newest version in a table, as opposed to the write-ahead log
	format    int    // as it was read
}

const sealLayout = "flowrun state format %d\ncommitted %020d\nflushed %020d\n"

func (s seal) encode() []byte { return s.encodeAs(formatVersion) }

func (s seal) encodeAs(format int) []byte {
	text := fmt.Appendf(nil, sealLayout, format, s.committed, s.flushed)
	return fmt.Appendf(text, "checksum %08x\n", crc32.ChecksumIEEE(text))
}

func readSeal(dir string) (seal, error) {
	text, err := os.ReadFile(filepath.Join(dir, sealFile))
	if err != nil {
		return seal{}, unreadable(dir, err)
	}
	var s seal
	_, err = fmt.Sscanf(string(text), sealLayout, &s.format, &s.committed, &s.flushed)
	if s.format > formatVersion {
		return seal{}, newerFormat(dir, s.format)
	}
	if err != nil || !bytes.Equal(text, s.encodeAs(s.format)) {
		return seal{}, damaged(dir, errors.New("the file "+sealFile+" is garbled"))
	}
	return s, nil
}

func newerFormat(dir string, format int) error {
	return fmt.Errorf("the state in %s was %w (format %d; this one knows %d); upgrade flowrun", dir, ErrNewerFormat, format, formatVersion)
}

const damageRemedy = "put a backup in its place with `flowrun restore`, or move the folder away to start afresh, after which the flow takes files again that it has taken before"

func damaged(dir string, cause error) error {
	return fmt.Errorf("the state in %s is %w: %w; %s", dir, ErrDamaged, cause, damageRemedy)
}

// unreadable tells a fault of access, which a backup would not mend, from damage.
func unreadable(dir string, cause error) error {
	if _, ofAccess := errors.AsType[*fs.PathError](cause); ofAccess && !errors.Is(cause, fs.ErrNotExist) {
		return fmt.Errorf("cannot open the state: %w; check the folder's owner, its permissions and its disk", cause)
	}
	return damaged(dir, cause)
}
