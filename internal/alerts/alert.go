// Package alerts tracks the trouble of a data folder's flows, and tells of it once. A [Monitor] finds the
// trouble and sends the notices. The alerts are in one file, which all processes share through a [Book].
package alerts

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"
)

// Kind is a kind of trouble. A flow has one alert of each kind at most.
type Kind string

// The kinds of trouble.
const (
	RunFailed      Kind = "run-failed"
	FileFailed     Kind = "file-failed"
	FileSkipped    Kind = "file-skipped"
	StepPending    Kind = "step-pending"
	CannotStart    Kind = "cannot-start"
	DeadlineMissed Kind = "deadline-missed"
	DiskFull       Kind = "disk-full"
	BadSettings    Kind = "bad-settings"
)

const (
	// relapseWindow is how soon after its end trouble has to return in order to count as flapping.
	relapseWindow = 12 * time.Hour
	// firstProbation is how long trouble that has returned has to stay away. Each relapse quadruples it.
	firstProbation = 15 * time.Minute
	keepClosed     = 7 * 24 * time.Hour
	maxMessage     = 1000 // characters, which chat services accept
)

// Alert is one lasting trouble. The API's description explains its fields.
type Alert struct {
	ID             string `json:"Id"`
	Kind           Kind
	Flow           string `json:",omitempty"`
	Message        string
	Files          []string `json:",omitempty"`
	Opened         time.Time
	Relapses       int       `json:",omitempty"`
	Acknowledged   time.Time `json:",omitzero"`
	AcknowledgedBy string    `json:",omitempty"`
	Recovered      time.Time `json:",omitzero"`
	Closed         time.Time `json:",omitzero"`
	Resolution     string    `json:",omitempty"`
	Notified       time.Time `json:",omitzero"`
	NoticeError    string    `json:",omitempty"`
}

// record is an alert as it is stored. Its Opened lies ahead while the trouble is too young to tell of.
type record struct {
	Alert
	Folder string `json:",omitempty"` // of the flows, whose destination gets the notices
	// File is that of the flow, and Missing is since when the flow has not been found there.
	File    string    `json:",omitempty"`
	Missing time.Time `json:",omitzero"`
	// Host is the machine that has seen the trouble, and Seen is when it last said so.
	Host string
	Seen time.Time
	// Failing has the triggers whose latest runs failed.
	Failing []trigger `json:",omitempty"`
	// Unlisted says that there were more files than Files holds.
	Unlisted bool `json:",omitempty"`
	delivery
}

// key says which alert some trouble belongs to.
type key struct {
	kind    Kind
	subject string
}

func (k key) id() string {
	return fmt.Sprintf("%.5x", sha256.Sum256([]byte(string(k.kind)+"\x00"+k.subject)))
}

func (r record) isOpen() bool { return r.ID != "" && r.Closed.IsZero() }

// ledger is the content of the file. Its records are values, and their slices are never changed in place.
type ledger struct {
	Alerts    map[string]record // by id
	Deadlines map[string]tally  // by the flow's Name
}

// trouble is what has been found.
type trouble struct {
	key
	flow, message string
	grace         time.Duration // how long it has to last
}

// edit is one change of the ledger, by one process.
type edit struct {
	*ledger
	now          time.Time
	folder, host string
}

// open returns the alert of a key if it is open, and otherwise the zero record.
func (e edit) open(k key) record {
	if r := e.Alerts[k.id()]; r.isOpen() {
		return r
	}
	return record{}
}

func (e edit) put(r record) { e.Alerts[r.ID] = r }

// raise opens an alert, or brings the open one up to date.
func (e edit) raise(t trouble) record {
	r := e.Alerts[t.id()]
	relapsed := !r.Closed.IsZero() && e.now.Sub(r.Closed) < relapseWindow && t.kind != DeadlineMissed
	if !r.isOpen() {
		former := r
		r = record{Alert: Alert{ID: t.id(), Kind: t.kind, Opened: e.now.Add(t.grace)}}
		if relapsed {
			r.Relapses = former.Relapses + 1
		}
		if relapsed && former.Told != toldOver { // nobody has heard of its end
			r.Opened, r.Notified, r.delivery = former.Opened, former.Notified, former.delivery
		}
	}
	r.Flow, r.Message, r.Recovered, r.Resolution = t.flow, shorten(t.message), time.Time{}, ""
	r.Folder, r.Host, r.Seen = e.folder, e.host, e.now
	e.put(r)
	return r
}

// resolve notes that trouble has gone. The alert closes at once, unless it has relapsed.
func (e edit) resolve(k key, how string) {
	switch r := e.open(k); {
	case !r.isOpen(), !r.Recovered.IsZero():
	case r.Opened.After(e.now):
		delete(e.Alerts, r.ID)
	default:
		r.Recovered, r.Resolution, r.Failing = e.now, how, nil
		e.put(r.closedIfStable(e.now))
	}
}

func (r record) closedIfStable(now time.Time) record {
	var probation time.Duration
	if r.Relapses > 0 {
		probation = min(firstProbation<<(2*min(r.Relapses-1, 3)), relapseWindow)
	}
	if r.isOpen() && !r.Recovered.IsZero() && now.Sub(r.Recovered) >= probation {
		r.Closed = now
	}
	return r
}

// age closes the alerts whose probation is over, and drops old ones.
func (e edit) age() {
	for id, r := range e.Alerts {
		e.put(r.closedIfStable(e.now))
		if !r.isOpen() && e.now.Sub(r.Closed) > keepClosed {
			delete(e.Alerts, id)
		}
	}
}

func shorten(text string) string {
	letters := []rune(strings.TrimRight(text, ". \n"))
	if len(letters) > maxMessage {
		return string(letters[:maxMessage]) + "…"
	}
	return string(letters)
}
