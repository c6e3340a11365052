package sftp

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/internal/sshconn"
)

// safePacket is the size of read and write that every server takes. largePacket is for an OpenSSH that
// can tell its limits, which have been 255 KiB in every such version.
const safePacket, largePacket = 32 << 10, 240 << 10

const fsyncExtension = "fsync@openssh.com"

var errNoSFTP = store.ConnectErrorf("the server accepts the login but does not offer SFTP to this account; ask its owner to enable it")

// conn is a connection, which sessions share.
type conn struct {
	*sshconn.Conn
	probing     sync.Mutex
	probeFailed bool
}

// session is one SFTP channel, with any number of requests in flight. It ends with its connection.
type session struct {
	*conn
	client *sftp.Client
	stream *stream
	// openSSH says that the server is known to cope with several channels and with requests in any order,
	// to carry them out in turn, never to replace a file on rename, and never to remove a folder as a file.
	openSSH    bool
	packetSize int64
}

// firstSession logs in and starts SFTP. Its errors are [store.ConnectError].
func firstSession(ctx context.Context, l store.Location, env store.Env) (*session, error) {
	c, err := sshconn.Connect(ctx, l, env)
	if err != nil {
		return nil, err
	}
	s, err := (&conn{Conn: c}).openSession(true)
	if err == nil {
		return s, nil
	}
	switch cause := c.Fail(err); {
	case errors.Is(err, errNoSFTP):
		return nil, err
	case errors.Is(err, errMalformed):
		return nil, store.ConnectErrorf("the server sent text in place of SFTP; ask its owner to enable SFTP and to silence the account's login scripts")
	case errors.As(err, new(*ssh.OpenChannelError)):
		return nil, store.Transient(store.ConnectErrorf("the server allows no session just now (%v); ask its owner about its limits", err))
	default:
		return nil, store.Transient(store.ConnectErrorf("cannot start SFTP: %v", cause))
	}
}

// openSession starts SFTP on a new channel. First says that nothing else uses the connection.
func (c *conn) openSession(first bool) (*session, error) {
	c.Expect()
	defer c.Answered()
	channel, requests, err := c.Client.OpenChannel("session", nil)
	if err != nil {
		return nil, err
	}
	go ssh.DiscardRequests(requests)
	s := &session{conn: c, stream: newStream(channel, c.Multiplexed), openSSH: strings.Contains(string(c.Client.ServerVersion()), "OpenSSH")}
	go s.stream.flushLoop()

	// OpenSSH takes the greeting right behind the request for the subsystem, which saves a round trip. On
	// a first channel the answer matters, and the library returns only with it, so watch for the request to leave.
	left, answered := make(chan struct{}), make(chan struct{})
	if first && s.openSSH {
		c.SignalNextWrite(left)
	}
	var refused bool
	go func() {
		defer close(answered)
		if ok, err := channel.SendRequest("subsystem", first, ssh.Marshal(struct{ Name string }{"sftp"})); first && !ok {
			refused = err == nil
			channel.Close()
		}
	}()
	select {
	case <-left:
	case <-answered:
	}
	s.client, err = sftp.NewClientPipe(s.stream, s.stream, sftp.MaxPacketUnchecked(largePacket))
	<-answered
	if refused {
		return nil, errNoSFTP
	} else if err != nil {
		return nil, err
	}
	go func() { _ = c.Fail(s.client.Wait()) }()
	_, syncs := s.client.HasExtension(fsyncExtension)
	s.openSSH, s.packetSize = s.openSSH && syncs, safePacket
	if _, isRecent := s.client.HasExtension("limits@openssh.com"); s.openSSH && isRecent {
		s.packetSize = largePacket
	}
	return s, nil
}
