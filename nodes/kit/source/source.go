// Package source is what the nodes that take files from a folder share: their pins and settings,
// and the loop that fetches ahead yet emits one file at a time, each in its own unit.
package source

import (
	"context"
	"fmt"
	"slices"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/nodes/kit/action"
	"github.com/flowrun/flowrun/nodes/kit/memory"
	"github.com/flowrun/flowrun/nodes/kit/selection"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/store"
)

// OnError says what a source does after a file fails.
type OnError int

// The ways to go on.
const (
	Stop OnError = iota + 1
	CarryOn
)

// Choices implements engine.Dropdown.
func (OnError) Choices() []string { return []string{"Stop", "Continue"} }

// Source is the pins and settings of a node that takes files from a folder.
type Source struct {
	Output   engine.Output[*pins.FileInfo] `doc:"Each file, one at a time and in order."`
	Files    engine.Output[*pins.FileList] `doc:"The files that were taken, once, after the last of them. A FileAction is wired here."`
	Continue engine.Continue               `doc:"Fires once the files are done, also when none matched. Never after an error."`
	Failed   engine.Failed

	engine.Location     `group:"Location"`
	selection.Selection `group:"Selection"`
	memory.Memory       `group:"Memory"`

	OnFileError OnError          `default:"Stop" doc:"Stop ends the run at a file that fails, and the rest wait. Continue rolls that file back and goes on, and the run counts as failed. Only a file's own content or permissions count: a fault of the network, the settings or a destination always stops the run."`
	BatchMode   engine.BatchMode `default:"Auto"`
	Partitions  int              `default:"1" min:"1" max:"64" fixed:"true" doc:"On a cluster, share the files out among so many runs, by a hash of the path, so that as many workers take them at once. Files then have no order, and nothing in the flow may depend on the whole run. A single machine takes them all."`
}

// Check applies the rules between the settings.
func (s *Source) Check(c *engine.Checker) {
	s.Selection.Check(c)
	s.Memory.Check(c)
	s.checkPartitions(c)
}

// File is a file on its way through a source.
type File struct {
	// Entry is the version that is taken. Its Name is the path below the source's folder.
	store.Entry
	// Digest is the content's SHA-256 in hexadecimal, if Fetch worked it out. It must, for memory.ByContent.
	Digest string
	// Staged is where Fetch put the content, if it did, and Fetched its size, which in Ascii mode
	// is not the server's.
	Staged  string
	Fetched int64
	// Local is where in the data folder the content is now, if it is there.
	Local string

	listedSize int64
	twin       bool // it is known to be a duplicate
	fetched    chan error
}

// Taker is what differs between sources.
type Taker interface {
	// Fetch gets a file ready. It runs ahead of the flow, for many files at once, and shows nothing.
	// It passes the errors of the source through [File.Blame].
	Fetch(ctx context.Context, file *File) error
	// Drop is called last for every fetched file, to clear what Take has not used.
	Drop(file *File)
	// Take runs in the file's unit. It completes info and calls emit.
	Take(file *File, info *pins.FileInfo, emit func() error) error
	// Direct adds to a step what the node's own settings do to the file at that moment.
	Direct(when action.When, file *File, step *action.Step)
	// Plan says what Take would do, for a dry run.
	Plan(file *File) string
}

// Scan is one call of a source.
type Scan struct {
	*Source
	Call *engine.Call
	At   batch.Place
	// Own tells the node's own products.
	Own selection.Own
	// Verb is for the status line, as in "collected".
	Verb string
	// Polls says that this is one scan of many, which keeps quiet if it takes nothing.
	Polls bool
	// Seen, unless nil, has the files that earlier polls have dealt with, and gains those of this one.
	Seen Seen

	rules      *action.Rules
	failed     int
	marks      *memory.Marks
	progress   host.Progress
	taken      int
	twins      int // the chosen files that proved to be duplicates once fetched
	duplicates int // all that were skipped as taken before
	list       pins.FileList
}

// Begin opens the source's location.
func (s *Source) Begin(c *engine.Call, verb string) (*Scan, error) {
	at, err := c.Open(&s.Location)
	if err != nil {
		return nil, err
	}
	return &Scan{Source: s, Call: c, At: at, Verb: verb, marks: s.Memory.Open(c, &s.Location, at)}, nil
}

