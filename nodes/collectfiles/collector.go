package collectfiles

import (
	"bytes"
	"context"
	"io"
	"runtime"
	"sync"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/download"
	"github.com/flowrun/flowrun/nodes/kit/source"
	"github.com/flowrun/flowrun/pins"
)

// smallFile is the size up to which a download is gathered in memory and written in one go.
const smallFile = 32 << 10

// collector is the node's work in one call.
type collector struct {
	*node
	scan   *source.Scan
	call   *engine.Call
	data   batch.Place
	folder *download.Folder
	remote remoteFolders
	// disk bounds the small files being written, since each blocks a thread and they contend for one folder.
	disk    chan struct{}
	buffers sync.Pool
}

func newCollector(n *node, scan *source.Scan) (*collector, error) {
	c := &collector{node: n, scan: scan, call: scan.Call, data: scan.Call.Ledger().Data, disk: make(chan struct{}, min(runtime.GOMAXPROCS(0), 4))}
	c.buffers.New = func() any { return new(bytes.Buffer) }
	var err error
	if c.folder, err = n.OpenFolder(c.call); err != nil {
		return nil, err
	}
	c.folder.Irreplaceable = n.SequentialReads
	scan.Touches, scan.ChecksUnchanged = n.RemotePostProc != leave || n.setsAside(), n.CheckUnchanged
	scan.Removes = n.RemotePostProc != leave && n.RemotePostProc != archive
	if n.RemotePostProc == archive && n.DeduplicateFiles == nil { // the copies are an output
		scan.Receipts.Repeats = false
	}
	return c, c.findOwnProducts()
}

func (c *collector) Fetch(ctx context.Context, file *source.File) error {
	fetch := func(w io.Writer) (err error) {
		inspector := file.Inspect()
		if file.Fetched, err = c.scan.At.Download(ctx, file.Name, file.Entry, io.MultiWriter(w, inspector)); err == nil {
			inspector.Finish()
		}
		return file.Blame(err)
	}
	if file.Size < 0 || file.Size > smallFile {
		return c.stage(file, fetch)
	}
	buffer := c.buffers.Get().(*bytes.Buffer)
	defer c.buffers.Put(buffer)
	buffer.Reset()
	if err := fetch(buffer); err != nil {
		return err
	}
	c.disk <- struct{}{}
	defer func() { <-c.disk }()
	return c.stage(file, func(staged io.Writer) error {
		_, err := staged.Write(buffer.Bytes())
		return err
	})
}

func (c *collector) stage(file *source.File, write func(io.Writer) error) (err error) {
	var modified time.Time
	if file.Slack == 0 {
		modified = file.Modified
	}
	file.Staged, err = c.folder.Stage(modified, write)
	file.Local = file.Staged
	return err
}

func (c *collector) Drop(file *source.File) { c.folder.Drop(file.Staged) }

func (c *collector) Take(file *source.File, info *pins.FileInfo, emit func() error) error {
	wanted, err := c.folder.PathFor(c.namesOf(file), c.FlattenFolders)
	if err != nil {
		return err
	}
	origin := c.scan.At.Location().UserName + " " + c.scan.At.URL(file.Name) + c.scan.At.Location().JumpHost
	return c.folder.Keep(file.Staged, wanted, origin, &file.File, info, func(original string) error {
		file.Staged, file.Local = "", original
		if c.LogFileInfo {
			c.call.Log().Info("collected", "file", file.Name, "bytes", info.Size)
		}
		return emit()
	})
}

func (c *collector) KeepSkipped(file *source.File) (string, error) {
	return c.folder.KeepSkipped(file.Staged, &file.File)
}

func (c *collector) Plan(file *source.File) string {
	copyPath, err := c.folder.PathFor(c.namesOf(file), c.FlattenFolders)
	if err != nil {
		return "fail: " + err.Error()
	}
	return "download it to /" + copyPath
}
