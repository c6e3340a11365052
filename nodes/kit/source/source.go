// Package source is what the nodes that take files from a folder share: their pins and settings,
// and the loop that fetches ahead yet emits one file at a time, each in its own unit.
package source

import (
	"cmp"
	"context"
	"path"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/nodes/kit/action"
	"github.com/flowrun/flowrun/nodes/kit/ahead"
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
func (s *Source) Check(c *engine.Checker) { s.CheckAs(c, s.Origin()) }

// CheckAs is Check for a node that has an Origin of its own.
func (s *Source) CheckAs(c *engine.Checker, origin action.Origin) {
	s.Selection.Check(c)
	s.Memory.Check(c, origin.RemovesTaken())
	s.checkPartitions(c)
	s.checkDelivery(c, origin.RemovesTaken())
	c.Claim(claimOnFiles(origin.RemovesTaken()))
}

func claimOnFiles(removes bool) engine.Claim {
	settings := []string{"RemotePath", "FileNamePattern", "ExcludePattern"}
	if removes {
		return engine.Claim{Settings: settings, Clash: "take the same files, and each remove some before the other has them; give each its own account, folder or pattern"}
	}
	return engine.Claim{Settings: append(settings, "DeduplicateHashSalt"),
		Clash: "take the same files; give each its own account, folder or pattern or, if all are meant to get them, its own DeduplicateHashSalt"}
}

// File is a file on its way through a source.
type File struct {
	memory.File
	selection.Doubts
	// Staged is where Fetch put the content, if it did, and Fetched its size, which in Ascii mode
	// is not the server's.
	Staged  string
	Fetched int64
	// Local is where in the data folder the content is now, if it is there.
	Local string

	listedSize int64
	// passedOver says that it has proved to be a duplicate, or unfinished, before its turn.
	passedOver bool
	readAhead  bool // its Content is from an earlier reading than the flow's
	fetched    chan error
}

// Taker is what differs between sources.
type Taker interface {
	// Fetch gets a file ready. It runs ahead of the flow, for many files at once, and shows nothing.
	// It passes the errors of the source through [File.Blame], and the content through File.Inspect.
	Fetch(ctx context.Context, file *File) error
	// Drop is called last for every fetched file, to clear what Take has not used.
	Drop(file *File)
	// Take runs in the file's unit. It completes info and calls emit.
	Take(file *File, info *pins.FileInfo, emit func() error) error
	// KeepSkipped keeps the content of a duplicate that differs, and returns its path in the data folder, or "".
	KeepSkipped(file *File) (string, error)
	// AddOwnActions adds to a step what the node's own settings do to the file at that moment.
	AddOwnActions(when action.When, file *File, step *action.Step)
	// Plan says what Take would do, for a dry run.
	Plan(file *File) string
}

// Scan is one call of a source.
type Scan struct {
	*Source
	Call     *engine.Call
	At       batch.Place
	Receipts *memory.Receipts
	// Touches says that the node's own settings may act on the remote files, and Removes that they take
	// away those that commit. ChecksUnchanged has such files looked at again after their download.
	Touches, Removes, ChecksUnchanged bool
	// Own tells the node's own products.
	Own selection.Own
	// Verb is for the status line, as in "collected".
	Verb string
	// Polls says that this is one scan of many, which keeps quiet if it takes nothing.
	Polls bool
	// Seen, unless nil, has the files that earlier polls have dealt with, and gains those of this one.
	Seen Seen

	rules          *action.Rules
	looks          *ahead.Looks
	failed         int
	intake         Intake
	settling       *selection.Settling
	parts          map[string]store.Entry // the listing, if the delivery has to be whole
	progress       host.Progress
	taken          int
	lateDuplicates int // the chosen files that proved to be duplicates once fetched
	duplicates     int // all that were skipped as taken before
	setAside       int // those that the listing showed to be set aside
	takenFiles     pins.FileList
}

// Begin opens the source's location.
func (s *Source) Begin(c *engine.Call, verb string) (*Scan, error) {
	at, err := c.Open(&s.Location)
	if err != nil {
		return nil, err
	}
	receipts, err := s.Memory.Open(c, &s.Location, at)
	intake := Intake{Call: c, Receipts: receipts, Output: s.Output, Tolerant: s.OnFileError == CarryOn}
	return &Scan{Source: s, Call: c, At: at, Verb: verb, Receipts: receipts, intake: intake, looks: ahead.Of(c)}, err
}

// Run selects the files and takes them.
func (s *Scan) Run(taker Taker) error {
	defer func() { s.Call.Status("%d/%d files %s", s.taken, s.progress.Total, s.Verb) }()
	defer s.saveSightings()
	return s.awaitRest(s.run(taker))
}

func (s *Scan) run(taker Taker) error {
	c := s.Call
	files, err := s.ready()
	switch {
	case err != nil:
		return err
	case c.Sampling().ListOnly:
		s.plan(files, taker)
		return nil
	case c.Sampling().Limit != nil:
		files = s.sample(files, taker)
	}
	// A stop is no failure of the batch: the files taken so far commit, unless they are part of a whole.
	var left int
	var stopped bool
	err = c.Batch(s.BatchMode, func() (err error) {
		queue, chosen := files, len(files)
		files = nil // so that takeAll has the only reference
		left, stopped, err = s.takeAll(queue, taker)
		if stopped && s.parts != nil {
			return engine.ErrStopped
		} else if err != nil || stopped {
			return err
		}
		if err := cmp.Or(s.checkStillWhole(c), s.enough(chosen-s.lateDuplicates)); err != nil || !s.Files.Wired() || s.Polls && s.taken == 0 {
			return err
		}
		return s.Files.Emit(&s.takenFiles)
	})
	switch {
	case err != nil:
		return err
	case stopped:
		return engine.ErrStopped
	case left > 0:
		return nil
	}
	s.Receipts.SweepIdleFolders()
	return s.Receipts.ForgetGone(c)
}

// ready returns the files to take, once everything that can refuse the whole list has seen it.
func (s *Scan) ready() (files []store.Entry, err error) {
	c := s.Call
	err = c.Interruptible(func(ctx context.Context) (err error) {
		if s.rules, err = action.OpenRules(c, s.Files, s.At); err != nil {
			return err
		}
		if files, err = s.choose(ctx); err != nil || len(files) < s.MinFiles {
			return err
		}
		return s.precheck(ctx, files)
	})
	if err != nil {
		return nil, err
	}
	chosen := len(files)
	if files, err = s.Unlocked(c, s.At, files); err != nil {
		return nil, err
	}
	s.settling.Left += chosen - len(files)
	return files, cmp.Or(s.enough(len(files)), s.checkWhole(len(files)))
}

// Attempted returns how many files the scan has taken, or has tried to.
func (s *Scan) Attempted() int { return s.taken + s.failed }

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
	met := map[string]bool{}
	for _, e := range files {
		name := path.Base(e.Name)
		switch {
		case s.MaxFiles > 0 && s.taken == s.MaxFiles:
		case s.Needs(memory.ByName) && met[name], s.Receipts.HasTwin(&memory.File{Entry: e}):
			s.Call.FileSkipped(false)
		default:
			met[name] = true
			s.taken++
			s.Call.Plan("%s (%d bytes): %s", e.Name, e.Size, s.planFor(e, taker))
		}
	}
	s.Verb = "would be " + s.Verb
}
