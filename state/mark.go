package state

import (
	"crypto/sha256"
	"errors"
	"path"
	"time"
)

// Marks is the table of the index that leads from a listed file to its receipt.
const Marks Table = "receipt-marks"

// Place is where a source found a file.
type Place struct {
	// Source stands for the source, whatever its Id is now, and Folder for its RemotePath.
	Source, Folder string
	// Path is the file's path below that folder. One that starts with a slash is in no folder.
	Path string
}

// MarkKind says what a mark's key is made of.
type MarkKind string

// The kinds of mark.
const (
	// Taken leads from a place to the latest file that was taken there.
	Taken MarkKind = "t"
	// Compared notes a version that was skipped as a duplicate, once its content has been compared.
	Compared MarkKind = "c"
	// Produced leads from the new place of a file that flowrun has renamed, moved or copied.
	Produced MarkKind = "p"
	// Aside leads from a place to the file that has been set aside there.
	Aside MarkKind = "s"
	// Alike leads from a name, a version or a content. Only DeduplicateBy needs these.
	Alike MarkKind = "a"
)

// Prefix returns how the keys of one kind start for all the files in the place's folder.
func (p Place) Prefix(kind MarkKind) string {
	if path.IsAbs(p.Path) {
		return string(kind) + p.Source
	}
	return string(kind) + p.Source + p.Folder
}

// Key returns the key of the place's mark.
func (p Place) Key(kind MarkKind) string {
	sum := sha256.Sum256([]byte(p.Path))
	return p.Prefix(kind) + string(sum[:14])
}

// AlikeKey returns the key of a source's mark of the kind Alike.
func AlikeKey(source, identity string) string {
	sum := sha256.Sum256([]byte(identity))
	return string(Alike) + source + string(sum[:16])
}

// Mark is an entry of the index. It repeats enough of the receipt that a run can pass over an
// unchanged file with one read.
type Mark struct {
	Receipt ReceiptRef
	// Size, Modified, Slack and Tag are the file as it was last seen, at the time Checked.
	Size              int64
	Modified, Checked time.Time
	Slack             time.Duration
	Tag               uint32
	// Acted says that the file was to be removed or copied, so that only the receipt tells whether it is the same one.
	Acted bool
}

// Change returns the change that stores the mark.
func (m Mark) Change(key string) Change {
	var acted int64
	if m.Acted {
		acted = 1
	}
	b := appendNumbers(appendRef(make([]byte, 0, 80), m.Receipt), m.Size, int64(m.Slack), int64(m.Tag), acted, m.Checked.Unix())
	return Change{Marks, key, appendTime(b, m.Modified)}
}

func decodeMark(value []byte) (Mark, error) {
	in := reader{rest: value}
	m := Mark{Receipt: in.ref(), Size: in.signed(), Slack: time.Duration(in.signed()), Tag: uint32(in.unsigned()),
		Acted: in.unsigned() != 0, Checked: time.Unix(in.signed(), 0), Modified: in.time()}
	return m, badRecord(Marks, in.err)
}

// GetMark returns a mark, or nil.
func GetMark(from Getter, key string) (*Mark, error) {
	value, err := from.Get(Marks, key)
	if value == nil || err != nil {
		return nil, err
	}
	m, err := decodeMark(value)
	return &m, err
}

// ScanMarks visits the marks whose keys start with prefix.
func ScanMarks(from Reader, prefix string, visit func(key string, mark Mark)) (err error) {
	scanErr := from.Scan(Marks, prefix, func(key string, value []byte) bool {
		var mark Mark
		if mark, err = decodeMark(value); err == nil {
			visit(key, mark)
		}
		return err == nil
	})
	return errors.Join(scanErr, err)
}

// Remembered reports whether a later run can be influenced by the receipt.
func (r Receipt) Remembered() bool { return r.Place != Place{} && !r.Forgotten && r.Error == "" }

// CountsAsTaken reports whether the receipt may keep a source from taking a file.
func (r Receipt) CountsAsTaken() bool {
	return r.Remembered() && r.Removal != RemovalReplaced && r.Removal != RemovalUnknown && (r.Lasting || r.Removal != Removed)
}

// Forget returns the changes by which the receipts' files are taken again. The history keeps them.
func Forget(from Getter, receipts []Receipt) (changes []Change, err error) {
	for _, r := range receipts {
		r.Forgotten = true
		unmark, err := unmarking(from, r)
		if err != nil {
			return nil, err
		}
		changes = append(append(changes, r.Change()), unmark...)
	}
	return changes, nil
}

// unmarking returns the removal of the marks of a receipt's place, unless a later file has that place.
func unmarking(from Getter, r Receipt) ([]Change, error) {
	mark, err := GetMark(from, r.Place.Key(Taken))
	if mark == nil || mark.Receipt != r.Ref() {
		return nil, err
	}
	return []Change{{Table: Marks, Key: r.Place.Key(Taken)}, {Table: Marks, Key: r.Place.Key(Compared)}}, err
}

// Forget has the chosen files taken again, and returns how many receipts that concerned.
func (s *Store) Forget(chosen func(Receipt) bool) (int, error) {
	var receipts []Receipt
	err := ScanReceipts(s, "", func(r Receipt) bool {
		if r.Remembered() && chosen(r) {
			receipts = append(receipts, r)
		}
		return true
	})
	changes, forgetErr := Forget(s, receipts)
	if err = errors.Join(err, forgetErr); err != nil || len(changes) == 0 {
		return 0, err
	}
	return len(receipts), s.Write(changes)
}

// Taken visits, oldest first, the receipts of the files that count as taken.
func (s *Store) Taken(visit func(Receipt)) error {
	latest := map[ReceiptRef]bool{}
	err := ScanMarks(s, string(Taken), func(_ string, mark Mark) { latest[mark.Receipt] = true })
	return errors.Join(err, ScanReceipts(s, "", func(r Receipt) bool {
		if r.CountsAsTaken() && (r.Lasting || latest[r.Ref()]) {
			visit(r)
		}
		return true
	}))
}
