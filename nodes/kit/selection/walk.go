package selection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/store"
)

// maxDepth ends a tree that a server makes up as it goes.
const maxDepth = 100

// Own tells a source's own products, which it must not take in turn. Either function may be nil.
type Own struct {
	File   func(relative string) bool
	Folder func(relative string) bool
	// Collect asks for them in [Listing.Own].
	Collect bool
}

// Listing is what a folder holds. Each name is a path below the store's folder.
type Listing struct {
	// Files match by name and, if there is a DoneFile, have their marker.
	Files []store.Entry
	// Vouched has those whose marker is at least as new as they are.
	Vouched map[string]bool
	// Unfinished would be among Files, but for their marker or the temporary name of an upload under way.
	Unfinished []string
	// Own are the products that were passed over.
	Own []string
}

// walker lists a tree, many folders at a time.
type walker struct {
	*Selection
	at       *store.Store
	log      *slog.Logger
	own      Own
	patterns *Patterns
	isMarker func(string) bool
	names    expr.Names

	slots chan struct{}
	mu    sync.Mutex
	Listing
	root  string   // with links resolved, if they must stay inside it
	links []string // to folders
}

// List walks the store's folder.
func (s *Selection) List(ctx context.Context, at *store.Store, own Own, names expr.Names, log *slog.Logger) (Listing, error) {
	patterns, err := s.Patterns()
	if err != nil {
		return Listing{}, err
	}
	w := &walker{Selection: s, at: at, log: log, own: own, patterns: patterns, names: names, slots: make(chan struct{}, at.Concurrency())}
	if !s.DoneFile.IsZero() {
		w.isMarker = s.DoneFile.Matcher()
	}
	w.Vouched = map[string]bool{}
	if at.Location().TransferProtocol == store.Local && !s.FollowLinks {
		if w.root, err = at.RealPath(ctx, ""); err != nil {
			w.root = at.FullPath("") // the listing says what is wrong
		}
	}
	if err := w.walk(ctx, ""); err != nil {
		return Listing{}, err
	}
	err = w.followLinks(ctx)
	return w.Listing, err
}

func (w *walker) note(change func(*Listing)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.Listing)
}

func (w *walker) walk(ctx context.Context, top string) error {
	folders, ctx := errgroup.WithContext(ctx)
	var visit func(dir string)
	visit = func(dir string) {
		folders.Go(func() (err error) {
			defer batch.Recover(&err)
			w.slots <- struct{}{}
			subfolders, err := w.read(ctx, dir)
			<-w.slots
			for _, subfolder := range subfolders {
				visit(subfolder)
			}
			return err
		})
	}
	visit(top)
	return folders.Wait()
}

// read keeps a folder's wanted files, and returns the subfolders to look into.
func (w *walker) read(ctx context.Context, dir string) (subfolders []string, err error) {
	if depth(dir) > maxDepth {
		return nil, fmt.Errorf("%s is more than %d folders deep; set MaxDepth", w.at.URL(dir), maxDepth)
	}
	entries, err := w.at.List(ctx, dir)
	switch {
	case dir != "" && errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case dir != "" && errors.Is(err, fs.ErrPermission):
		w.log.Warn("passing over a subfolder that cannot be read", "error", err)
		return nil, nil
	case err != nil:
		return nil, err
	}
	links, err := w.resolveLinks(ctx, dir, entries)
	if err != nil {
		return nil, err
	}
	markers := w.markers(entries)
	files := entries[:0]
	for _, e := range entries {
		relative := join(dir, e.Name)
		if e.Kind == store.Folder && w.enters(relative) {
			subfolders = append(subfolders, relative)
		} else if e.Kind == store.File && w.wants(relative, e.Name) {
			e.Name = relative
			files = append(files, e)
		} else if e.Kind == store.File && w.isUploadUnderWay(relative, e) {
			w.note(func(l *Listing) { l.Unfinished = append(l.Unfinished, relative) })
		}
	}
	if markers != nil {
		if files, err = w.marked(ctx, files, markers); err != nil {
			return nil, err
		}
	}
	clear(entries[len(files):])
	w.mu.Lock()
	defer w.mu.Unlock()
	w.links = append(w.links, links...)
	if w.Files == nil {
		w.Files = files // a large flat folder is not copied
	} else {
		w.Files = append(w.Files, files...)
	}
	if len(w.Files) > store.MaxNames {
		return nil, fmt.Errorf("more than %d files match under %s; move finished files away, or narrow FileNamePattern", store.MaxNames, w.at.URL(""))
	}
	return subfolders, nil
}

