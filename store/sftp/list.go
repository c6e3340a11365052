package sftp

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"time"

	"github.com/pkg/sftp"

	"github.com/flowrun/flowrun/store"
)

// A READDIR gives about a hundred names, and the library waits for each before it sends the next. We send
// them in batches that grow until one finds the end.
const (
	firstBatch      = 3
	maxBatch        = 16 // as many as lftp has in flight, on any server
	maxOpenSSHBatch = 1024
	// folderBytesPerReply turns a folder's size on disk into a generous guess at the replies it needs.
	folderBytesPerReply = 2048
)

func (d *driver) List(ctx context.Context, dir string) ([]store.Entry, error) {
	var folder store.Entry
	var statErr error
	h, err := d.open(ctx, 0, func(h *handle) error {
		opened := h.stream.send(fxpOpendir, dir)
		folder, statErr = h.entry(h.client.Stat(dir))
		reply, err := opened(fxpHandle)
		if err == nil {
			h.id = string(reply.bytes())
			return reply.err
		} else if statErr == nil && folder.Kind == store.File && !store.IsTransient(err) {
			return errors.New("it is a file, not a folder; give its folder as RemotePath and its name as FileNamePattern")
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	entries, err := await(ctx, func() ([]store.Entry, error) {
		defer h.closeLater()
		return h.readFolder(ctx, folder.Size/folderBytesPerReply)
	}, nil)
	if err == nil && len(entries) == 0 && errors.Is(statErr, fs.ErrNotExist) {
		return nil, statErr // a server that lists a missing folder as empty
	}
	return entries, err
}

func (h *handle) readFolder(ctx context.Context, expectedReplies int64) (entries []store.Entry, _ error) {
	limit := int64(maxBatch)
	if h.openSSH {
		limit = maxOpenSSHBatch
	}
	for batch, replies := min(max(firstBatch, expectedReplies), limit), 0; ctx.Err() == nil; batch = min(8*batch, limit) {
		pending := make([]pendingReply, batch)
		for i := range pending {
			pending[i] = h.stream.send(fxpReaddir, h.id)
		}
		// The server may work on them in any order, so names can still follow the end.
		ended := false
		for _, wait := range pending {
			reply, err := wait(fxpName)
			if err == nil {
				entries, err = reply.appendNames(entries)
			}
			switch {
			case hasStatus(err, statusEOF):
				ended = true
			case err != nil && (!ended || !isRefusal(err)): // some servers take offence at a read past the end
				return nil, err
			case len(entries) > store.MaxNames:
				return nil, store.ErrTooManyNames
			}
		}
		if ended {
			return entries, nil
		}
		replies += len(pending)
		if replies > len(entries)+2*maxOpenSSHBatch {
			return nil, errors.New("the server sends empty parts of the listing without end; tell its owner")
		}
	}
	return nil, ctx.Err()
}

// The flags that say which attributes follow, and the types in a mode.
const (
	attrSize, attrOwner, attrMode, attrTimes, attrExtended = 1, 2, 4, 8, 1 << 31

	modeType, modeFile, modeFolder, modeLink = 0o170000, 0o100000, 0o040000, 0o120000
)

// appendNames appends the entries of a NAME reply, less "." and "..".
func (d *decoder) appendNames(entries []store.Entry) ([]store.Entry, error) {
	for n := d.uint32(); n > 0 && d.err == nil; n-- {
		name, line, flags := d.bytes(), d.bytes(), d.uint32()
		stat := sftp.FileStat{Size: math.MaxUint64}
		if flags&attrSize != 0 {
			stat.Size = d.uint64()
		}
		if flags&attrOwner != 0 {
			d.uint64()
		}
		if flags&attrMode != 0 {
			stat.Mode = d.uint32()
		}
		if flags&attrTimes != 0 {
			stat.Atime, stat.Mtime = d.uint32(), d.uint32()
		}
		if flags&attrExtended != 0 {
			for n := d.uint32(); n > 0 && d.err == nil; n-- {
				d.bytes()
				d.bytes()
			}
		}
		if stat.Mode&modeType == 0 && len(line) > len(name)+10 && line[0] == 'd' { // as ls -l shows a folder
			stat.Mode = modeFolder
		}
		if d.err == nil && string(name) != "." && string(name) != ".." {
			entries = append(entries, newEntry(string(name), &stat))
		}
	}
	return entries, d.err
}

func newEntry(name string, stat *sftp.FileStat) store.Entry {
	e := store.Entry{Name: name, Size: max(int64(stat.Size), -1), Accessed: int64(stat.Atime), Kind: store.Other}
	if stat.Mtime != 0 {
		e.Modified = time.Unix(int64(stat.Mtime), 0)
	}
	switch stat.Mode & modeType {
	case 0, modeFile:
		e.Kind = store.File
	case modeFolder:
		e.Kind = store.Folder
	case modeLink:
		e.Kind = store.Link
	}
	return e
}
