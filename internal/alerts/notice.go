package alerts

import (
	"cmp"
	"context"
	"fmt"
	"time"
)

const (
	sendTimeout = time.Minute
	firstRetry  = 5 * time.Second
	longestWait = 5 * time.Minute
	// newsInterval is the least time between the notices of an alert that gains files or missed deadlines.
	newsInterval = time.Hour
	// unrecordedInterval is the least time between the notices of processes that cannot record them.
	unrecordedInterval = 6 * time.Hour
	timeLayout         = "Mon 2006-01-02 15:04 MST"
)

// told is what the destination has last heard of an alert.
type told string

const (
	untold   told = ""
	toldOpen told = "open"
	toldOver told = "over"
)

// delivery is how far an alert's notices have come. There is no queue: the notice that is due follows
// from the alert, so a destination that was down hears once how things stand.
type delivery struct {
	Told told `json:",omitempty"`
	News bool `json:",omitempty"`
	// NotBefore keeps every process from sending, while one does and after a failure.
	NotBefore time.Time `json:",omitzero"`
	Failures  int       `json:",omitempty"`
}

// event is the occasion of a notice.
type event string

const (
	opened   event = "opened"
	updated  event = "updated"
	reminder event = "reminder"
	closed   event = "closed"
)

// addNews has an alert told again, also to whoever has acknowledged it.
func (r *record) addNews() {
	r.News, r.Acknowledged, r.AcknowledgedBy = true, time.Time{}, ""
}

// due returns the notice to send now, or "".
func (r record) due(now time.Time, remindEvery time.Duration) event {
	quiet := now.Sub(r.Notified)
	switch {
	case now.Before(r.NotBefore), now.Before(r.Opened):
	case !r.isOpen() && r.Told != toldOver:
		return closed
	case !r.isOpen(), !r.Acknowledged.IsZero():
	case r.Told != toldOpen:
		return opened
	case !r.Recovered.IsZero():
	case r.News && quiet >= newsInterval:
		return updated
	case remindEvery > 0 && quiet >= remindEvery:
		return reminder
	}
	return ""
}

func (r record) text(why event) string {
	about, since := cmp.Or(r.Flow, "flowrun"), r.Opened.Local().Format(timeLayout)
	switch {
	case why == closed && r.Told == untold:
		return fmt.Sprintf("ALERT, ALREADY OVER %s: %s. Since then: %s. [%s]", about, r.Message, r.Resolution, r.ID)
	case why == closed:
		return fmt.Sprintf("OVER %s: %s. The alert of %s was: %s. [%s]", about, r.Resolution, since, r.Message, r.ID)
	case why != opened:
		return fmt.Sprintf("STILL OPEN %s: %s. Open since %s. [%s]", about, r.Message, since, r.ID)
	case r.Relapses > 0:
		return fmt.Sprintf("ALERT %s: %s. This trouble has returned, so the all-clear waits until it stays away. [%s]", about, r.Message, r.ID)
	}
	return fmt.Sprintf("ALERT %s: %s. [%s]", about, r.Message, r.ID)
}

// sendDue sends the notices that are due, oldest first, until one fails.
func (m *Monitor) sendDue(ctx context.Context) {
	for ctx.Err() == nil {
		to, isMine := m.routing()
		if to == nil {
			return
		}
		r, why := m.claim(isMine, to.RemindEvery)
		if why == "" || m.heldBack(unrecordedInterval) {
			return
		}
		err := to.send(ctx, r.text(why), map[string]string{"flow": r.Flow, "alert": r.ID, "kind": string(r.Kind), "event": string(why)})
		m.settle(r, err)
		if err != nil {
			m.options.Log.Error("cannot send an alert; it will be tried again", "alert", r.ID, "error", err)
			return
		}
		m.noteSent()
	}
}

// claim reserves the next notice for this process. If that dies, the reservation runs out.
func (m *Monitor) claim(isMine func(record) bool, remindEvery time.Duration) (next record, why event) {
	m.edit(func(e edit) {
		next, why = record{}, ""
		for _, r := range e.Alerts {
			// One that the destination keeps refusing must not hold up the others.
			earlier := why == "" || cmp.Or(r.Failures-next.Failures, r.Opened.Compare(next.Opened)) < 0
			if due := r.due(e.now, remindEvery); due != "" && earlier && isMine(r) {
				next, why = r, due
			}
		}
		if why != "" {
			next.NotBefore = e.now.Add(2 * sendTimeout)
			e.put(next)
		}
	})
	return next, why
}

// settle records the outcome of a notice. The alert may have changed since it was claimed as sent.
func (m *Monitor) settle(sent record, err error) {
	m.edit(func(e edit) {
		r, exists := e.Alerts[sent.ID]
		switch {
		case !exists:
			return
		case err != nil:
			r.NotBefore, r.NoticeError = e.now.Add(min(firstRetry<<min(r.Failures, 10), longestWait)), err.Error()
			r.Failures++
		case sent.isOpen():
			r.delivery, r.Notified, r.NoticeError = delivery{Told: toldOpen, News: r.News && r.Message != sent.Message}, e.now, ""
		default:
			r.delivery, r.Notified, r.NoticeError = delivery{Told: toldOver}, e.now, ""
		}
		e.put(r)
	})
}

// dropAllClears keeps a destination that is set later from hearing of the folder's past.
func (e edit) dropAllClears() {
	for _, r := range e.Alerts {
		if !r.isOpen() && r.Folder == e.folder {
			r.Told = toldOver
			e.put(r)
		}
	}
}
