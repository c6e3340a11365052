package sftp

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"
	"math"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/internal/socket"
)

// Packet types of SFTP version 3 (draft-ietf-secsh-filexfer-02). A packet is its length, its type, an id and a body.
const (
	fxpInit     = 1
	fxpVersion  = 2
	fxpClose    = 4
	fxpRead     = 5
	fxpWrite    = 6
	fxpOpendir  = 11
	fxpReaddir  = 12
	fxpRemove   = 13
	fxpStatus   = 101
	fxpHandle   = 102
	fxpData     = 103
	fxpName     = 104
	fxpExtended = 200

	typeAt, idAt, bodyAt = 4, 5, 9
	maxPacket            = 1 << 20 // four times what OpenSSH sends
)

// stream stands between the library and an SSH channel. It runs the timeout while replies are owed,
// gathers small requests into one SSH packet, and carries our own requests beside the library's.
type stream struct {
	io.Closer
	socket *socket.Multiplexed

	in     *bufio.Reader
	unread int // of the packet that the library is reading

	writing   sync.Mutex // locked for the whole of a packet
	out       *bufio.Writer
	unwritten int           // of the packet that the library is writing
	flush     chan struct{} // wakes flushLoop
	watched   sync.Map      // from a position to the channel that watch returned for it

	ownRequests atomic.Uint32
	ownReplies  sync.Map // from an id to the channel that takes the packet
}

// position tells one READ or WRITE in flight from the others.
type position struct {
	handle string
	offset uint64
}

func newStream(channel io.ReadWriteCloser, s *socket.Multiplexed) *stream {
	const sshPacket = 32 << 10
	return &stream{Closer: channel, socket: s, in: bufio.NewReader(channel), out: bufio.NewWriterSize(channel, sshPacket), flush: make(chan struct{}, 1)}
}

// watch returns a channel that is closed once the library's request has its place in the order of requests.
func (s *stream) watch(at position) <-chan struct{} {
	placed := make(chan struct{})
	s.watched.Store(at, placed)
	return placed
}

func (s *stream) flushLoop() {
	for {
		select {
		case <-s.flush:
		case <-s.socket.Context().Done():
			return
		}
		runtime.Gosched() // other callers are usually about to add their requests
		s.writing.Lock()
		s.out.Flush()
		s.writing.Unlock()
	}
}

// Write takes a packet from the library, which writes the header first and then any data. It never fails:
// a broken channel shows in Read, and so cannot pass for the end of a file.
func (s *stream) Write(p []byte) (int, error) {
	if s.unwritten == 0 {
		s.beginPacket(p[typeAt])
		s.unwritten = 4 + int(binary.BigEndian.Uint32(p))
		if p[typeAt] == fxpRead || p[typeAt] == fxpWrite {
			fields := decoder{rest: p[bodyAt:]}
			if placed, ok := s.watched.LoadAndDelete(position{string(fields.bytes()), fields.uint64()}); ok {
				close(placed.(chan struct{}))
			}
		}
	}
	_, _ = s.out.Write(p)
	s.unwritten -= len(p)
	if s.unwritten == 0 {
		s.endPacket()
	}
	return len(p), nil
}

func (s *stream) beginPacket(kind byte) {
	if kind != fxpInit {
		s.socket.Expect()
	}
	s.writing.Lock()
}

func (s *stream) endPacket() {
	s.writing.Unlock()
	select {
	case s.flush <- struct{}{}:
	default:
	}
}

// Read gives the library the replies to its own requests.
func (s *stream) Read(p []byte) (int, error) {
	for s.unread == 0 {
		if err := s.nextPacket(); err != nil {
			return 0, err
		}
	}
	n, err := s.in.Read(p[:min(len(p), s.unread)])
	s.unread -= n
	return n, err
}

func (s *stream) nextPacket() error {
	head, err := s.in.Peek(bodyAt)
	if err != nil {
		return err
	}
	length := binary.BigEndian.Uint32(head)
	if length < bodyAt-4 || length > maxPacket {
		return errMalformed
	}
	size := 4 + int(length)
	if head[typeAt] == fxpVersion {
		s.unread = size
		return nil
	}
	s.socket.Answered()
	if reply, ours := s.ownReplies.LoadAndDelete(binary.BigEndian.Uint32(head[idAt:])); ours {
		packet := make([]byte, size)
		if _, err = io.ReadFull(s.in, packet); err == nil {
			reply.(chan []byte) <- packet
		}
		return err
	}
	if size < bodyAt+4 {
		return errMalformed
	}
	if head, err = s.in.Peek(bodyAt + 4); err != nil {
		return err
	}
	switch first := binary.BigEndian.Uint32(head[bodyAt:]); {
	case head[typeAt] == fxpData && first == 0: // the library would ask again for ever
		head[typeAt] = fxpStatus
		binary.BigEndian.PutUint32(head[bodyAt:], statusEOF)
	case head[typeAt] == fxpStatus && first == statusDenied:
		binary.BigEndian.PutUint32(head[bodyAt:], statusDeniedWithText)
	}
	s.unread = size
	return nil
}

// pendingReply waits for a reply, and returns its body if it is of the wanted type. It need not be called.
type pendingReply func(want byte) (*decoder, error)

// send sends a request of our own, whose fields are strings. Its ids count down, as the library's count up.
func (s *stream) send(kind byte, fields ...string) pendingReply {
	id, reply := math.MaxUint32-s.ownRequests.Add(1), make(chan []byte, 1)
	s.ownReplies.Store(id, reply)
	packet := binary.BigEndian.AppendUint32([]byte{typeAt: kind}, id)
	for _, field := range fields {
		packet = append(binary.BigEndian.AppendUint32(packet, uint32(len(field))), field...)
	}
	binary.BigEndian.PutUint32(packet, uint32(len(packet)-4))
	s.beginPacket(kind)
	_, _ = s.out.Write(packet)
	s.endPacket()
	return func(want byte) (*decoder, error) {
		select {
		case packet := <-reply:
			return decode(packet, want)
		case <-s.socket.Context().Done():
			return nil, store.Transient(context.Cause(s.socket.Context()))
		}
	}
}

func decode(packet []byte, want byte) (*decoder, error) {
	d := &decoder{rest: packet[bodyAt:]}
	if packet[typeAt] == fxpStatus {
		if code := d.uint32(); code != statusOK {
			return nil, newStatusError(code, strconv.Quote(string(d.bytes()))) // the oldest servers send no text
		}
	}
	if packet[typeAt] != want {
		return nil, errMalformed
	}
	return d, d.err
}

// decoder reads fields. Past the end it gives zeros, and sets err.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) take(n uint32) (b []byte) {
	if uint64(n) > uint64(len(d.rest)) {
		d.rest, d.err = nil, errMalformed
		return make([]byte, min(n, 8))
	}
	b, d.rest = d.rest[:n], d.rest[n:]
	return b
}

func (d *decoder) uint32() uint32 { return binary.BigEndian.Uint32(d.take(4)) }
func (d *decoder) uint64() uint64 { return binary.BigEndian.Uint64(d.take(8)) }
func (d *decoder) bytes() []byte  { return d.take(d.uint32()) }
