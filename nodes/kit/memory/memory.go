// Package memory remembers which files a source has taken.
package memory

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
)

// Identity is what makes two files the same.
type Identity int

// The identities.
const (
	ByPath Identity = iota + 1
	ByName
	ByVersion
	ByContent
)

// Choices implements engine.Dropdown.
func (Identity) Choices() []string { return []string{"Path", "Name", "Version", "Content"} }

// Memory is the group of settings that says which files are done.
type Memory struct {
	DeduplicateFiles    bool     `doc:"Take each file once, across runs and restarts. A skipped duplicate is never deleted or renamed, and is named in a warning if its size or time has changed."`
	DeduplicateBy       Identity `default:"Path" doc:"What makes two files the same: the full path, the name without its folder, the path with size and time, or the content. Content has to read every listed file in every run."`
	DeduplicateHashSalt string   `default:"MyFiles" doc:"Part of each mark's key, beside the flow's name and the node's id, and the host and user when expressions pick them. A new salt forgets everything."`
	DuplicateRaiseError bool     `doc:"Log an error for each skipped duplicate. The run goes on."`
	ForgetWhenGone      bool     `doc:"Drop a mark once the server confirms that its file is gone."`
}

// Check applies the rules between the settings.
func (m *Memory) Check(c *engine.Checker) {
	for _, setting := range []string{"DeduplicateBy", "DeduplicateHashSalt"} {
		if c.Given(setting) && !c.Given("DeduplicateFiles") {
			c.Warnf(setting, "this has no effect; set DeduplicateFiles too")
		}
	}
}

// Remembers implements engine.Rememberer.
func (m *Memory) Remembers() engine.Memory {
	return engine.Memory{Table: table, Series: "DeduplicateHashSalt", Unused: !m.DeduplicateFiles,
		Afresh: "give this node a DeduplicateHashSalt of its own"}
}

// Marks is one source's memory during one run.
type Marks struct {
	Memory
	call   *engine.Call
	at     batch.Place
	prefix string
	folder string
	seen   map[string]bool // the keys met in this run, with ForgetWhenGone
}

// Open returns the marks for the files at a location.
func (m *Memory) Open(c *engine.Call, location *engine.Location, at batch.Place) *Marks {
	scope := strings.ToLower(c.MemoryID()) + "\x00" + m.DeduplicateHashSalt
	resolved := at.Location()
	byURL := location.Computed("RemotePath") && strings.Contains(location.RemotePath, "://")
	if byURL || location.Computed("RemoteHost", "UserName") {
		scope += "\x00" + strings.ToLower(resolved.RemoteHost) + "\x00" + resolved.UserName
	}
	if place := resolved.Place(); place.Bucket+place.Share != "" && location.Computed("RemotePath", "Bucket", "Share", "Endpoint", "SasUri") {
		scope += "\x00" + place.Endpoint + "\x00" + place.Bucket + place.Share
	}
	sum := sha256.Sum256([]byte(scope))
	marks := &Marks{Memory: *m, call: c, at: at, prefix: string(sum[:8]), folder: paths.Digest(at.FullPath(""))}
	if m.DeduplicateFiles && m.ForgetWhenGone {
		marks.seen = map[string]bool{}
	}
	return marks
}

// Needs reports whether files are told apart by this identity.
func (m *Memory) Needs(identity Identity) bool {
	return m.DeduplicateFiles && m.DeduplicateBy == identity
}

// key returns the key of a file's mark. The digest of its content matters only ByContent.
func (m *Marks) key(file store.Entry, digest string) string {
	var subject string
	switch m.DeduplicateBy {
	case ByPath:
		subject = "path\x00" + m.at.FullPath(file.Name)
	case ByName:
		subject = "name\x00" + path.Base(file.Name)
	case ByVersion:
		subject = "version\x00" + m.at.FullPath(file.Name) + "\x00" + strconv.FormatInt(file.Size, 10) + "\x00" + strconv.FormatInt(file.Modified.UnixMicro(), 10)
		if file.Tag != 0 { // an object's time has only whole seconds
			subject += "\x00" + strconv.FormatUint(uint64(file.Tag), 10)
		}
	case ByContent:
		subject = "content\x00" + digest
	}
	sum := sha256.Sum256([]byte(subject))
	key := m.prefix + string(sum[:16])
	if m.seen != nil {
		m.seen[key] = true
	}
	return key
}

