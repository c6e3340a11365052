// Package audit keeps the log of who did what. It is a file of JSON lines for each day in the data
// folder, to which commands and servers add at the same time.
package audit

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/state/datafile"
)

// Outcome is how an action ended.
type Outcome string

// The outcomes.
const (
	Started Outcome = "started" // it is still under way, or its process died
	Done    Outcome = "done"
	Failed  Outcome = "failed"
	Refused Outcome = "refused" // the caller had no right to it
)

const (
	dayLayout = "20060102"
	idLayout  = dayLayout + "T150405.000000Z"
	// maxText bounds each text of an entry, since callers choose some of them.
	maxText = 1000
)

// Entry is one action. It must hold no secret.
type Entry struct {
	// ID sorts by Time.
	ID   string `json:"Id"`
	Time time.Time
	Who  string
	// Via is how Who is known: by a "password", "sso" or a "token", or as the user who ran a "command". It is "file" for an edit on disk.
	Via string
	// From is the client's address, or the machine's name.
	From    string
	Action  string
	Flow    string
	Detail  string
	Outcome Outcome
}

// Log is the audit log of one data folder.
type Log struct{ dir string }

// In returns the log of a data folder. The first entry creates it.
func In(dataDir string) Log { return Log{datafile.Path(dataDir, "audit")} }

// Exists reports whether anything has been recorded.
func (l Log) Exists() bool {
	_, err := os.Stat(l.dir)
	return err == nil
}

// Record adds an entry, and gives it its ID and Time. Recording it again replaces it, so that an
// action can be recorded as Started, and leaves a trace even if its process dies.
func (l Log) Record(e *Entry) error {
	if e.ID == "" {
		e.Time = time.Now().UTC()
		e.ID = e.Time.Format(idLayout) + "-" + rand.Text()[:6]
	}
	for _, text := range []*string{&e.Who, &e.From, &e.Flow, &e.Detail} {
		*text = strings.ToValidUTF8((*text)[:min(len(*text), maxText)], "?")
	}
	if err := l.append(e); err != nil {
		return fmt.Errorf("cannot write to the audit log: %w", err)
	}
	return nil
}

func (l Log) append(e *Entry) error {
	line, err := json.Marshal(e)
	if err != nil {
		return err
	}
	unlock, err := datafile.Lock(filepath.Join(l.dir, "log")) // appending is not atomic on a network share
	if err != nil {
		return err
	}
	defer unlock()
	file, err := os.OpenFile(filepath.Join(l.dir, e.Time.Format(dayLayout)+".jsonl"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	if endsMidLine(file) {
		line = append([]byte("\n"), line...)
	}
	if _, err = file.Write(append(line, '\n')); err == nil && e.Outcome != Started {
		err = file.Sync()
	}
	return errors.Join(err, datafile.InheritOwner(file.Name()), file.Close())
}

// endsMidLine reports whether a crash or a full disk has cut the last line short.
func endsMidLine(file *os.File) bool {
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return false
	}
	var last [1]byte
	_, err = file.ReadAt(last[:], info.Size()-1)
	return err == nil && last[0] != '\n'
}

// Query chooses entries. An empty field matches all, and letter case does not count.
type Query struct {
	Who, Action, Flow string
	// Before is an entry's ID. Only older entries match.
	Before string
	Limit  int
}

func (q Query) matches(e Entry) bool {
	is := func(wanted, found string) bool { return wanted == "" || strings.EqualFold(wanted, found) }
	file := func(id string) string { return strings.SplitN(id, flows.InstanceSeparator, 2)[0] }
	ofFlow := is(q.Flow, e.Flow) || is(q.Flow, file(e.Flow)) || is(file(q.Flow), e.Flow) // what is done to a file is done to its instances
	return is(q.Who, e.Who) && is(q.Action, e.Action) && ofFlow && (q.Before == "" || e.ID < q.Before)
}

// Find returns the newest entries that match, newest first, and whether there are more.
func (l Log) Find(q Query) (found []Entry, more bool, err error) {
	days, err := os.ReadDir(l.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, false, err
	}
	for _, file := range slices.Backward(days) {
		day, isLog := strings.CutSuffix(file.Name(), ".jsonl")
		if !isLog || day > cmp.Or(q.Before, day) {
			continue
		}
		entries, err := readDay(filepath.Join(l.dir, file.Name()))
		if err != nil {
			return nil, false, err
		}
		found = append(found, slices.DeleteFunc(entries, func(e Entry) bool { return !q.matches(e) })...)
		if len(found) > q.Limit {
			return found[:q.Limit], true, nil
		}
	}
	return found, false, nil
}

// readDay returns the last line of each entry, newest entry first.
func readDay(path string) (entries []Entry, err error) {
	content, err := os.ReadFile(path)
	for line := range bytes.Lines(content) {
		var e Entry
		if json.Unmarshal(line, &e) == nil { // or else it was cut short
			entries = append(entries, e)
		}
	}
	slices.Reverse(entries)
	slices.SortStableFunc(entries, func(a, b Entry) int { return strings.Compare(b.ID, a.ID) })
	return slices.CompactFunc(entries, func(a, b Entry) bool { return a.ID == b.ID }), err
}
