package draft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/internal/document"
	"github.com/flowrun/flowrun/nodes/kit/selection"
	"github.com/flowrun/flowrun/store"
)

const maxEntries = 2000

// Listing is a folder's content.
type Listing struct {
	Path      string
	Parent    string `json:",omitzero"`
	URL       string
	Entries   []Entry
	Truncated bool
}

// Entry is a file or a folder.
type Entry struct {
	Name, Path string
	Dir        bool
	Size       int64
	Modified   time.Time `json:",omitzero"`
	Taken      *bool     `json:",omitzero"`
}

var errPrivate = errors.New(".flowrun is flowrun's own, and is not shown")

func isPrivate(p string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(p, func(r rune) bool { return r == '/' || r == '\\' }), func(name string) bool {
		return strings.EqualFold(strings.TrimRight(name, ". "), ".flowrun")
	})
}

func rank(e store.Entry) int {
	if e.Kind == store.Folder {
		return 0
	}
	return 1
}

// newListing arranges the entries of the folder at dir, which is a path or a URL.
func newListing(dir string, entries []store.Entry) Listing {
	l := Listing{Path: dir}
	entries = slices.DeleteFunc(entries, func(e store.Entry) bool { return isPrivate(e.Name) || batch.IsTemporary(e.Name) })
	slices.SortFunc(entries, func(a, b store.Entry) int {
		return cmp.Or(rank(a)-rank(b), strings.Compare(a.Name, b.Name))
	})
	l.Truncated = len(entries) > maxEntries
	top, below, escape := "", dir, func(name string) string { return name }
	if scheme, rest, isURL := strings.Cut(dir, "://"); isURL {
		server, folder, _ := strings.Cut(rest, "/")
		top, below, escape = scheme+"://"+server, "/"+folder, url.PathEscape
	}
	below = path.Clean(below)
	if below != "/" && below != "." {
		l.Parent = top + path.Dir(below)
	}
	for _, e := range entries[:min(len(entries), maxEntries)] {
		l.Entries = append(l.Entries, Entry{Name: e.Name, Path: top + path.Join(below, escape(e.Name)), Dir: e.Kind == store.Folder, Size: e.Size, Modified: e.Modified})
	}
	return l
}

// BrowseData lists a folder in the data folder.
func BrowseData(dataDir, dir string) (Listing, error) {
	dir = path.Join("/", dir)
	root, err := os.OpenRoot(dataDir)
	if err != nil {
		return Listing{}, err
	}
	defer root.Close()
	relative := cmp.Or(dir[1:], ".")
	if isPrivate(relative) || leadsIntoState(dataDir, filepath.Join(dataDir, relative)) {
		return Listing{}, errPrivate
	}
	found, err := fs.ReadDir(root.FS(), relative)
	if err != nil {
		return Listing{}, fmt.Errorf("cannot list %s in the data folder: %w", dir, err)
	}
	var entries []store.Entry
	for _, entry := range found[:min(len(found), 10*maxEntries)] {
		if info, err := fs.Stat(root.FS(), path.Join(relative, entry.Name())); err == nil { // a link that leads out is left out
			e := store.Entry{Name: entry.Name(), Size: info.Size(), Modified: info.ModTime()}
			if info.IsDir() {
				e.Kind, e.Size = store.Folder, 0
			}
			entries = append(entries, e)
		}
	}
	l := newListing(dir, entries)
	l.URL = "data:" + dir
	return l, nil
}

// Browse lists a folder at a target's first location: dir, or its RemotePath if that is nil.
// Without a target, it lists the data folder.
func (d Draft) Browse(ctx context.Context, target Target, dir *string) (_ Listing, err error) {
	if target == (Target{}) {
		return BrowseData(d.Options.DataDir, *cmp.Or(dir, new("/")))
	}
	inspected, locations, settings, err := d.locations(target)
	if err != nil {
		return Listing{}, err
	}
	defer func() {
		if err != nil {
			err = errors.New(inspected.Redact(err.Error()))
		}
	}()
	location := locations[0]
	if location.RemotePath == "" || dir != nil { // finding the folder is what browsing is for
		delete(location.Faults, "RemotePath")
	}
	if err := firstFault(location); err != nil {
		return Listing{}, err
	}
	if location.RemotePath == "" && location.TransferProtocol != store.SFTP {
		location.RemotePath = "/"
	}
	home, err := location.Resolve()
	if err != nil {
		return Listing{}, err
	}
	if dir != nil {
		location.RemotePath = *dir
	}
	at, _, err := d.open(location.Location)
	if err != nil {
		return Listing{}, err
	}
	defer at.Close()
	if document.Server(at.Location()) != document.Server(home) {
		return Listing{}, errors.New("that folder is on another server; change the node's settings to look there")
	}
	if home.TransferProtocol == store.Local && leadsIntoState(d.Options.DataDir, at.FullPath("")) {
		return Listing{}, errPrivate
	}
	entries, err := list(ctx, at)
	if err != nil {
		return Listing{}, err
	}
	l := newListing(inspected.Redact(location.RemotePath), entries)
	l.URL = inspected.Redact(at.URL(""))
	if node, ok := settings.(selector); ok && location.Setting == "" {
		l.markTaken(node, path.Clean(home.RemotePath), path.Clean(at.Location().RemotePath))
	}
	return l, nil
}

// list tells what the first links lead to, as a source would.
func list(ctx context.Context, at *store.Store) ([]store.Entry, error) {
	entries, err := at.List(ctx, "")
	if err != nil {
		return nil, err
	}
	return entries, batch.Each(min(len(entries), maxEntries), at.Concurrency(), func(i int) error {
		if e := &entries[i]; e.Kind == store.Link {
			if target, err := at.Stat(ctx, e.Name); err == nil {
				e.Kind, e.Size = target.Kind, target.Size
			}
		}
		return ctx.Err()
	})
}

// selector is a node that embeds [selection.Selection].
type selector interface {
	Patterns() (*selection.Patterns, error)
	Recurses() bool
}

func (l *Listing) markTaken(node selector, home, dir string) {
	patterns, err := node.Patterns()
	if err != nil {
		return // validation shows it
	}
	below := ""
	if node.Recurses() && home == "." && !path.IsAbs(dir) {
		below = dir
	} else if node.Recurses() && selection.Within(dir, home) {
		below = strings.TrimPrefix(strings.TrimPrefix(dir, home), "/")
	}
	for i, e := range l.Entries {
		if !e.Dir {
			l.Entries[i].Taken = new(patterns.Match(path.Join(below, e.Name)))
		}
	}
}

// leadsIntoState also looks where links lead. The data folder itself may have any name, such as ~/.flowrun.
func leadsIntoState(dataDir, dir string) bool {
	resolved := func(dir string) string {
		dir, _ = filepath.Abs(dir)
		dir, _ = filepath.EvalSymlinks(dir) // a missing folder cannot be listed either
		return dir
	}
	target := resolved(dir)
	if below, err := filepath.Rel(resolved(dataDir), target); err == nil && filepath.IsLocal(below) {
		target = below
	}
	return isPrivate(target)
}
