package source

import (
	"cmp"
	"context"
	"io"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/download"
	"github.com/flowrun/flowrun/nodes/kit/memory"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
)

// Intake is what every source does with a file once it can be read: it skips a duplicate, passes the
// file on in a unit of its own, and completes its receipt.
type Intake struct {
	Call     *engine.Call
	Receipts *memory.Receipts
	Output   engine.Output[*pins.FileInfo]
	// Tolerant says that the source may carry on after a file that fails.
	Tolerant bool
}

// Item is a file at the intake. Any of its functions may be nil.
type Item struct {
	// File has been through [memory.Receipts.Prepare].
	*memory.File
	Info *pins.FileInfo
	// Around runs in the file's unit, and calls emit.
	Around func(emit func() error) error
	// KeepSkipped keeps the content of a duplicate that differs, and returns its path in the data folder.
	KeepSkipped func() (string, error)
}

// Admit reports whether a file is to be taken, and otherwise counts it as skipped.
func (in *Intake) Admit(item Item) (verdict memory.Verdict, take bool, err error) {
	if isAside, err := in.passOverIfSetAside(item); isAside || err != nil {
		return verdict, false, err
	}
	if verdict, err = in.Receipts.Judge(item.File); err != nil || !verdict.Skip {
		return verdict, err == nil, err
	}
	var receipt *state.Receipt
	if verdict.Differs {
		receipt = in.Call.NewReceipt(item.Info)
	}
	if verdict.Differs && item.KeepSkipped != nil {
		if receipt.Original, err = item.KeepSkipped(); err != nil {
			return verdict, false, err
		}
	}
	return verdict, false, in.Receipts.Skip(item.File, verdict, receipt)
}

// passOverIfSetAside reports whether the file is one that has been set aside. Its original is kept now, if
// the source did not have one when the file failed.
func (in *Intake) passOverIfSetAside(item Item) (bool, error) {
	receipt, err := in.Receipts.SetAsideAs(item.File)
	if receipt == nil || err != nil {
		return false, err
	}
	if receipt.Original == "" && item.Digest != "" && !in.Call.Trial() {
		if receipt.Original, err = download.KeepSetAside(in.Call, receipt, item.Info); err != nil {
			return false, err
		}
	}
	return true, in.Receipts.PassOver(item.File, receipt)
}

// Take passes on a file that Admit has let in.
func (in *Intake) Take(item Item, verdict memory.Verdict) error {
	emit := func() error {
		switch {
		case verdict.Refusal != nil:
			return verdict.Refusal
		case verdict.OldBytes > 0:
			in.Call.Log().Info("this file has grown, so only its new rows are passed on", "file", item.Info.RelativePath)
			return engine.EmitNewRows(in.Output, startOf(item.Info, verdict.OldBytes), item.Info)
		}
		return in.Output.Emit(item.Info)
	}
	return in.Call.Unit(item.Info, in.Tolerant, func() (err error) {
		if item.Around == nil {
			err = emit()
		} else {
			err = item.Around(emit)
		}
		if err == nil {
			in.Receipts.Remember(item.File)
		}
		return err
	})
}

// startOf returns the first bytes of a file, as a file.
func startOf(whole *pins.FileInfo, size int64) *pins.FileInfo {
	start := *whole
	start.Size = size
	start.Open = func(ctx context.Context) (io.ReadCloser, error) {
		content, err := whole.Open(ctx)
		return readCloser{io.LimitReader(content, size), content}, err
	}
	return &start
}

type readCloser struct {
	io.Reader
	io.Closer
}

// TakeOne is the whole work of a source for one file that it has got by itself, from no folder. The
// file needs a FileName, a Size, a Url for the history, and Open, which may be called more than once.
// TakeOne reports false for a file that the settings skip.
func TakeOne(c *engine.Call, settings *memory.Memory, output engine.Output[*pins.FileInfo], file pins.FileInfo) (taken bool, err error) {
	file.Source, file.RelativePath = c.Node(), cmp.Or(file.RelativePath, file.FileName)
	receipts, err := settings.Open(c, &engine.Location{}, c.Ledger().Data)
	if err != nil {
		return false, err
	}
	item := Item{File: &memory.File{Entry: store.Entry{Name: file.RelativePath, Size: file.Size, Modified: file.ModifiedDateTime}}, Info: &file}
	if err := receipts.Prepare(item.File); err != nil {
		return false, err
	}
	inspector := item.Inspect()
	if err := file.Open.CopyTo(c, inspector); err != nil {
		return false, err
	}
	inspector.Finish()
	intake := Intake{Call: c, Receipts: receipts, Output: output}
	verdict, take, err := intake.Admit(item)
	if !take {
		return false, err
	}
	if err := intake.Take(item, verdict); err != nil {
		return false, c.FileFailed(&file, err)
	}
	return true, nil
}
