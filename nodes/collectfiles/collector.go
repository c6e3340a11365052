package collectfiles

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"runtime"
	"sync"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/download"
	"github.com/flowrun/flowrun/nodes/kit/memory"
	"github.com/flowrun/flowrun/nodes/kit/selection"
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
	return c, c.findOwnProducts()
}

// touchesRemote reports whether a step may act on the remote file.
func (c *collector) touchesRemote() bool {
	return c.RemotePostProc != leave || c.setsAside() || c.scan.Acts()
}

func (c *collector) Fetch(ctx context.Context, file *source.File) (err error) {
	if c.touchesRemote() && selection.IsRough(file.Entry) {
		if file.Entry, err = selection.Look(ctx, c.scan.At.Store, file.Entry); err != nil {
			return file.Blame(err)
		}
	}
	if err := c.download(ctx, file); err != nil {
		return err
	}
	// A file that was replaced since the listing would be taken now under the old version's size and
	// time, and then again under its own. The download itself checks a tag.
	if ((c.RemotePostProc != leave || c.scan.Removes()) && c.CheckUnchanged || c.Needs(memory.ByVersion)) && !c.SequentialReads && file.Tag == 0 {
		return c.scan.Unchanged(ctx, file)
	}
	return nil
}

func (c *collector) download(ctx context.Context, file *source.File) error {
	fetch := func(w io.Writer) error {
		hash := sha256.New()
		hashed := c.touchesRemote() || c.Needs(memory.ByContent)
		if hashed {
			w = io.MultiWriter(w, hash)
		}
		size, err := c.scan.At.Download(ctx, file.Name, file.Entry, w)
		if file.Fetched = size; hashed && err == nil {
			file.Digest = hex.EncodeToString(hash.Sum(nil))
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
	origin := c.scan.At.Location().UserName + " " + c.scan.At.URL(file.Name)
	return c.folder.Keep(file.Staged, wanted, origin, info, func(copyPath string) error {
		if file.Staged, file.Local = "", copyPath; c.LogFileInfo {
			c.call.Log().Info("collected", "file", file.Name, "bytes", info.Size)
		}
		return emit()
	})
}

func (c *collector) Plan(file *source.File) string {
	copyPath, err := c.folder.PathFor(c.namesOf(file), c.FlattenFolders)
	if err != nil {
		return "fail: " + err.Error()
	}
	return "download it to /" + copyPath
}
