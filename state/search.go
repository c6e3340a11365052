package state

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/uuid"
)

// The names file is a row of segments, each for some receipts: their [Receipt.searchText], each ended
// by a NUL; their references; and a trailer, by which the file is read from its end. Searching a
// million names is then one pass of bytes.Index, in a buffer the size of a segment.
type trailer struct {
	Names, Count uint32 // the bytes of the names, and their number
	Checksum     uint32
}

const (
	trailerSize = 12
	// A reference is the run's UUID, the Seq, and a byte that is 1 for a failure.
	refSize      = 16 + 4 + 1
	segmentFiles = 8192
)

// extent is how much of the names file is valid.
type extent struct {
	Size            int64
	Files, Segments int
	Kept            int // how many files there were when it was last made afresh
}

// overgrown reports whether most of the names may be of dropped receipts, or the segments are many and small.
func (e extent) overgrown() bool {
	return e.Files > 2*max(KeepReceipts, e.Kept) || e.Segments > 4*KeepRuns+e.Kept/segmentFiles
}

var errGarbled = errors.New("the index of file names is garbled")

// searchText is the file's name and those of its entries, in lower case.
func (r Receipt) searchText() string {
	text := r.Name()
	if len(r.Entries) > 0 {
		text += "\n" + strings.Join(r.Entries, "\n")
	}
	return strings.ReplaceAll(strings.ToLower(text), "\x00", "")
}

// appendNames adds the receipts of some runs to the names file. The id "" stands for all runs.
func appendNames(path string, e extent, s *Store, runIDs ...string) (extent, error) {
	if len(runIDs) == 0 {
		return e, nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return e, err
	}
	out := bufio.NewWriter(io.NewOffsetWriter(file, e.Size))
	var names, refs []byte
	flush := func() {
		t := trailer{Names: uint32(len(names)), Count: uint32(len(refs) / refSize)}
		names = append(names, refs...)
		t.Checksum = crc32.ChecksumIEEE(names)
		names, _ = binary.Append(names, binary.LittleEndian, t) // it has a fixed size
		_, _ = out.Write(names)                                 // Flush has the error
		e.Size, e.Files, e.Segments = e.Size+int64(len(names)), e.Files+int(t.Count), e.Segments+1
		names, refs = names[:0], refs[:0]
	}
	for _, id := range runIDs {
		err = errors.Join(err, ScanReceipts(s, id, func(r Receipt) bool {
			if len(refs) == segmentFiles*refSize {
				flush()
			}
			run, _ := uuid.Parse(r.Run) // as every run's id is one
			names = append(append(names, r.searchText()...), 0)
			refs = append(binary.LittleEndian.AppendUint32(append(refs, run[:]...), uint32(r.Seq)), byte(min(len(r.Error), 1)))
			return true
		}))
	}
	if len(refs) > 0 {
		flush()
	}
	return e, errors.Join(err, out.Flush(), file.Close())
}

// rebuildNames is for whoever holds x.updating.
func (x *Index) rebuildNames(s *Store) (extent, error) {
	path := filepath.Join(x.dir, namesFile)
	if err := os.WriteFile(path+".new", nil, 0o600); err != nil {
		return extent{}, err
	}
	e, err := appendNames(path+".new", extent{}, s, "")
	if err != nil {
		return e, err
	}
	e.Kept = e.Files
	x.mu.Lock()
	defer x.mu.Unlock()
	if err = os.Rename(path+".new", path); err == nil {
		x.summary.Names = e
	}
	return e, err
}

// Search returns, newest first, at most limit files whose names, or whose entries' names, hold part in
// any letter case. It reads s only for files that failed, or if the index has to be made again.
func (x *Index) Search(s *Store, part string, limit int) ([]ReceiptRef, error) {
	found, err := x.search(s, part, limit)
	if err == nil {
		return found, nil
	}
	if err := x.repair(s); err != nil {
		return nil, err
	}
	return x.search(s, part, limit)
}

func (x *Index) repair(s *Store) error {
	if err := x.Update(s); err != nil {
		return err
	}
	x.updating.Lock()
	defer x.updating.Unlock()
	if _, err := x.rebuildNames(s); err != nil {
		return err
	}
	return x.save()
}

