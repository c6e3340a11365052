package state

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"
)

// An owner greets a visitor with its formatVersion, and then answers each request with a reply.
type (
	request struct {
		Verb    verb
		Table   Table
		Key     string // the prefix, for a scan
		From    string // where a scan's page starts
		Entries []entry
	}
	reply struct {
		Entries []entry
		Tables  []Table
		More    bool // the scan has another page
		Error   string
		size    int // of the entries
	}
	// entry is a Change for gob, which cannot tell an empty value from none.
	entry struct {
		Change
		Present bool
	}
	verb int
)

const (
	verbGet verb = iota
	verbScan
	verbWrite
	verbTables
	verbSnapshot // has as many replies as it has pages
	verbRelease  // asks the owner to close the store if no run has it
)

func entryOf(c Change) entry { return entry{c, c.Value != nil} }

func (e entry) change() Change {
	if e.Present && e.Value == nil {
		e.Value = []byte{}
	}
	return e.Change
}

const (
	pageEntries = 512
	pageBytes   = 1 << 20
	// visitorGrace lets a command finish that began just before a short run's end.
	visitorGrace = time.Second
)

// server answers other processes at a socket in a flow's folder, whose mode keeps other users out.
type server struct {
	path     string
	listener *net.UnixListener
	evict    context.CancelFunc
	busy     sync.WaitGroup
}

// serve lets visitors use the owner's store.
func serve(dir string, d *disk, release func()) (*server, error) {
	return listen(dir, socketFile, owned{d, release}.serveVisitor)
}

// owned is a store as its owner offers it to visitors, one of whom may ask the owner to release it.
type owned struct {
	*disk
	release func()
}

// listen calls handle for each connection. Its context ends, and the connection closes, soon after the server does.
func listen(dir, socket string, handle func(context.Context, net.Conn)) (*server, error) {
	s := &server{path: filepath.Join(dir, socket)}
	os.Remove(s.path) // left by a crash, if there at all
	err := withSocketAddress(dir, socket, func(address string) (err error) {
		s.listener, err = net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: address})
		return err
	})
	if err != nil {
		return nil, err
	}
	s.listener.SetUnlinkOnClose(false) // the address may no longer lead here
	var evicted context.Context
	evicted, s.evict = context.WithCancel(context.Background())
	s.busy.Go(func() {
		for {
			conn, err := s.listener.Accept()
			switch {
			case errors.Is(err, net.ErrClosed):
				return
			case err != nil: // out of file descriptors, for now
				time.Sleep(100 * time.Millisecond)
			default:
				s.busy.Go(func() {
					defer conn.Close()
					defer context.AfterFunc(evicted, func() { conn.Close() })()
					handle(evicted, conn)
				})
			}
		}
	})
	return s, nil
}

func (s *server) close() error {
	err := s.listener.Close()
	os.Remove(s.path) // the next owner tries again
	defer s.evict()
	defer time.AfterFunc(visitorGrace, s.evict).Stop()
	s.busy.Wait()
	return err
}

func (d owned) serveVisitor(_ context.Context, conn net.Conn) {
	in, out := gob.NewDecoder(conn), gob.NewEncoder(conn)
	for err := out.Encode(formatVersion); err == nil; {
		var req request
		if err = in.Decode(&req); err == nil {
			err = out.Encode(d.answer(req, out))
		}
	}
}

// add appends a record to a page, and reports whether there is room for more.
func (r *reply) add(c Change) bool {
	c.Value = bytes.Clone(c.Value)
	r.Entries = append(r.Entries, entryOf(c))
	r.size += len(c.Key) + len(c.Value)
	r.More = len(r.Entries) == pageEntries || r.size > pageBytes
	return !r.More
}

// answer returns the last reply to a request, and sends any earlier ones to out.
func (d owned) answer(req request, out *gob.Encoder) (r reply) {
	var err error
	switch req.Verb {
	case verbGet:
		var value []byte
		value, err = d.Get(req.Table, req.Key)
		r.Entries = []entry{entryOf(Change{Value: value})}
	case verbScan:
		err = d.scanFrom(req.Table, req.Key, req.From, func(key string, value []byte) bool { return r.add(Change{Key: key, Value: value}) })
	case verbSnapshot:
		err = d.Snapshot(func(c Change) bool {
			if r.add(c) {
				return true
			}
			page := r
			r = reply{}
			return out.Encode(page) == nil // after a failure, the last reply fails too
		})
	case verbRelease:
		go d.release() // it waits for this visitor to leave
	case verbTables:
		r.Tables, err = d.Tables()
	case verbWrite:
		changes := make([]Change, len(req.Entries))
		for i, e := range req.Entries {
			changes[i] = e.change()
		}
		err = d.Write(changes)
	}
	if err != nil {
		return reply{Error: err.Error()}
	}
	return r
}

// withSocketAddress calls use with a path to a socket of the folder that fits a socket address.
func withSocketAddress(dir, socket string, use func(address string) error) error {
	const longestAddress = 100
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if address := filepath.Join(dir, socket); len(address) <= longestAddress {
		return use(address)
	}
	if runtime.GOOS == "linux" {
		f, err := os.Open(dir)
		if err != nil {
			return err
		}
		defer f.Close()
		return use(fmt.Sprintf("/proc/self/fd/%d/%s", f.Fd(), socket))
	}
	short, err := os.MkdirTemp("", "flowrun")
	if err != nil {
		return err
	}
	defer os.RemoveAll(short)
	link := filepath.Join(short, "d")
	if err := os.Symlink(dir, link); err != nil {
		return err
	}
	return use(filepath.Join(link, socket))
}
