package engine

import (
	"context"
	"io"
	"os"
	"slices"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/state"
)

// In a replay, the engine stands in for the sources: it emits kept originals at their outlets, each in a unit
// like any other. No source is called, so no server is reached and no file is moved.

// IsReplay reports whether the run takes kept originals.
func (c *Call) IsReplay() bool { return c.run.start.Replay != nil }

// Replayed returns the files of a replay from which the current value may come: that of the current unit or,
// behind a node that gathers many files, all of the run's. It returns none in another run.
func (c *Call) Replayed() []*host.ReplayFile {
	if file := c.run.origin.replayed; file != nil {
		return []*host.ReplayFile{file}
	}
	return c.run.start.Replay
}

func (r *run) replay() error {
	if err := r.assignStateIDs(); err != nil {
		return err
	}
	for left := slices.Clone(r.start.Replay); len(left) > 0; {
		source, mode := find(r.flow.nodes, left[0].Source, nodeID), BatchNever
		if source.mode != nil {
			mode = *source.mode
		}
		err := source.call.Batch(mode, func() error {
			for _, file := range left {
				if file.Source != source.id {
					continue
				}
				if err := source.replay(file); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return source.blame(err)
		}
		left = slices.DeleteFunc(left, func(file *host.ReplayFile) bool { return file.Source == source.id })
	}
	return nil
}

func (n *node) replay(file *host.ReplayFile) error {
	c, first := n.call, file.First
	select {
	case <-c.Stopping():
		return ErrStopped // outputs that gather the run's files roll back, so a part never passes for the whole
	default:
	}
	onDisk := first.OriginalIn(n.flow.options.DataDir)
	original, err := os.Stat(onDisk)
	if err != nil {
		return err
	}
	info := &pins.FileInfo{FilePath: onDisk, Size: original.Size(), Url: first.URL, Source: n.id,
		CreateDateTime: first.Modified, LastAccessDateTime: first.Modified, ModifiedDateTime: first.Modified,
		Open: func(context.Context) (io.ReadCloser, error) { return os.Open(onDisk) }}
	info.RelativePath, info.FileName = first.Names()
	describe := func(r *state.Receipt) {
		r.Replays, r.Account, r.Digest, r.Original, r.LocalName = first.Ref(), first.Account, first.Digest, first.Original, first.LocalName
	}
	err = c.Unit(info, false, func() error {
		describe(c.Receipt())
		c.run.origin.replayed = file
		if err := n.fileOutlet().emit(info); err != nil || !first.SetAside {
			return err
		}
		return c.markAsTaken(first)
	})
	if err != nil && c.Err() == nil {
		return c.FileFailed(info, err, describe)
	}
	return err
}

// markAsTaken has a file that is still set aside count as taken, now that its rows are delivered. So if it
// grows, its source passes on only the new rows.
func (c *Call) markAsTaken(aside state.Receipt) error {
	mark, err := state.GetMark(c.Ledger(), aside.Place.Key(state.Aside))
	if mark == nil || mark.Receipt != aside.Ref() {
		return err
	}
	receipt := c.Receipt()
	receipt.Place, receipt.Tag, receipt.Ending = aside.Place, aside.Tag, aside.Ending
	mark.Receipt = receipt.Ref()
	c.Ledger().Set(mark.Change(aside.Place.Key(state.Taken)))
	c.Ledger().Set(state.Change{Table: state.Marks, Key: aside.Place.Key(state.Aside)})
	return nil
}