// Preload reads these files' marks in one go, where each would cost a round trip.
func (m *Marks) Preload(files []store.Entry) error {
	far, ok := m.call.Ledger().State.(state.Preloader)
	if !ok || !m.DeduplicateFiles || m.DeduplicateBy == ByContent {
		return nil
	}
	return far.Preload(table, func(yield func(string) bool) {
		for _, file := range files {
			if !yield(m.key(file, "")) {
				return
			}
		}
	})
}

// IsDuplicate reports whether a file has been taken, and if so logs what the settings ask for.
// Before the content's digest is known, no file is a duplicate ByContent.
func (m *Marks) IsDuplicate(file store.Entry, digest string) (bool, error) {
	if !m.DeduplicateFiles || m.DeduplicateBy == ByContent && digest == "" {
		return false, nil
	}
	value, err := m.call.Ledger().Get(table, m.key(file, digest))
	if err != nil || value == nil {
		return false, err
	}
	mark, err := decode(value)
	if err != nil {
		return false, err
	}
	log := m.call.Log()
	file.Modified = file.Modified.Truncate(time.Microsecond) // as in the mark
	if m.DeduplicateBy != ByContent && !file.Same(store.Entry{Size: mark.Size, Modified: mark.Modified, Slack: mark.Slack}) {
		log.Warn("skipping a duplicate whose size or time has changed; DeduplicateBy Version would take it", "file", file.Name)
	}
	if m.DuplicateRaiseError {
		log.Error("skipping a duplicate", "file", file.Name, "taken", mark.Taken)
	}
	return true, nil
}

// Set stages a file's mark. It returns the reference by which a step can drop the mark if the file
// turns out to have been replaced, or nil if that needs no action.
func (m *Marks) Set(file store.Entry, digest string) *Ref {
	if !m.DeduplicateFiles {
		return nil
	}
	c := m.call
	mark := Mark{Node: c.Node(), Path: batch.Path(file.Name), Folder: m.folder, Size: file.Size, Modified: file.Modified, Slack: file.Slack, Taken: time.Now()}
	key := m.key(file, digest)
	c.Ledger().Set(state.Change{Table: table, Key: key, Value: mark.encode()})
	if m.DeduplicateBy == ByContent {
		return nil
	}
	return &Ref{Key: []byte(key), Taken: mark.Taken.UnixNano()}
}

// ForgetGone stages the removal of the marks whose files the server says are gone, if the settings ask for that.
func (m *Marks) ForgetGone(ctx context.Context) error {
	if m.seen == nil {
		return nil
	}
	ledger := m.call.Ledger()
	var unseen []Mark
	err := scan(ledger.State, m.prefix, func(mark Mark) {
		if !m.seen[mark.key] && mark.Folder == m.folder && m.call.Partition().Has(m.at.FullPath(string(mark.Path))) {
			unseen = append(unseen, mark)
		}
	})
	if err != nil {
		return err
	}
	gone := make([]bool, len(unseen))
	err = batch.Each(len(unseen), m.at.Concurrency(), func(i int) error {
		_, err := m.at.Stat(ctx, string(unseen[i].Path))
		if gone[i] = errors.Is(err, fs.ErrNotExist); gone[i] || errors.Is(err, fs.ErrPermission) {
			return nil
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("ForgetWhenGone: %w", err)
	}
	return ledger.Within(batch.Unit, func(*batch.Batch) error {
		for i, mark := range unseen {
			if gone[i] {
				ledger.Set(state.Change{Table: table, Key: mark.key})
			}
		}
		return nil
	})
}
