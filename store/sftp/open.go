package sftp

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/pkg/sftp"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/internal/pool"
)

// handle is an open file or folder. It counts against the limit, and keeps its lease, until the server has closed it.
type handle struct {
	*session
	driver   *driver
	lease    *pool.Lease[*session]
	id       string     // the server's name for it
	file     *sftp.File // nil for a folder
	written  bool       // the upload's last write has its place, so the file is to be synced
	inFlight int64      // the bytes that its transfer has under way on it
}

// opener opens a file or a folder on h's session, and notes it in h.
type opener func(h *handle) error

func fileOpener(name string, flags int) opener {
	return func(h *handle) (err error) {
		if h.file, err = h.client.OpenFile(name, flags); err == nil {
			h.id = reflect.ValueOf(h.file).Elem().FieldByName("handle").String() // the library has no accessor
		}
		return h.classify(err)
	}
}

// open gets a handle for a call that moves about size bytes. A server with too many files open says
// "failure" or "permission denied", as it does for a file that is at fault. So a refusal is tried again
// among ever fewer files, and is returned only if the file was refused when it was asked for alone.
func (d *driver) open(ctx context.Context, size int64, open opener) (*handle, error) {
	turn, err := d.openFiles.take(ctx, false)
	if err != nil {
		return nil, err
	}
	for giveUp := time.Now().Add(d.location.Timeout()); ; {
		var alone, besideOtherFlows bool
		h, refusal := d.openOnce(ctx, size, func(h *handle) error {
			before := d.openAtServer.Load()
			err := open(h)
			alone = isRefusal(err) && d.openFiles.refused(turn)
			besideOtherFlows = !h.openSSH && max(before, d.openAtServer.Load()) > 1
			return err
		})
		if !isRefusal(refusal) || alone && !besideOtherFlows {
			return h, refusal
		} else if alone {
			time.Sleep(100 * time.Millisecond)
		}
		// The open files may be waiting for the caller, so the wait has an end. The store tries again while others move.
		bounded, cancel := context.WithDeadline(ctx, giveUp)
		turn, err = d.openFiles.take(bounded, true)
		cancel()
		if err != nil { // only the refusal's text is kept, so that it blames no file
			return nil, cmp.Or(ctx.Err(), store.Transient(fmt.Errorf("%s while other files stayed open; ask its owner how many it allows", refusal.Error())))
		}
	}
}

// openAtServers counts the files that this process has open or is asking for, by the server's address.
// SFTPGo's limit is for all connections from one machine together.
var openAtServers sync.Map

// openOnce is for a caller that has taken room for the file, and passes that room to the handle.
func (d *driver) openOnce(ctx context.Context, size int64, open opener) (*handle, error) {
	lease, err := d.lease(ctx, size)
	if err != nil {
		d.openFiles.give()
		return nil, err
	}
	d.openAtServer.Add(1)
	return await(ctx, func() (*handle, error) {
		h, start := &handle{session: lease.Conn, driver: d, lease: lease}, time.Now()
		if err := open(h); err != nil {
			h.release()
			return nil, err
		}
		if took, shortest := int64(time.Since(start)), d.roundTrip.Load(); shortest == 0 || took < shortest {
			d.roundTrip.Store(took)
		}
		step := 3
		if h.openSSH { // it has only the system's limit
			step = 1000
		}
		d.openFiles.raise(step, d.filesForDistance())
		return h, nil
	}, (*handle).closeLater)
}

func (h *handle) close() error {
	defer h.release()
	var syncErr, err error
	switch {
	case h.file == nil:
		_, err = h.stream.send(fxpClose, h.id)(fxpStatus)
	case h.written && h.openSSH: // the library would wait for the writes, and then for the fsync
		synced := h.stream.send(fxpExtended, fsyncExtension, h.id)
		_, err = h.stream.send(fxpClose, h.id)(fxpStatus)
		_, syncErr = synced(fxpStatus)
	case h.written:
		syncErr = h.classify(h.file.Sync())
		fallthrough
	default:
		err = h.classify(h.file.Close())
	}
	if hasStatus(syncErr, statusUnsupported) || hasStatus(syncErr, statusDenied) { // most servers have no fsync, and some bar it
		return err
	}
	return cmp.Or(syncErr, err)
}

// closeLater is for a handle whose outcome is known.
func (h *handle) closeLater() { go func() { _ = h.close() }() }

func (h *handle) release() {
	h.driver.openAtServer.Add(-1)
	h.lease.Release()
	h.driver.openFiles.give()
}
