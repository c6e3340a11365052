package output

import (
	"context"
	"fmt"
	"os"
	"path"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/nodes/kit/placement"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/store"
)

// Staged is an output that waits for its commit.
type Staged struct {
	At   string
	Path batch.Path
	Size int64

	step   *publish
	direct bool
}

// IsNew reports, once the output is published, whether its name is known to have been free.
func (s Staged) IsNew() bool { return s.step != nil && s.step.isNew }

// IsDirect reports whether the output will be written under its name, and so give whatever has that a new time.
func (s Staged) IsDirect() bool { return s.direct && !s.step.Skipped }

// latest is the outputs of the source file that has had the last one.
type latest struct {
	source  string
	outputs []Staged
}

// StagedFrom returns the outputs that have been staged for the current source file.
func StagedFrom(c *engine.Call, file *pins.FileInfo) []Staged {
	if l := engine.PerRun[latest](c); l.source == file.Url {
		return l.outputs
	}
	return nil
}

// Stage ends the output and hands it to the commit of the current batch. If it fails, the output is discarded.
func (f *File) Stage() error {
	defer f.Discard()
	if err := f.end(); err != nil {
		return err
	}
	if err := f.takeNumber(); err != nil {
		return err
	}
	step := f.newStep()
	wanted, release, err := step.Claim(f.call, f.target.at)
	if !wanted {
		return err
	}
	f.release = append(f.release, release)
	if err := f.target.checkReplaceable(step); err != nil {
		return err
	}
	if file := f.call.File(); file != nil {
		*engine.PerRun[latest](f.call) = latest{file.Url, append(StagedFrom(f.call, file), Staged{step.At, step.Path, f.size, step, step.Direct && !f.target.twoPhase})}
	}
	var marker *publish
	nameMarker := func() {}
	if f.target.done != nil {
		if marker, nameMarker, err = f.stageMarker(step); err != nil {
			return err
		}
	}
	if f.target.twoPhase {
		return f.handOver(batch.Publish, step, func(context.Context) error { return f.beginUploads(step, marker, nameMarker) })
	}
	if step.Direct {
		placement.WarnIfHidden(f.call, f.target.at, string(step.Path), step.IfExists)
	}
	// Most clashes can wait for the publish. These cannot: Fail must leave the source untouched, a marker
	// needs the final name, and after a crash a half-sent Direct file would pass for a clash.
	var settle func(context.Context) error
	if step.IfExists == placement.Fail || step.Direct || f.target.done != nil {
		at, log := f.target.at, f.call.Log()
		settle = func(ctx context.Context) error {
			defer nameMarker()
			return step.settleEarly(ctx, log, at)
		}
	}
	return f.handOver(batch.Publish, step, settle)
}

// end closes the content.
func (f *File) end() error {
	if f.err == nil && f.area == nil && !f.isUploaded() {
		f.err = f.toDisk() // an empty output is a file too
	}
	f.suspend()
	return f.err
}

func (f *File) newStep() *publish {
	t := f.target
	step := &publish{From: batch.Path(f.path), Target: placement.Target{At: t.at.Ref, Path: batch.Path(t.Path), IfExists: t.ifExists, Direct: t.direct}}
	step.rejects = f.call.TakesOnlyRejects()
	if step.At != "" {
		step.at = t.at.Store
	}
	if step.IfExists == placement.ReplaceIfNewer {
		step.Modified = f.modified
	}
	return step
}

// checkReplaceable refuses to replace a folder on this machine, which no publish could ever do.
func (t Target) checkReplaceable(step *publish) error {
	if !step.IfExists.MayReplace() || t.at.Location().TransferProtocol != store.Local {
		return nil
	}
	if info, err := os.Lstat(paths.OnDisk(t.at, t.Path)); err == nil && info.IsDir() {
		return fmt.Errorf("%s is a folder, which a file cannot replace; add a file's name to Path, as in /%s/%%FILENAME%%", step.Output(), t.Path)
	}
	return nil
}

// stageMarker stages the done file of step, and returns it with the function that names it after step's final name.
func (f *File) stageMarker(step *publish) (*publish, func(), error) {
	marker := Create(f.call, f.target)
	defer marker.Discard()
	if err := marker.end(); err != nil {
		return nil, nil, err
	}
	announce := marker.newStep()
	announce.IfExists = placement.Skip
	if announce.Direct { // an empty file that is there already is as good
		announce.IfExists = placement.Replace
	}
	template, names := *f.target.done, f.call.Names()
	names.Sequence = f.names.Sequence
	return announce, func() {
		names.File = path.Base(string(step.Path))
		announce.Path = batch.Path(path.Join(step.Path.Dir(), paths.Fit(template.Expand(names))))
	}, marker.handOver(batch.Announce, announce, nil)
}

// handOver gets the content to where step expects it, calls settle if there is one, and stages step.
func (f *File) handOver(phase batch.Phase, step *publish, settle func(context.Context) error) (err error) {
	ledger := f.call.Ledger()
	if f.isUploaded() {
		err = f.upload(step, settle)
	} else {
		ledger.Sync(f.area.At, f.path, f.size)
		if !step.Modified.IsZero() { // so that the next comparison is between two sources' times
			err = os.Chtimes(paths.OnDisk(f.area.At, f.path), step.Modified, step.Modified)
		}
		if err == nil && settle != nil {
			err = settle(f.call)
		}
	}
	if err != nil {
		return err
	}
	ledger.Add(phase, step)
	release := f.release
	f.release = nil
	ledger.Undo(func() { callBackward(release) })
	return nil
}
