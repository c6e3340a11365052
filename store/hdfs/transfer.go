package hdfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"reflect"
	"strings"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"github.com/flowrun/flowrun/store"
)

const maxBuffer = 256 << 10

func status(info fs.FileInfo) *hdfs.FileStatus { return info.Sys().(*hdfs.FileStatus) }

// buffer returns the space to move a file through. Size is -1 when unknown.
func buffer(size int64) []byte {
	if size < 0 {
		size = maxBuffer
	}
	return make([]byte, min(max(size, 4096), maxBuffer))
}

// Read takes one stream. A DataNode sends a whole block without waiting for us, so ranges would gain nothing.
func (d *driver) Read(ctx context.Context, file string, offset, _ int64, w io.Writer) error {
	return d.withClient(ctx, file, func(c *client) error {
		f, err := c.openClosedFile(file)
		if err != nil {
			return err
		}
		defer f.Close()
		if _, err := f.Seek(offset, io.SeekStart); err != nil {
			return classified{store.ErrChanged} // it has become shorter
		}
		for data := buffer(f.Stat().Size() - offset); ctx.Err() == nil; {
			n, err := store.Fill(f, data)
			if n > 0 {
				if _, err := w.Write(data[:n]); err != nil {
					return classified{err}
				}
			}
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
		}
		return classified{ctx.Err()}
	})
}

// openClosedFile opens a file that its writer has closed. Until then, its size and time in a listing stand still.
func (c *client) openClosedFile(file string) (*hdfs.FileReader, error) {
	f, err := c.Open(file)
	if err != nil {
		return nil, err
	} else if f.Stat().IsDir() {
		return nil, classified{store.ErrIsFolder}
	}
	// An empty read fetches the list of blocks. Only of an open file does it ask a DataNode for the length.
	_, err = f.Read(nil)
	if underConstruction(f) || err != nil && strings.Contains(err.Error(), "getReplicaVisibleLength") {
		return nil, classified{store.NotReady("the file is still being written")}
	} else if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	// The length and the blocks came by name, in two calls, and have to be of one version.
	now, err := c.Stat(file)
	if err == nil && (status(now).GetFileId() != status(f.Stat()).GetFileId() || !entry(now).Same(entry(f.Stat()))) {
		return nil, classified{store.ErrChanged}
	}
	return f, err
}

// underConstruction is what the NameNode said along with the blocks, which the library does not pass on.
func underConstruction(f *hdfs.FileReader) bool {
	return reflect.ValueOf(f).Elem().FieldByName("underConstruction").Bool()
}

func (d *driver) Write(ctx context.Context, file string, r io.Reader, size int64) error {
	return d.withClient(ctx, file, func(c *client) error {
		create := func() (*hdfs.FileWriter, error) {
			return c.CreateFile(file, c.defaults.Replication, c.defaults.BlockSize, 0o644)
		}
		f, err := create()
		if errors.Is(err, fs.ErrExist) {
			err = c.removeFile(file)
			if err == nil || errors.Is(err, fs.ErrNotExist) {
				f, err = create()
			}
		}
		if err != nil {
			return err
		}
		if err = c.send(f, r, buffer(size)); err == nil {
			err = c.complete(f)
		}
		if err != nil {
			// Ending the client ends its lease on the file, and Abandon the library's goroutines.
			c.cancel(err)
			_ = f.Abandon()
		}
		return err
	})
}

// send has each block synced to the DataNodes' disks, which closing it does not do.
func (c *client) send(f *hdfs.FileWriter, r io.Reader, data []byte) error {
	for left := c.defaults.BlockSize; ; {
		n, readErr := store.Fill(r, data[:min(int64(len(data)), left)])
		ended := errors.Is(readErr, io.EOF)
		if readErr != nil && !ended {
			return classified{readErr}
		}
		if n > 0 {
			if _, err := f.Write(data[:n]); err != nil {
				return err
			}
		}
		left -= int64(n)
		if left == 0 || ended {
			if err := f.Sync(); err != nil || ended {
				return err
			}
			left = c.defaults.BlockSize
		}
	}
}

// complete closes a file, which the NameNode allows once a DataNode has reported its last block.
func (c *client) complete(f *hdfs.FileWriter) error {
	deadline := time.Now().Add(c.location.Timeout())
	for wait := 2 * time.Millisecond; ; wait = min(2*wait, 200*time.Millisecond) {
		if err := f.Close(); !hdfs.IsErrReplicating(err) || time.Now().After(deadline) {
			return err
		}
		time.Sleep(wait)
	}
}
