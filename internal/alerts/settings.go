package alerts

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/nodes/notify"
)

// ErrNoDestination says that a folder's shared file has no Alerts.
var ErrNoDestination = errors.New("alerts have nowhere to go")

// Settings is what a folder's shared file has under Alerts.
type Settings struct {
	notify.Destination
	RemindEvery time.Duration `default:"24h" doc:"How often to remind of an open alert that nobody has acknowledged. 0s means never."`
}

// Check reports what is wrong with the settings.
func (s *Settings) Check(c *engine.Checker) {
	s.Destination.Check(c)
	if s.RemindEvery != 0 && s.RemindEvery < time.Minute {
		c.Errorf("RemindEvery", "give at least 1m, or 0s for no reminders")
	}
}

// destination is settings that can be used.
type destination struct {
	*Settings
	redact func(string) string
}

// readDestination returns all problems of a folder's shared file, and nil unless it has usable Alerts.
func readDestination(dir string, options host.Options) (to *destination, problems flows.Problems) {
	shared, problems := flows.ReadShared(dir)
	problems = append(problems, engine.CheckSharedConnections(shared)...)
	if shared.Alerts != nil {
		settings, redact, found := engine.DecodeSection[Settings]("Alerts", shared.Alerts, options)
		if problems = append(problems, found...); !found.HasErrors() {
			to = &destination{settings, redact}
		}
	}
	problems.Sort()
	return to, problems
}

// CheckShared returns the problems of a folder's shared file.
func CheckShared(dir string, options host.Options) flows.Problems {
	_, problems := readDestination(dir, options)
	return problems
}

// SendTest sends a notice to where a folder's alerts go. If the settings are wrong, the error is [flows.Problems].
func SendTest(ctx context.Context, dir string, options host.Options) error {
	to, problems := readDestination(dir, options)
	if to == nil && problems.HasErrors() {
		return problems
	} else if to == nil {
		return fmt.Errorf("%w; add Alerts to a file %s in %s", ErrNoDestination, flows.SharedFile, dir)
	}
	return to.send(ctx, "flowrun: this is a test. Alerts will arrive here.", map[string]string{"event": "test"})
}

func (d *destination) send(ctx context.Context, text string, fields map[string]string) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	notice := notify.Notice{Text: d.redact(text), Subject: d.redact(text), Fields: fields}
	if d.Subject != "" {
		notice.Subject = d.redact(d.Subject) + " " + notice.Subject
	}
	if err := d.Send(ctx, notice); err != nil {
		return errors.New(d.redact(err.Error()))
	}
	return nil
}
