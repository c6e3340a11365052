// Package filefromurl is the FileFromUrl node.
package filefromurl

import (
	"fmt"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/action"
	"github.com/flowrun/flowrun/nodes/kit/download"
	"github.com/flowrun/flowrun/nodes/kit/memory"
	"github.com/flowrun/flowrun/nodes/kit/source"
	"github.com/flowrun/flowrun/nodes/kit/web"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Source("FileFromUrl", `Downloads one file over HTTP or HTTPS.
The file has the name that the server suggests, or else the last part of Url. It follows up to 10 redirects, but none from https to http. A download that is cut off starts again, and is never passed on. Logs and the history show Url without its account and its query; if its path holds a token, give all of it as =Secrets.Name, and they show only the file's name.`,
	(*node).run).WithSteps(action.New, download.NewStep)

type node struct {
	Output   engine.Output[*pins.FileInfo] `doc:"The file, once it is stored locally."`
	Files    engine.Output[*pins.FileList] `doc:"The file as a list, which is empty for a duplicate. A FileAction that copies is wired here."`
	Continue engine.Continue
	Failed   engine.Failed

	URL                address           `name:"Url" required:"true" secret:"true" doc:"The file's address. For DeduplicateBy, it is the path, query and all."`
	Headers            map[string]string `secret:"true" doc:"Headers to send, such as Authorization. They are kept out of logs, and are not sent on to another host."`
	AllowUnknownLength bool              `doc:"Accept a reply that ends only by closing the connection, although a cut-off file then looks whole."`
	download.Settings
	web.Network
	memory.Memory `group:"Memory"`
	BatchMode     engine.BatchMode `default:"Auto"`
}

// address is a URL of which only the password needs redacting, since its query is never shown.
type address struct{ web.URL }

func (a *address) Secrets() []string {
	if a.Parsed() == nil {
		return nil
	}
	password, _ := a.Parsed().User.Password()
	return []string{password}
}

func (n *node) Check(c *engine.Checker) {
	n.Settings.Check(c)
	n.Memory.Check(c, false)
	n.CheckProxy(c)
	web.CheckHeaders(c, n.Headers)
	if n.ForgetWhenGone {
		c.Errorf("ForgetWhenGone", "a URL has no folder in which to look for files that are gone; remove this")
	}
}

func (n *node) Origin() action.Origin {
	return action.Origin{Rules: action.RulesOn(n.Files), ReadOnly: true}
}

func (n *node) run(c *engine.Call) (err error) {
	data := c.Ledger().Data
	f := &fetch{node: n, call: c, list: &pins.FileList{}}
	f.entry.Name, f.entry.Size = nameIn(n.URL.Parsed().Path), -1
	if f.receipts, err = n.Memory.Open(c, &engine.Location{}, data); err != nil {
		return err
	}
	if f.folder, err = n.OpenFolder(c); err != nil {
		return err
	}
	if f.rules, err = action.OpenRules(c, n.Files, data); err != nil {
		return err
	}
	defer func() { f.folder.Drop(f.staged) }()
	if err := f.prepare(); err != nil {
		return err
	}
	done := n.Needs(memory.ByPath) && f.receipts.HasTwin(f.file)
	switch {
	case done:
		c.FileSkipped(false)
	case c.Sampling().ListOnly:
		return f.plan()
	default:
		if err := c.Interruptible(f.download); err != nil {
			return fmt.Errorf("download %s: %w", f.shown(), err)
		}
	}
	defer func() { c.Status("%d/1 files collected", len(f.list.Files)) }()
	return c.Batch(n.BatchMode, func() error {
		if !done {
			if err := f.take(); err != nil {
				return err
			}
		}
		return n.Files.Emit(f.list)
	})
}

// take passes the download on, between its actions.
func (f *fetch) take() error {
	c, info := f.call, f.describe()
	intake := source.Intake{Call: c, Receipts: f.receipts, Output: f.Output}
	item := source.Item{File: f.file, Info: info, KeepSkipped: func() (string, error) { return f.folder.KeepSkipped(f.staged, f.file) }}
	verdict, admitted, err := intake.Admit(item)
	if !admitted {
		return err
	}
	if err := f.rules.Precheck(c, f.asList(), neverDuplicate); err != nil {
		return err
	}
	if err := f.actNow(action.First, f.staged, info); err != nil {
		return err
	}
	wanted, err := f.localPath()
	if err != nil {
		return err
	}
	local := f.staged
	item.Around = func(emit func() error) error {
		return f.folder.Keep(f.staged, wanted, f.origin(), f.file, info, func(original string) error {
			f.staged, local = "", original
			if err := emit(); err != nil {
				return err
			}
			step, err := f.stepFor(action.OnSuccess, local, info)
			if step != nil {
				step.Receipt = new(c.Receipt().Ref())
				c.Ledger().Add(batch.Source, step)
			}
			return err
		})
	}
	if err = intake.Take(item, verdict); err == nil {
		f.list.Files = append(f.list.Files, info)
		return nil
	}
	if pins.IsBadFile(err) {
		if err := f.actNow(action.OnFailure, local, info); err != nil {
			c.Log().Warn("could not act on the file that failed", "file", f.entry.Name, "error", err)
		}
	}
	return c.FileFailed(info, err, f.receipts.Failure(f.file, false))
}
