package memory

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
)

// Receipts is one source's view of the receipts, during one call.
type Receipts struct {
	Memory
	// Repeats says that a file which stays where it is gets taken in every run.
	Repeats bool
	// IsFirstRun says that the source has no profile yet.
	IsFirstRun bool

	call    *engine.Call
	ledger  *batch.Ledger
	at      batch.Place
	source  string
	folder  string // a digest of RemotePath
	fixed   bool   // RemotePath is no expression
	profile profile
	listed  map[string]bool // the keys of the marks met in this call, with ForgetWhenGone
	again   map[string]bool // the files that KeepPartsTogether wants taken
	recheck map[string]bool // the files whose marks are to be renewed if they prove unchanged

	// aside has the marks of the files that are set aside, by their keys. It is only read.
	aside map[string]state.Mark

	// delivery is the Seq of the call's first receipt, if its files are the parts of a whole.
	delivery   int
	otherRoots func() (map[string]folder, error)
}

const profileTable state.Table = "source-profiles"

// profile is what is remembered of a source as a whole.
type profile struct {
	// Folders are its latest RemotePaths, the present one last.
	Folders []folder
	// Indexed is the identity for which all its receipts have marks of the kind Alike.
	Indexed Identity `json:",omitempty"`
	// MidLine says that some text has ended without a line end. Lines counts the files since that had one.
	MidLine bool `json:",omitempty"`
	Lines   int  `json:",omitempty"`
	// OutsideInstance is the key that the source would have if its flow were no instance, where that is another.
	OutsideInstance []byte `json:",omitempty"`
	// Swept is when [Receipts.SweepIdleFolders] last did its work.
	Swept time.Time `json:",omitzero"`
}

// folder is a RemotePath without its secrets, and a digest of all of it.
type folder struct{ Path, Digest string }

const (
	maxFolders = 4
	// steadyLines is how many files in a row have to end with a line end to outweigh one that did not.
	steadyLines = 10
)

// Open returns the receipts of the files at a location. A source without a folder gives an empty
// location and the data folder.
func (m *Memory) Open(c *engine.Call, location *engine.Location, at batch.Place) (*Receipts, error) {
	r := &Receipts{Memory: *m, Repeats: m.repeats(c.Reach()), call: c, ledger: c.Ledger(), at: at,
		folder: paths.Digest(at.FullPath("")), fixed: !location.Varies("RemotePath"), recheck: map[string]bool{}}
	r.otherRoots = sync.OnceValues(r.readOtherRoots)
	if m.ForgetWhenGone {
		r.listed = map[string]bool{}
	}
	if err := r.findProfile(location); err != nil {
		return nil, fmt.Errorf("cannot read what the source remembers: %w", err)
	}
	root, folders := folder{c.Redact(at.FullPath("")), r.folder}, r.profile.Folders
	if len(folders) == 0 || folders[len(folders)-1] != root {
		folders = append(slices.DeleteFunc(folders, func(f folder) bool { return f == root }), root)
		r.profile.Folders = folders[max(len(folders)-maxFolders, 0):]
		r.ledger.Note(r.profileChange())
	}
	if !r.fixed {
		r.ledger.Note(visit{root.Path, at.Ref, c.Now()}.change(r.source + r.folder))
	}
	return r, cmp.Or(r.readSetAside(), r.updateIndex())
}

// FolderKey stands for this source and its folder, and on a cluster for the run's partition.
func (r *Receipts) FolderKey() string { return fmt.Sprint(r.source, r.folder, r.call.Partition()) }

func (r *Receipts) profileChange() state.Change {
	value, _ := json.Marshal(r.profile) // plain data
	return state.Change{Table: profileTable, Key: r.source, Value: value}
}

func (r *Receipts) place(name string) state.Place {
	return state.Place{Source: r.source, Folder: r.folder, Path: name}
}

// formerPlace is where an earlier run may have found a file. Unless it is certain to be the same place,
// only the very same version counts.
type formerPlace struct {
	state.Place
	certain bool
}

// formerPlaces lets a source know its files after an edit of RemotePath, which may now lie above or
// below what it was, or be another way to reach the same files.
func (r *Receipts) formerPlaces(file *File) (places []formerPlace) {
	for _, alias := range file.Aliases {
		places = append(places, formerPlace{r.place(alias), true})
	}
	for i := len(r.profile.Folders) - 2; i >= 0 && !path.IsAbs(file.Name); i-- {
		root := r.profile.Folders[i].Path
		place := state.Place{Source: r.source, Folder: r.profile.Folders[i].Digest, Path: file.Name}
		if r.fixed {
			places = append(places, formerPlace{place, false})
		}
		below, inside := strings.CutPrefix(r.at.FullPath(file.Name), strings.TrimSuffix(root, "/")+"/")
		if place.Path = below; inside || root == "." && !path.IsAbs(below) {
			places = append(places, formerPlace{place, true})
		}
	}
	return places
}

