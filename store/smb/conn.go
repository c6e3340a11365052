package smb

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/cloudsoda/go-smb2"
	"golang.org/x/sync/semaphore"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/internal/socket"
)

// A server grants credits, and a request holds one for each 64 KiB of itself or its reply.
const (
	creditBytes = 64 << 10
	maxCredits  = 512
	listCredits = 1 << 20 / creditBytes
)

// conn is a session on one share. Its requests use the socket's context and never a caller's, since
// the library loses handles and credits when it gives up on a request.
type conn struct {
	*socket.Multiplexed
	share   *smb2.Share
	granted int
	credits *semaphore.Weighted
}

// call makes one call to the library.
func (c *conn) call(credits int, request func() error) error {
	credits = min(credits, c.granted)
	if c.credits.Acquire(c.Context(), int64(credits)) != nil {
		return store.Transient(context.Cause(c.Context()))
	}
	c.Expect()
	sessionLost, err := classify(request())
	c.Answered()
	c.credits.Release(int64(credits))
	if sessionLost {
		return store.Transient(c.Fail(err))
	}
	return err
}

func (c *conn) open(name string, flag int) (f *smb2.File, err error) {
	err = c.call(1, func() error {
		f, err = c.share.OpenFile(name, flag, 0o666)
		return err
	})
	return f, err
}

// release closes a file whose outcome is known. It waits, since an open file cannot be renamed or deleted.
func (c *conn) release(f *smb2.File) { _ = c.call(1, f.Close) }

func (c *conn) stat(lookUp func(string) (fs.FileInfo, error), name string) (e store.Entry, err error) {
	err = c.call(1, func() error {
		info, err := lookUp(name)
		if err == nil {
			e = entry(info)
		}
		return err
	})
	return e, err
}

const guest = "Guest"

// connect logs in and opens the share. Its error is a [store.ConnectError].
func connect(ctx context.Context, l store.Location) (_ *conn, err error) {
	s, err := socket.Dial(ctx, l, l.Address())
	if err != nil {
		return nil, err
	}
	c := &conn{Multiplexed: socket.Multiplex(s)}
	c.Expect()
	defer c.Answered()
	if err := c.login(l); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *conn) login(l store.Location) error {
	user := cmp.Or(l.UserName, guest)
	asGuest := strings.EqualFold(user, guest) && l.Password == ""
	dialer := smb2.Dialer{
		MaxCreditBalance: maxCredits,
		Negotiator:       smb2.Negotiator{RequireMessageSigning: !asGuest}, // a guest has no key to sign with
		Initiator:        &smb2.NTLMInitiator{User: user, Password: l.Password, Domain: l.Domain},
	}
	recorder := &loginRecorder{Multiplexed: c.Multiplexed, received: []byte{}}
	session, err := dialer.DialConn(c.Context(), recorder, l.RemoteHost)
	granted, madeGuest := readLogin(recorder.stop())
	c.granted, c.credits = granted, semaphore.NewWeighted(int64(granted))
	if err != nil {
		return c.loginError(err, "the login as "+user+" was refused", "check UserName, Password and Domain")
	} else if !asGuest && madeGuest {
		return store.ConnectErrorf("the server does not know %s, and would let it in only as a guest; check UserName, Password and Domain, or leave them empty to be a guest", user)
	}
	share, err := session.WithContext(c.Context()).Mount(l.Share, smb2.WithMapPosix())
	if _, cause := classify(err); hasStatus(cause, statusBadShareName) {
		return store.ConnectErrorf("the server has no share %q; check Share, or the first part of RemotePath", l.Share)
	} else if err != nil {
		return c.loginError(err, fmt.Sprintf("the share %q was refused to %s", l.Share, user), "check the account's rights to it")
	}
	c.share = share.WithContext(c.Context())
	return nil
}

func (c *conn) loginError(err error, what, remedy string) error {
	_, cause := classify(err)
	switch {
	case !store.IsTransient(cause), errors.As(err, new(*smb2.InvalidResponseError)):
		return store.ConnectErrorf("%s: %v; %s", what, cause, remedy)
	case !c.Alive():
		cause = context.Cause(c.Context())
	}
	return store.Transient(store.ConnectErrorf("cannot set up an SMB 2 or 3 session: %v", cause))
}

// loginRecorder keeps what the server sends during the login.
type loginRecorder struct {
	*socket.Multiplexed
	mu       sync.Mutex
	received []byte // nil after the login
}

// maxLogin is far more than a server sends until a login is through.
const maxLogin = 1 << 20

func (r *loginRecorder) Read(p []byte) (int, error) {
	n, err := r.Multiplexed.Read(p)
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.received) > maxLogin {
		return 0, r.Fail(socket.ErrLost)
	} else if r.received != nil {
		r.received = append(r.received, p[:n]...)
	}
	return n, err
}

func (r *loginRecorder) stop() (received []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	received, r.received = r.received, nil
	return received
}

// readLogin takes from a login's replies (MS-SMB2 2.2.1.2 and 2.2.6) two things that the library gets
// wrong. It counts more credits than were granted, for which a server hangs up. And it stops signing
// for a guest, even when told that signing is required.
func readLogin(replies []byte) (credits int, madeGuest bool) {
	const creditsAt, flagsAt, isGuestOrNull = 14, 64 + 2, 0x1 | 0x2
	credits = 1
	for len(replies) >= 4 {
		end := min(4+int(binary.BigEndian.Uint32(replies)&0xFFFFFF), len(replies))
		if reply := replies[4:end]; len(reply) > flagsAt {
			credits += int(binary.LittleEndian.Uint16(reply[creditsAt:])) - 1
			madeGuest = reply[flagsAt]&isGuestOrNull != 0 // the last one counts
		}
		replies = replies[end:]
	}
	return min(max(credits, 1), maxCredits), madeGuest
}