func (w *walker) enters(dir string) bool {
	return w.RecurseSubDirs && (w.MaxDepth == 0 || depth(dir) <= w.MaxDepth) &&
		path.Base(dir) != ".flowrun" && !w.isOwn(w.own.Folder, dir)
}

func (w *walker) wants(relative, name string) bool {
	return w.patterns.Match(relative) && !batch.IsTemporary(name) && !strings.HasSuffix(name, probeEnding) &&
		!w.isOwn(w.own.File, relative) && (w.isMarker == nil || !w.isMarker(name))
}

func (w *walker) isOwn(test func(string) bool, relative string) bool {
	isOwn := test != nil && test(relative)
	if isOwn && w.own.Collect {
		w.note(func(l *Listing) { l.Own = append(l.Own, relative) })
	}
	return isOwn
}

// isUploadUnderWay reports whether a file has the temporary name of a wanted one, and is not abandoned.
func (w *walker) isUploadUnderWay(relative string, e store.Entry) bool {
	return leftover(e.Name) != nil && w.patterns.Match(strings.TrimSuffix(relative, path.Ext(relative))) && changedWithin(longQuiet)(e)
}

// leadsOut reports whether a link must not be followed. Whoever can write to a folder on this machine
// could otherwise have flowrun read any file for them.
func (w *walker) leadsOut(ctx context.Context, link string) bool {
	if w.root == "" {
		return false
	}
	target, err := w.at.RealPath(ctx, link)
	return err != nil || !Within(target, w.root)
}

// resolveLinks turns the links to files into files, and returns the links to folders that are to be entered.
func (w *walker) resolveLinks(ctx context.Context, dir string, entries []store.Entry) (folders []string, err error) {
	var links []*store.Entry
	for i, e := range entries {
		if e.Kind == store.Link && (w.RecurseSubDirs || w.wants(join(dir, e.Name), e.Name)) {
			links = append(links, &entries[i])
		}
	}
	var mu sync.Mutex
	err = batch.Each(len(links), w.at.Concurrency(), func(i int) error {
		relative := join(dir, links[i].Name)
		switch target, err := w.at.Stat(ctx, relative); {
		case store.IsTransient(err) || ctx.Err() != nil || errors.As(err, new(*store.ConnectError)):
			return cmp.Or(err, ctx.Err())
		case err != nil:
			w.log.Warn("passing over a link that leads nowhere", "error", err)
		case w.leadsOut(ctx, relative):
			w.log.Warn("passing over a link that leads out of the folder; FollowLinks would follow it", "link", w.at.URL(relative))
		case target.Kind == store.File:
			target.Name = links[i].Name
			*links[i] = target
		case target.Kind == store.Folder && w.enters(relative):
			mu.Lock()
			defer mu.Unlock()
			folders = append(folders, relative)
		}
		return nil
	})
	return folders, err
}

// followLinks walks the linked folders that overlap no tree walked so far, so that loops end and no
// file is found twice.
func (w *walker) followLinks(ctx context.Context) error {
	if len(w.links) == 0 {
		return nil
	}
	root, err := w.at.RealPath(ctx, "")
	walked := []string{root}
	for len(w.links) > 0 && err == nil {
		slices.Sort(w.links)
		link := w.links[0]
		w.links = w.links[1:]
		var target string
		if target, err = w.at.RealPath(ctx, link); err != nil {
			break
		}
		if slices.ContainsFunc(walked, func(tree string) bool { return Within(target, tree) || Within(tree, target) }) {
			w.log.Info("not following a link that may lead to files that are listed already", "link", w.at.URL(link))
			continue
		}
		walked = append(walked, target)
		err = w.walk(ctx, link)
	}
	return err
}

// Within reports whether the clean path p is dir or lies under it.
func Within(p, dir string) bool {
	return p == dir || strings.HasPrefix(p, strings.TrimSuffix(dir, "/")+"/")
}

// join does not clean, because a name is sent back to the server as it came.
func join(dir, name string) string {
	if dir == "" {
		return name
	}
	return dir + "/" + name
}

func depth(dir string) int { return strings.Count(dir, "/") + min(len(dir), 1) }
