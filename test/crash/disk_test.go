package crash

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
)

// disk keeps an image in step with real folders. It looks at the folders rather than at the calls,
// so that it also sees what is done through package os.
type disk struct {
	image
	root string
	// links has a hard link to each followed file, so that no new file gets its identity.
	links string
	ids   map[int]fs.FileInfo // by index in files
	clock *atomic.Int64
}

func (d *disk) abs(name string) string { return filepath.Join(d.root, filepath.FromSlash(name)) }

func (d *disk) rel(full string) string {
	return strings.TrimPrefix(filepath.ToSlash(full), filepath.ToSlash(d.root)+"/")
}

// restore makes the folders hold the image. The top folders stay, since the server has one open.
func (d *disk) restore(follow bool) error {
	errs := []error{os.RemoveAll(d.links)}
	errs = append(errs, filepath.WalkDir(d.root, func(full string, entry fs.DirEntry, err error) error {
		if _, wanted := d.folders[d.rel(full)]; err != nil || full == d.root || wanted && entry.IsDir() {
			return err
		}
		if err = os.RemoveAll(full); err == nil && entry.IsDir() {
			return fs.SkipDir
		}
		return err
	}))
	for dir := range d.folders {
		errs = append(errs, os.MkdirAll(d.abs(dir), 0o777))
	}
	if follow {
		d.ids = map[int]fs.FileInfo{}
		errs = append(errs, os.Mkdir(d.links, 0o777))
	}
	for i, f := range d.files {
		if full := d.abs(f.path()); f.path() != "" {
			errs = append(errs, os.WriteFile(full, []byte(f.content), 0o666), os.Chtimes(full, f.modified, f.modified))
			if follow {
				errs = append(errs, d.follow(i, full))
			}
		}
	}
	return errors.Join(errs...)
}

func (d *disk) link(i int) string { return filepath.Join(d.links, strconv.Itoa(i)) }

func (d *disk) follow(i int, full string) (err error) {
	if err = os.Link(full, d.link(i)); err == nil {
		d.ids[i], err = os.Stat(d.link(i))
	}
	return err
}

// look brings the image up to date. Files that are not followed count as durable.
func (d *disk) look() error {
	if d.ids == nil {
		d.files = nil
	}
	found := map[int]string{}
	err := filepath.WalkDir(d.root, func(full string, entry fs.DirEntry, err error) error {
		if err != nil || full == d.root {
			return err
		}
		name := d.rel(full)
		if entry.IsDir() {
			d.folders[name] = d.folders[name] || d.ids == nil || within(name, serverDir)
			return nil
		}
		i, err := d.lookAt(full, entry)
		if err == nil {
			found[i] = name
		} else if errors.Is(err, fs.ErrNotExist) { // a scratch file has just gone
			return nil
		}
		return err
	})
	for i := range d.files {
		f := &d.files[i]
		durable := syncsItself(f.path()) || syncsItself(found[i])
		if f.path() != found[i] {
			f.trail = append(slices.Clip(f.trail), stop{found[i], d.clock.Add(1)})
		}
		if durable || d.ids == nil {
			f.trail, f.synced = f.trail[len(f.trail)-1:], f.content
		}
	}
	return err
}

// syncsItself reports whether a file's durability is someone else's promise: a server's, or SQLite's.
func syncsItself(name string) bool { return within(name, serverDir) || inDatabase(name) }

func (d *disk) lookAt(full string, entry fs.DirEntry) (index int, err error) {
	info, err := entry.Info()
	if err != nil {
		return 0, err
	}
	index = len(d.files)
	for i, id := range d.ids {
		if os.SameFile(id, info) {
			index = i
		}
	}
	if index == len(d.files) {
		if d.ids != nil {
			if err := d.follow(index, full); err != nil {
				return 0, err
			}
		}
		d.files = append(d.files, file{trail: []stop{{}}})
	}
	if f := &d.files[index]; int64(len(f.content)) != info.Size() || !f.modified.Equal(info.ModTime()) {
		content, err := os.ReadFile(full)
		f.content, f.modified = string(content), info.ModTime()
		return index, err
	}
	return index, nil
}

// sync makes a file's content durable, or the names that came into a folder and the removals from it.
func (d *disk) sync(name string) {
	for dir := range maps.Keys(d.folders) {
		d.folders[dir] = d.folders[dir] || path.Dir(dir) == name
	}
	for i := range d.files {
		f := &d.files[i]
		if f.path() == name {
			f.synced = f.content
		}
		for at := len(f.trail) - 1; at > 0; at-- {
			changed := f.trail[at].path
			if changed == "" {
				changed = f.trail[at-1].path
			}
			if path.Dir(changed) == name {
				f.trail = f.trail[at:]
				break
			}
		}
	}
}
