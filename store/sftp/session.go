package sftp

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/flowrun/flowrun/store"
)

const (
	// safeChunk is the read and write size that every server takes.
	safeChunk = 32 << 10
	// maxRead keeps a reply within a 256 KiB buffer.
	maxRead = 256 << 10
	// maxWrite is small enough for acknowledgements to show progress on a very slow line.
	maxWrite = 128<<10 - 512

	extensionLimits = "limits@openssh.com"
	extensionFsync  = "fsync@openssh.com"
	extensionRename = "posix-rename@openssh.com"
)

var errNoSFTP = errors.New("the server accepts the login but does not offer SFTP to this account; ask its owner to enable it")

// session is one SFTP channel, with any number of requests in flight.
type session struct {
	conn       *conn
	channel    ssh.Channel
	extensions map[string]bool
	// openSSH says that the server is known never to replace a file on rename, never to remove a
	// folder as a file, and to let several handles write to one file.
	openSSH             bool
	readSize, writeSize atomic.Int64
	load                int64 // the weight of its leases; guarded by the pool

	mu      sync.Mutex
	wake    sync.Cond
	lastID  uint32
	pending map[uint32]request
	queue   []*[]byte // encoded requests, not yet sent
	err     error
}

type request struct {
	sent time.Time
	then func(reply)
}

// openSession starts SFTP on a new channel. First says that nothing else uses the connection.
func (c *conn) openSession(first bool) (*session, error) {
	c.expect()
	defer c.answered()
	channel, requests, err := c.ssh.OpenChannel("session", nil)
	if err != nil {
		return nil, err
	}
	go ssh.DiscardRequests(requests)
	s := &session{conn: c, channel: channel, extensions: map[string]bool{}, pending: map[uint32]request{}}
	s.wake.L = &s.mu
	if err := s.start(first); err != nil {
		channel.Close()
		return nil, err
	}
	s.openSSH = s.extensions[extensionFsync] && strings.Contains(string(c.ssh.ServerVersion()), "OpenSSH")
	s.readSize.Store(safeChunk)
	s.writeSize.Store(safeChunk)
	if s.extensions[extensionLimits] {
		s.send(s.applyLimits, fxpExtended, extensionLimits)
	}
	return s, nil
}

func (s *session) start(first bool) error {
	// Like OpenSSH's client, send the greeting right behind the request for the subsystem. The library
	// only returns from that with the answer, so watch for the request to leave.
	var left <-chan struct{}
	if first {
		left = s.conn.socket.nextWrite()
	}
	answered := make(chan struct{})
	var refused atomic.Bool
	go func() {
		defer close(answered)
		if ok, err := s.channel.SendRequest("subsystem", true, ssh.Marshal(struct{ Name string }{"sftp"})); !ok {
			refused.Store(err == nil)
			s.channel.Close()
		}
	}()
	select {
	case <-left:
	case <-answered:
	}
	var version reply
	_, err := s.channel.Write(appendPacket(nil, fxpInit, 3))
	if err == nil {
		_, version, err = readPacket(s.channel, new([9]byte))
	}
	if <-answered; refused.Load() {
		return errNoSFTP
	}
	if err == nil {
		err = version.decode(fxpVersion, func(d *decoder) {
			for len(d.rest) > 0 {
				s.extensions[string(d.bytes())] = true
				d.bytes()
			}
		})
	}
	return err
}

func (s *session) applyLimits(r reply) {
	// Without an answer the safe sizes stand.
	_ = r.decode(fxpExtendedReply, func(d *decoder) {
		_, read, write := d.uint64(), d.uint64(), d.uint64()
		if read > 0 {
			s.readSize.Store(int64(min(read, maxRead)))
		}
		if write > 0 {
			s.writeSize.Store(int64(min(write, maxWrite)))
		}
	})
}

func readPacket(r io.Reader, header *[9]byte) (id uint32, packet reply, err error) {
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return 0, packet, err
	}
	length := binary.BigEndian.Uint32(header[:])
	if length < 5 || length > maxPacket {
		return 0, packet, errMalformed
	}
	packet = reply{kind: header[4], body: getBuffer(int(length - 5))}
	_, err = io.ReadFull(r, *packet.body)
	return binary.BigEndian.Uint32(header[5:]), packet, err
}

// receive hands out replies until the channel ends, and then fails what is still waiting.
func (s *session) receive() {
	var header [9]byte
	for {
		id, packet, err := readPacket(s.channel, &header)
		s.mu.Lock()
		waiting, ok := s.pending[id]
		if err == nil {
			delete(s.pending, id)
		}
		s.mu.Unlock()
		if err == nil && !ok {
			err = errMalformed
		}
		if err != nil {
			s.end(s.conn.fail(err))
			return
		}
		s.conn.measure(time.Since(waiting.sent))
		s.conn.answered()
		waiting.then(packet)
	}
}

func (s *session) end(err error) {
	s.mu.Lock()
	waiting := s.pending
	s.err, s.pending, s.queue = store.Transient(err), nil, nil
	s.mu.Unlock()
	s.wake.Signal()
	for _, request := range waiting {
		request.then(reply{err: s.err})
	}
}

// transmit sends whatever requests have gathered, in as few SSH packets as they fit.
func (s *session) transmit() {
	var batch []*[]byte
	for {
		s.mu.Lock()
		for len(s.queue) == 0 && s.err == nil {
			s.wake.Wait()
		}
		s.mu.Unlock()
		runtime.Gosched() // other callers are usually about to add theirs
		s.mu.Lock()
		batch, s.queue = s.queue, batch[:0]
		s.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		for _, b := range batch {
			if _, err := s.channel.Write(*b); err != nil {
				_ = s.conn.fail(err) // receive reports it
				return
			}
			putBuffer(b)
		}
		clear(batch)
	}
}

// send queues a request. Then is called once, with the reply or the session's end, and must not block.
func (s *session) send(then func(reply), kind byte, fields ...any) {
	size := packetSize(fields)
	s.conn.expect()
	s.mu.Lock()
	if err := s.err; err != nil {
		s.mu.Unlock()
		then(reply{err: err})
		return
	}
	s.lastID++
	s.pending[s.lastID] = request{time.Now(), then}
	if n := len(s.queue); n == 0 || cap(*s.queue[n-1])-len(*s.queue[n-1]) < size {
		b := getBuffer(max(size, safeChunk))
		*b = (*b)[:0]
		s.queue = append(s.queue, b)
	}
	last := s.queue[len(s.queue)-1]
	*last = appendPacket(*last, kind, s.lastID, fields...)
	s.mu.Unlock()
	s.wake.Signal()
}

// answer is a reply on its way.
type answer chan reply

// ask sends a request without waiting. Its answer may be left unread.
func (s *session) ask(kind byte, fields ...any) answer {
	a := make(answer, 1)
	s.send(func(r reply) { a <- r }, kind, fields...)
	return a
}

func (a answer) wait(ctx context.Context) reply {
	select {
	case r := <-a:
		return r
	default: // spares a thousand callers the lock of the context that they share
	}
	select {
	case r := <-a:
		return r
	case <-ctx.Done():
		return reply{err: ctx.Err()}
	}
}

func (a answer) status(ctx context.Context) error { return a.wait(ctx).decode(fxpStatus, nil) }

func (a answer) attrs(ctx context.Context) (entry store.Entry, err error) {
	err = a.wait(ctx).decode(fxpAttrs, func(d *decoder) { entry = d.attrs(store.File) })
	return entry, err
}