func (x *Index) search(s *Store, part string, limit int) (found []ReceiptRef, err error) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	end, wanted := x.summary.Names.Size, []byte(strings.ToLower(part))
	if end == 0 || bytes.IndexByte(wanted, 0) >= 0 {
		return nil, nil
	}
	file, err := os.Open(filepath.Join(x.dir, namesFile))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var segment []byte
	for end > 0 && len(found) < limit {
		var t trailer
		if err := binary.Read(io.NewSectionReader(file, max(end-trailerSize, 0), trailerSize), binary.LittleEndian, &t); err != nil {
			return nil, err
		}
		size := int64(t.Names) + int64(t.Count)*refSize
		if end -= trailerSize + size; end < 0 || t.Count == 0 {
			return nil, errGarbled
		}
		segment = slices.Grow(segment[:0], int(size))[:size]
		if _, err := file.ReadAt(segment, end); err != nil || crc32.ChecksumIEEE(segment) != t.Checksum {
			return nil, errGarbled
		}
		lines := linesWith(segment[:t.Names], wanted)
		for i := len(lines) - 1; i >= 0 && len(found) < limit; i-- {
			stored := segment[int(t.Names)+lines[i]*refSize:][:refSize]
			ref := ReceiptRef{uuid.UUID(stored).String(), int(binary.LittleEndian.Uint32(stored[16:]))}
			if failed := stored[refSize-1] == 1; failed { // a repeat of the failure may have taken its place
				if value, err := s.Get(receiptsTable, ref.key()); err != nil {
					return nil, err
				} else if value == nil {
					continue
				}
			}
			found = append(found, ref)
		}
	}
	return found, nil
}

// linesWith numbers the NUL-ended names that hold part.
func linesWith(names, part []byte) (lines []int) {
	for line := 0; len(names) > 0; line++ {
		at := bytes.Index(names, part)
		if at < 0 {
			break
		}
		line += bytes.Count(names[:at], []byte{0})
		lines = append(lines, line)
		names = names[at+bytes.IndexByte(names[at:], 0)+1:]
	}
	return lines
}

// SearchNewer is Search in each of the runs that the index does not have yet, such as the one under way.
func (x *Index) SearchNewer(s *Store, part string, limit int) (found []ReceiptRef, err error) {
	last, _ := x.Latest()
	scanErr := scanJSON(s, runsTable, func(r storedRun) bool {
		if last != nil && r.ID <= last.ID {
			return false
		}
		var more []ReceiptRef
		more, err = s.Search(r.ID, part, limit)
		found = append(found, more...)
		return err == nil
	})
	return found, errors.Join(err, scanErr)
}

// Search is [Index.Search] without an index, in one run, or with no runID in all.
func (s *Store) Search(runID, part string, limit int) (found []ReceiptRef, err error) {
	part = strings.ToLower(part)
	err = ScanReceipts(s, runID, func(r Receipt) bool {
		if strings.Contains(r.searchText(), part) {
			found = append(found[max(len(found)+1-limit, 0):], r.Ref())
		}
		return true
	})
	slices.Reverse(found)
	return found, err
}

// Matching returns the receipts whose file has this name or URL or, if none has, those whose URL or entries hold
// the text. Letter case does not count. So a.csv does not also mean data.csv.
func Matching(receipts []Receipt, text string) []Receipt {
	var named, holding []Receipt
	for _, r := range receipts {
		if relativePath, _ := r.Names(); strings.EqualFold(r.Name(), text) || strings.EqualFold(relativePath, text) || r.URL == text {
			named = append(named, r)
		} else if r.Mentions(text) {
			holding = append(holding, r)
		}
	}
	if named != nil {
		return named
	}
	return holding
}

// Mentions reports whether the file's URL, its path or one of its entries holds a text, in any letter case.
func (r Receipt) Mentions(text string) bool {
	relativePath, _ := r.Names()
	return strings.Contains(strings.ToLower(r.URL+"\n"+relativePath)+"\n"+r.searchText(), strings.ToLower(text))
}
