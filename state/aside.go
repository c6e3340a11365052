package state

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

// A file that is set aside keeps the receipt of its failure, and gets a mark of the kind Aside. The marks of
// what has been taken stay as they are, so a corrected file is judged as if the bad one had never come.

// AsideRequest says which files to set aside.
type AsideRequest struct {
	// File is a text for [Matching]. Without it, the files of the latest run in which any failed are meant.
	File string
	// Undo has the source try the files again.
	Undo bool
	// Confirmed allows a part of a delivery to be set aside.
	Confirmed bool
}

// Why [Store.SetAside] refuses.
var (
	ErrNoSuchFile = errors.New("no such file")
	ErrIsPart     = errors.New("the next run would replace the table with the other files alone")
)

// SetAside has the sources pass over files that keep failing, for as long as those stay as they are, and
// keeps their originals for good. It returns their receipts. It may be called during a run.
func (s *Store) SetAside(dataDir string, request AsideRequest) ([]Receipt, error) {
	if request.Undo {
		return s.takeBack(request.File)
	}
	failing, err := s.failing()
	if err != nil {
		return nil, err
	}
	if request.File != "" {
		failing = Matching(failing, request.File)
	} else if len(failing) > 0 {
		latest := failing[len(failing)-1].Run
		failing = slices.DeleteFunc(failing, func(r Receipt) bool { return r.Run != latest })
	}
	if len(failing) == 0 {
		return nil, fmt.Errorf("%w is failing at a source; `flowrun runs` shows what has failed", ErrNoSuchFile)
	}
	if i := slices.IndexFunc(failing, func(r Receipt) bool { return r.Delivery != 0 }); i >= 0 && !request.Confirmed {
		return failing, fmt.Errorf("%s may be a part of a delivery, and %w", failing[i].Name(), ErrIsPart)
	}
	var changes []Change
	for i := range failing {
		r := &failing[i]
		if r.Original, err = r.secureOriginal(dataDir); err != nil {
			return nil, fmt.Errorf("cannot keep the original of %s: %w", r.Name(), err)
		}
		r.SetAside = true
		mark := Mark{Receipt: r.Ref(), Size: r.Size, Modified: r.Modified, Tag: r.Tag, Checked: r.Time}
		changes = append(changes, r.Change(), mark.Change(r.Place.Key(Aside)))
	}
	return failing, s.Write(changes)
}

// secureOriginal copies the original out of the reach of KeepLocalDays. If there is none, the next run keeps it.
func (r Receipt) secureOriginal(dataDir string) (string, error) {
	flowDir, _, _ := strings.Cut(r.Original, "/originals/")
	if err := r.CheckOriginal(dataDir); errors.Is(err, ErrNoOriginal) {
		return "", nil
	} else if err != nil || flowDir == r.Original { // it has been set aside before
		return r.Original, err
	}
	content, err := os.Open(r.OriginalIn(dataDir))
	if err != nil {
		return "", err
	}
	defer content.Close()
	return r.KeepForGood(dataDir, flowDir, content)
}

// failing returns, oldest first, the failures that are the last thing to have happened in their place.
func (s *Store) failing() ([]Receipt, error) {
	latest := map[Place]Receipt{}
	err := ScanReceipts(s, "", func(r Receipt) bool {
		if r.Error == "" || r.SetAside {
			delete(latest, r.Place)
		} else if r.Place != (Place{}) {
			latest[r.Place] = r
		}
		return true
	})
	return slices.SortedFunc(maps.Values(latest), func(a, b Receipt) int { return cmp.Or(strings.Compare(a.Run, b.Run), a.Seq-b.Seq) }), err
}

// SetAsideFiles returns the receipts of the files that the sources pass over.
func (s *Store) SetAsideFiles() (files []Receipt, err error) {
	var refs []ReceiptRef
	if err := ScanMarks(s, string(Aside), func(_ string, mark Mark) { refs = append(refs, mark.Receipt) }); err != nil {
		return nil, err
	}
	for _, ref := range refs {
		if r, err := GetReceipt(s, ref); err != nil {
			return nil, err
		} else if r != nil {
			files = append(files, *r)
		}
	}
	slices.SortFunc(files, func(a, b Receipt) int { return a.Time.Compare(b.Time) })
	return files, nil
}

// takeBack leaves a plain failure of each file, which can no longer be replayed, since its source takes it.
func (s *Store) takeBack(text string) ([]Receipt, error) {
	files, err := s.SetAsideFiles()
	if files = Matching(files, text); err != nil || len(files) == 0 {
		return nil, cmp.Or(err, fmt.Errorf("%w is set aside", ErrNoSuchFile))
	}
	var changes []Change
	for i := range files {
		files[i].SetAside = false
		changes = append(changes, files[i].Change(), Change{Table: Marks, Key: files[i].Place.Key(Aside)})
	}
	return files, s.Write(changes)
}
