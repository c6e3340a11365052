package main

import (
	"net"
	"strconv"
	"sync"
	"time"
)

// relay makes the ports of near reachable on far, a round trip away, until the lab closes.
func (l *lab) relay(ports ...int) error {
	l.server.about = strconv.FormatInt(l.roundTrip.Milliseconds(), 10) + " ms"
	for _, port := range ports {
		listener, err := net.Listen("tcp", net.JoinHostPort(far, strconv.Itoa(port)))
		if err != nil {
			return err
		}
		l.atClose(listener.Close)
		go newRelay(net.JoinHostPort(near, strconv.Itoa(port)), l.roundTrip).serve(listener)
	}
	return nil
}

// relay is a long line with no limit on its rate. Unlike storetest.Relay it charges for the TCP
// handshake and passes a half-close on, both of which decide FTP's speed.
type relay struct {
	target    string
	roundTrip time.Duration
	buffers   sync.Pool
}

const (
	pieceSize = 128 << 10
	// maxPieces is how many reads may be under way in one direction of a connection.
	maxPieces = 1024
)

func newRelay(target string, roundTrip time.Duration) *relay {
	return &relay{target, roundTrip, sync.Pool{New: func() any { return new([pieceSize]byte) }}}
}

func (r *relay) serve(listener net.Listener) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go r.connect(client.(*net.TCPConn))
	}
}

func (r *relay) connect(client *net.TCPConn) {
	defer client.Close()
	// The kernel has answered the client already, so the handshake is paid for here.
	time.Sleep(r.roundTrip)
	server, err := net.Dial("tcp", r.target)
	if err != nil {
		return
	}
	defer server.Close()
	var upstream sync.WaitGroup
	upstream.Go(func() { r.carry(server.(*net.TCPConn), client) })
	r.carry(client, server.(*net.TCPConn))
	upstream.Wait()
}

// carry delivers each piece, and the end of the stream, half a round trip after it came.
func (r *relay) carry(to, from *net.TCPConn) {
	type piece struct {
		buffer *[pieceSize]byte
		size   int
		due    time.Time
	}
	underWay := make(chan piece, maxPieces)
	go func() {
		defer close(underWay)
		for err := error(nil); err == nil; {
			p := piece{buffer: r.buffers.Get().(*[pieceSize]byte)}
			p.size, err = from.Read(p.buffer[:])
			p.due = time.Now().Add(r.roundTrip / 2)
			underWay <- p
		}
	}()
	for p := range underWay {
		time.Sleep(time.Until(p.due))
		if _, err := to.Write(p.buffer[:p.size]); err != nil {
			from.Close()
		}
		r.buffers.Put(p.buffer)
	}
	_ = to.CloseWrite() // it may be gone already
}
