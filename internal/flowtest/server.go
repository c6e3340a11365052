package flowtest

import (
	"cmp"
	"context"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/local"
)

// thisMachine is the server that stands in for the protocol Local.
const thisMachine = "local"

// relocate moves a folder of this machine to a server. Nodes reach Local paths without the driver,
// and a setting such as ArchiveFolder can name any of them.
func relocate(l store.Location) store.Location {
	resolved, err := l.Resolve()
	if err != nil || resolved.TransferProtocol != store.Local {
		return l
	}
	folder := resolved.RemotePath
	if !strings.Contains(l.RemotePath, ":") { // a relative path must not depend on the working folder
		folder = filepath.ToSlash(l.RemotePath)
	}
	moved := store.Defaults()
	moved.RemoteHost, moved.RemotePath = thisMachine, path.Join("/", folder)
	return moved
}

// standIns returns drivers that keep each server's files in a folder of dir.
func standIns(dir string) store.Drivers {
	drivers := store.Drivers{}
	for i := range store.Local.Choices() {
		drivers[store.Protocol(i+1)] = func(l store.Location, env store.Env) (store.Driver, error) {
			disk, err := local.New(l, env)
			s := server{disk: disk, root: filepath.Join(dir, serverPath(l, ""))}
			return s, cmp.Or(err, os.MkdirAll(s.root, 0o777))
		}
	}
	return drivers
}

// serverPath returns where a file of a resolved location's server is kept.
func serverPath(l store.Location, file string) string {
	place := l.Place()
	name := confined(cmp.Or(place.Bucket, place.RemoteHost))
	if name == "" || strings.EqualFold(name, dataDir) {
		name += "-server"
	}
	return path.Join(name, confined(place.Share), confined(file))
}

// confined makes any path a relative one that cannot lead upwards, on any system.
func confined(p string) string {
	return path.Join("/", strings.NewReplacer(`\`, "_", ":", "_").Replace(p))[1:]
}

// server is a folder that poses as a server. The login folder is its top.
type server struct {
	disk store.Driver
	root string
}

func (s server) at(p string) string { return filepath.Join(s.root, confined(p)) }

// ready returns the path for a new file. Object stores are never asked to make its folder.
func (s server) ready(p string) string {
	_ = os.MkdirAll(filepath.Dir(s.at(p)), 0o777) // the write reports a folder that is missing
	return s.at(p)
}

// portable leaves out of an entry what depends on the machine.
func portable(e store.Entry) store.Entry {
	e.Modified, e.Accessed = e.Modified.UTC(), 0
	return e
}

func (s server) List(ctx context.Context, dir string) ([]store.Entry, error) {
	entries, err := s.disk.List(ctx, s.at(dir))
	for i := range entries {
		entries[i] = portable(entries[i])
	}
	return entries, err
}

func (s server) Stat(ctx context.Context, p string) (store.Entry, error) {
	entry, err := s.disk.Stat(ctx, s.at(p))
	return portable(entry), err
}

func (s server) Read(ctx context.Context, p string, offset, size int64, w io.Writer) error {
	return s.disk.Read(ctx, s.at(p), offset, size, w)
}

func (s server) Write(ctx context.Context, p string, r io.Reader, size int64) error {
	return s.disk.Write(ctx, s.ready(p), r, size)
}

func (s server) Rename(ctx context.Context, from, to string, replace bool) error {
	return s.disk.Rename(ctx, s.at(from), s.ready(to), replace)
}

func (s server) Remove(ctx context.Context, p string) error { return s.disk.Remove(ctx, s.at(p)) }
func (s server) Mkdir(ctx context.Context, p string) error  { return s.disk.Mkdir(ctx, s.at(p)) }
func (server) Capabilities() store.Capabilities {
	return store.Capabilities{Concurrency: 1}
}
func (server) Close() error { return nil }