// markOf returns the mark of the file last taken in this place, or nil, and whether it is under a former key.
func (r *Receipts) markOf(file *File) (mark *state.Mark, moved bool, err error) {
	if mark, err = state.GetMark(r.ledger, r.place(file.Name).Key(state.Taken)); mark != nil || err != nil {
		return mark, false, err
	}
	for _, former := range r.formerPlaces(file) {
		mark, err = state.GetMark(r.ledger, former.Key(state.Taken))
		if err != nil || mark != nil && (former.certain || isVersion(mark, file.Entry)) {
			return mark, true, err
		}
	}
	return nil, false, nil
}

// Preload reads these files' marks in one go, where each would cost a round trip.
func (r *Receipts) Preload(files []store.Entry) error {
	return r.ledger.Preload(state.Marks, func(yield func(string) bool) {
		for _, e := range files {
			file := &File{Entry: e}
			keys, _ := r.otherKeys(e.Name) // IsDone meets the same fault
			keys = append(keys, r.place(e.Name).Key(state.Taken), r.productKey(e.Name))
			if r.Needs(ByName) || r.Needs(ByVersion) {
				keys = append(keys, r.alikeKey(file))
			}
			for _, former := range r.formerPlaces(file) {
				keys = append(keys, former.Key(state.Taken))
			}
			if slices.ContainsFunc(keys, func(key string) bool { return !yield(key) }) {
				return
			}
		}
	})
}

// Prepare finds the file's Earlier receipt, which its Inspector needs. It is safe for concurrent use.
func (r *Receipts) Prepare(file *File) error {
	mark, _, err := r.markOf(file)
	if mark == nil || err != nil {
		return err
	}
	if file.Earlier, err = state.GetReceipt(r.ledger, mark.Receipt); file.Earlier != nil && file.Earlier.Forgotten {
		file.Earlier = nil
	}
	if err != nil || file.Earlier == nil || file.Earlier.Removal != "" || r.Repeats {
		return err
	}
	removed, err := r.removedByAnother(file.Name, mark.Receipt)
	if removed {
		file.Earlier.Removal = state.Removed
	}
	return err
}

// Remember completes the receipt of the current unit's file, and stages its marks.
func (r *Receipts) Remember(file *File) {
	receipt := r.call.Receipt()
	r.describe(receipt, file)
	receipt.Place, receipt.Lasting, receipt.Removal = r.place(file.Name), r.Deduplicates(), file.Removal
	if r.call.Reach().WholeDelivery {
		r.delivery = cmp.Or(r.delivery, receipt.Seq)
		receipt.Delivery = r.delivery
	}
	if file.Digest != "" { // in Ascii mode, that is of another size than the listing shows
		receipt.Size = file.Length
	}
	if receipt.Path == file.Name {
		receipt.Path = ""
	}
	if key, _, found := r.asideMark(file.Name); found { // this is its correction
		r.ledger.Set(state.Change{Table: state.Marks, Key: key})
	}
	mark := markFor(file.Entry, receipt.Ref(), file.Removal != "" || file.HasStep)
	r.ledger.Set(mark.Change(receipt.Place.Key(state.Taken)))
	if r.profile.Indexed != 0 {
		r.ledger.Set(mark.Change(r.alikeKey(file)))
	}
	switch was := r.profile; {
	case file.Ending == state.EndsMidLine && (!was.MidLine || was.Lines > 0):
		r.profile.MidLine, r.profile.Lines = true, 0
	case file.Ending == state.EndsWithLine && was.Lines < steadyLines:
		r.profile.Lines++
	default:
		return
	}
	r.ledger.Note(r.profileChange())
}

func (r *Receipts) describe(receipt *state.Receipt, file *File) {
	receipt.Account = r.call.Redact(r.at.Location().UserName)
	receipt.Modified, receipt.Tag, receipt.Digest, receipt.Ending = file.Modified, file.Tag, file.Digest, file.Ending
	if file.Original != "" {
		receipt.Original = file.Original
	}
	if file.LocalName != path.Base(file.Name) {
		receipt.LocalName = r.call.Redact(file.LocalName)
	}
	if earlier := file.Earlier; earlier != nil {
		receipt.Previous = earlier.Ref()
		receipt.Grown = file.Extends && !r.Repeats && (stayed(earlier) || earlier.Removal == state.RemovalReplaced)
	}
}

// ExpectsLineEnds reports whether the source's text files have so far ended with a line end.
func (r *Receipts) ExpectsLineEnds() bool {
	return r.profile.Lines >= steadyLines || r.profile.Lines > 0 && !r.profile.MidLine
}

func markFor(e store.Entry, receipt state.ReceiptRef, acted bool) state.Mark {
	return state.Mark{Receipt: receipt, Size: e.Size, Modified: e.Modified, Slack: e.Slack, Tag: e.Tag, Checked: time.Now(), Acted: acted}
}

// isVersion reports whether a file looks as it did when the mark was set.
func isVersion(mark *state.Mark, file store.Entry) bool {
	file.Modified = file.Modified.Truncate(time.Microsecond) // marks from format 1 have no more
	return file.Same(store.Entry{Size: mark.Size, Modified: mark.Modified.Truncate(time.Microsecond), Slack: mark.Slack, Tag: mark.Tag})
}

// commit writes changes that belong to no file's unit.
func (r *Receipts) commit(changes ...state.Change) error {
	return r.ledger.InOwnUnit(func() error {
		for _, change := range changes {
			r.ledger.Set(change)
		}
		return nil
	})
}