// Run selects the files and takes them.
func (s *Scan) Run(taker Taker) error {
	c := s.Call
	defer func() { c.Status("%d/%d files %s", s.taken, s.progress.Total, s.Verb) }()
	var files []store.Entry
	err := c.Interruptible(func(ctx context.Context) (err error) {
		if s.rules, err = action.OpenRules(c, s.Files, s.At); err != nil {
			return err
		}
		if files, err = s.choose(ctx); err != nil || len(files) < s.MinFiles {
			return err
		}
		return s.judge(ctx, files)
	})
	if err == nil {
		files, err = s.Unlocked(c, s.At, files)
	}
	if err != nil {
		return err
	}
	if err := s.enough(len(files)); err != nil {
		return err
	}
	if c.Sampling().ListOnly {
		s.plan(files, taker)
		return nil
	}
	if c.Sampling().Limit != nil {
		files = s.sample(files, taker)
	}
	// A stop is no failure of the batch: the files taken so far commit.
	var left int
	var stopped bool
	err = c.Batch(s.BatchMode, func() (err error) {
		if left, stopped, err = s.takeAll(files, taker); err != nil || stopped {
			return err
		}
		if err := s.enough(len(files) - s.twins); err != nil || !s.Files.Wired() || s.Polls && s.taken == 0 {
			return err
		}
		return s.Files.Emit(&s.list)
	})
	switch {
	case err != nil:
		return err
	case stopped:
		return engine.ErrStopped
	case left > 0:
		return nil
	}
	return s.marks.ForgetGone(c)
}

// Met returns how many files the scan has taken, or has tried to.
func (s *Scan) Met() int { return s.taken + s.failed }

// TooFew is the error for fewer files than MinFiles.
type TooFew struct{ error }

// enough applies MinFiles.
func (s *Scan) enough(ready int) error {
	if ready >= s.MinFiles || s.Call.Sampling().Limit != nil {
		return nil
	}
	remedy := "check that the delivery has come"
	if s.duplicates > 0 {
		remedy += fmt.Sprintf(", and is no repeat (skipped as taken before: %d)", s.duplicates)
	}
	return TooFew{fmt.Errorf("%d new files are ready in %s, and MinFiles asks for %d; %s", ready, s.At.URL(""), s.MinFiles, remedy)}
}

// choose returns, in order, the files that are wanted, new and complete.
func (s *Scan) choose(ctx context.Context) ([]store.Entry, error) {
	c, at := s.Call, s.At.Store
	own, err := s.own(ctx)
	if err != nil {
		return nil, err
	}
	files, err := s.List(ctx, at, own, c.Names(), c.Log())
	files = s.share(files)
	if s.Seen != nil {
		files = s.Seen.changed(files)
	}
	if err == nil {
		files, err = s.ByAge(ctx, at, files, c.Now())
	}
	if err == nil && s.Needs(memory.ByVersion) {
		files, err = selection.Sharpen(ctx, at, files, func(store.Entry) bool { return true })
	}
	if err == nil {
		err = s.marks.Preload(files)
	}
	if err != nil {
		return nil, err
	}
	listed := len(files)
	files = slices.DeleteFunc(files, func(e store.Entry) (done bool) {
		if err == nil {
			done, err = s.isDone(e, "")
		}
		return done
	})
	s.progress.Done = listed - len(files)
	if err == nil {
		files, err = s.Settled(ctx, at, files, c.Log())
	}
	if err == nil {
		files, err = s.Sort(ctx, at, files)
	}
	s.progress.Total = s.progress.Done + len(files)
	for _, e := range files {
		s.progress.TotalBytes += max(e.Size, 0)
	}
	return files, err
}

// isDone reports whether this version of a file has been taken. One that has replaced a file whose
// delete or rename is still pending has not, whatever its mark says.
func (s *Scan) isDone(file store.Entry, digest string) (done bool, err error) {
	pending, done := action.Pending(s.Call.Ledger(), s.At, file)
	if !pending || !done && s.Needs(memory.ByContent) {
		done, err = s.marks.IsDuplicate(file, digest)
	}
	if done {
		s.duplicates++
		s.Call.FileSkipped()
		s.Seen.add(file)
	}
	return done, err
}

// sample returns the files that a test run takes, and says what a real run would do to them.
func (s *Scan) sample(files []store.Entry, taker Taker) []store.Entry {
	if s.MaxFiles > 0 {
		files = files[:min(len(files), s.MaxFiles)]
	}
	files = s.Call.Sampling().Limit(files)
	for _, e := range files {
		s.Call.Plan("%s: %s", e.Name, s.planFor(e, taker))
	}
	return files
}

func (s *Scan) plan(files []store.Entry, taker Taker) {
	for _, e := range files {
		if s.MaxFiles > 0 && s.taken == s.MaxFiles {
			break
		}
		if done, _ := s.isDone(e, ""); !done { // choose has read the same marks without a fault
			s.marks.Set(e, e.Name)
			s.taken++
			s.Call.Plan("%s (%d bytes): %s", e.Name, e.Size, s.planFor(e, taker))
		}
	}
	s.Verb = "would be " + s.Verb
}
