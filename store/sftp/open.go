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
	var giveUp time.Time
	turn, err := d.openFiles.take(ctx, false)
	for err == nil {
		var h *handle
		var alone, besideOtherFlows bool
		h, err = d.openOnce(ctx, size, func(h *handle) error {
			before := d.openAtServer.Load()
			err := open(h)
			alone = isRefusal(err) && d.openFiles.refused(turn)
			besideOtherFlows = !h.openSSH && max(before, d.openAtServer.Load()) > 1
			return err
		})
		switch {
		case !isRefusal(err) || alone && !besideOtherFlows:
			return h, err
		case alone && giveUp.IsZero():
			giveUp = time.Now().Add(d.location.Timeout())
		case alone && time.Now().After(giveUp):
			return nil, notAlone(err)
		case alone:
			time.Sleep(100 * time.Millisecond)
		}
		turn, err = d.takeAgain(ctx, err)
	}
	return nil, err
}

// openAtServers counts the files that this process has open or is asking for, by the server's address.
// SFTPGo's limit is for all connections from one machine together.
var openAtServers sync.Map

// notAlone is a refusal that may not be the file's fault. It keeps only the text, so that it blames no file.
func notAlone(refusal error) error {
	return store.Transient(fmt.Errorf("%s while other files stayed open; ask its owner how many it allows", refusal.Error()))
}

// openOnce is for a caller that has taken room for the file, and passes that room to the handle.
func (d *driver) openOnce(ctx context.Context, size int64, open opener) (*handle, error) {
	lease, err := d.lease(ctx, size)
	if err != nil {
		d.openFiles.give()
		return nil, err
	}
	d.openAtServer.Add(1)
	return await(ctx, d.workers, func() (*handle, error) {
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
		// More open files than it takes to hide the distance cost only memory.
		d.openFiles.raise(step, 256+int(d.bytesPerRoundTrip()/(20<<10)))
		return h, nil
	}, (*handle).closeLater)
}

// takeAgain waits only while transfers move, since the open files may be waiting for the caller.
func (d *driver) takeAgain(ctx context.Context, refusal error) (ticket, error) {
	for {
		before := d.pieces.Load()
		bounded, cancel := context.WithTimeout(ctx, d.location.Timeout())
		turn, err := d.openFiles.take(bounded, true)
		cancel()
		if err == nil || ctx.Err() != nil {
			return turn, err
		} else if d.pieces.Load() == before {
			return turn, notAlone(refusal)
		}
	}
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
