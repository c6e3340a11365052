package crash

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
)

// call is one call of a driver or of the state.
type call struct {
	number   int
	op, path string
}

func (c call) String() string { return fmt.Sprintf("call %d (%s %s)", c.number, c.op, c.path) }

func (c call) changes() bool {
	return slices.Contains([]string{"write", "write half", "rename", "remove", "mkdir", "sync", "set"}, c.op)
}

// fault returns the error that a call is to give, if any, and whether it takes effect all the same.
type fault func(call) (happens bool, err error)

// seams is where all the calls of one process pass.
type seams struct {
	mu     sync.Mutex
	disk   *disk
	fault  fault
	noSync func(path string) bool
	calls  []call
	images []image // one before and one after each call, if the disk follows files
	err    error   // of the harness itself
}

func (s *seams) pass(op, name string, do func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := call{len(s.calls), op, name}
	s.calls = append(s.calls, c)
	s.snap("before", c)
	happens, failure := true, error(nil)
	if s.fault != nil {
		happens, failure = s.fault(c)
	}
	if failure != nil && !happens {
		return failure
	}
	if !c.changes() { // it may wait for a reader that makes calls of its own
		s.mu.Unlock()
		defer s.mu.Lock()
	} else {
		defer s.snap("after", c)
	}
	if err := do(); err != nil {
		return err
	}
	return failure
}

func (s *seams) snap(when string, c call) {
	if s.disk.ids == nil {
		return
	}
	if err := s.disk.look(); err != nil {
		s.err = err
	}
	s.images = append(s.images, s.disk.then(fmt.Sprintf("a crash %s %s", when, c)))
}

type backend struct {
	state.Backend
	*seams
}

func (b backend) Write(changes []state.Change) error {
	var tables []string
	for _, change := range changes {
		tables = append(tables, string(change.Table))
	}
	slices.Sort(tables)
	return b.pass("set", fmt.Sprint(slices.Compact(tables)), func() error {
		b.disk.writes = append(b.disk.writes, slices.Clone(changes))
		return b.Backend.Write(changes)
	})
}

// driver wraps a server's driver, whose connection outlasts the process to save the logins.
type driver struct {
	store.Driver
	*seams
	top string // the folder of the image that the server shows
}

func (d driver) on(op, full string, do func() error) error {
	return d.pass(op, d.top+d.disk.rel(full), do)
}

func (driver) Close() error { return nil }

func (d driver) List(ctx context.Context, dir string) (entries []store.Entry, err error) {
	err = d.on("list", dir, func() error { entries, err = d.Driver.List(ctx, dir); return err })
	return entries, err
}

func (d driver) Stat(ctx context.Context, name string) (entry store.Entry, err error) {
	err = d.on("stat", name, func() error { entry, err = d.Driver.Stat(ctx, name); return err })
	return entry, err
}

func (d driver) RealPath(ctx context.Context, dir string) (string, error) {
	if resolver, ok := d.Driver.(store.Resolver); ok {
		return resolver.RealPath(ctx, dir)
	}
	return dir, nil
}

func (d driver) Read(ctx context.Context, name string, offset, size int64, w io.Writer) error {
	return d.on("read", name, func() error { return d.Driver.Read(ctx, name, offset, size, w) })
}

// Write is two calls, so that there is an instant with half a file.
func (d driver) Write(ctx context.Context, name string, r io.Reader, _ int64) error {
	var content []byte
	write := func(part []byte) error { return d.Driver.Write(ctx, name, bytes.NewReader(part), int64(len(part))) }
	err := d.on("write half", name, func() (err error) {
		if content, err = io.ReadAll(r); err != nil {
			return err
		}
		return write(content[:len(content)/2])
	})
	if err != nil {
		return err
	}
	return d.on("write", name, func() error { return write(content) })
}

func (d driver) Rename(ctx context.Context, from, to string, replace bool) error {
	return d.on("rename", to, func() error { return d.Driver.Rename(ctx, from, to, replace) })
}

func (d driver) Remove(ctx context.Context, name string) error {
	return d.on("remove", name, func() error { return d.Driver.Remove(ctx, name) })
}

func (d driver) Mkdir(ctx context.Context, dir string) error {
	return d.on("mkdir", dir, func() error { return d.Driver.Mkdir(ctx, dir) })
}

// localDriver adds what only the Local driver can do.
type localDriver struct{ driver }

func (d localDriver) Open(ctx context.Context, name string) (content io.ReadCloser, err error) {
	err = d.on("open", name, func() error { content, err = d.Driver.(store.Opener).Open(ctx, name); return err })
	if err != nil && content != nil {
		content.Close()
	}
	return content, err
}

// Sync only tells the image.
func (d localDriver) Sync(_ context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	return d.on("sync", names[0], func() error {
		for _, name := range names {
			if name = d.disk.rel(name); d.noSync == nil || !d.noSync(name) {
				d.disk.sync(name)
			}
		}
		return nil
	})
}
