// Package store reaches the places that hold files. [Store] is the one front to all of them: it checks
// paths, retries, resumes and words errors, over a thin [Driver] for each protocol.
package store

import (
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Store is a folder on a server or on this machine. It is safe for concurrent use.
//
// Paths are slash-separated. They are absolute, or relative to RemotePath: "" is that folder, and a
// path that leads out of it by ".." is refused.
type Store struct {
	retrier
	driver  Driver
	folders folders
}

// Open prepares a store. It does not connect: the first call does.
func Open(l Location, drivers Drivers, env Env) (*Store, error) {
	l, err := l.Resolve()
	if err != nil {
		return nil, err
	}
	newDriver := drivers[l.TransferProtocol]
	if newDriver == nil {
		return nil, fmt.Errorf("this program has no driver for TransferProtocol %s; choose another protocol", l.TransferProtocol)
	}
	if env.Log == nil {
		env.Log = slog.New(slog.DiscardHandler)
	}
	s := &Store{retrier: retrier{location: l, log: env.Log}}
	s.server = s.URL("")
	env.Retry = s.retryRequest
	s.driver, err = newDriver(l, env)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Location returns the resolved settings.
func (s *Store) Location() Location { return s.location }

// Concurrency is how many calls on small files are worth having in flight at once.
func (s *Store) Concurrency() int { return s.Capabilities().Concurrency }

// Capabilities returns what the driver says of its store.
func (s *Store) Capabilities() Capabilities { return s.driver.Capabilities() }

// IsObjectStore reports whether the store is a bucket. There a file appears whole or not at all, a
// folder is only the start of its files' names, and a rename is a copy and a delete.
func (s *Store) IsObjectStore() bool { return s.location.TransferProtocol.isObjectStore() }

// Close drops every connection.
func (s *Store) Close() error { return s.driver.Close() }

// FullPath returns the path that the server is given for p. It is relative to the login folder when
// an SFTP RemotePath is, and so is not itself a path to give to a Store.
func (s *Store) FullPath(p string) string {
	root := s.location.RemotePath
	if s.isAbs(p) {
		root = ""
	}
	if s.location.TransferProtocol == Local {
		return filepath.ToSlash(filepath.Join(root, p))
	}
	if root == "" {
		return path.Clean(p)
	}
	return path.Join(root, p)
}

func (s *Store) isAbs(p string) bool {
	return path.IsAbs(p) || s.location.TransferProtocol == Local && filepath.IsAbs(p)
}

func (s *Store) parent(full string) string {
	if s.location.TransferProtocol == Local {
		return filepath.ToSlash(filepath.Dir(full))
	}
	return path.Dir(full)
}

// locate is FullPath for a path that is about to be used.
func (s *Store) locate(p string) (string, error) {
	if strings.ContainsRune(p, 0) {
		return "", fmt.Errorf("the path %q holds a NUL character; remove it", p)
	}
	if p != "" && !s.isAbs(p) {
		clean := path.Clean(p)
		if clean == ".." || strings.HasPrefix(clean, "../") || s.location.TransferProtocol == Local && !filepath.IsLocal(p) {
			return "", fmt.Errorf("the path %q leads out of %s; give a path inside it, or an absolute one", p, s.URL(""))
		}
	}
	return s.FullPath(p), nil
}

// URL names p for people and logs. It holds neither the account nor its password.
func (s *Store) URL(p string) string { return s.url(s.FullPath(p)) }

func (s *Store) url(full string) string {
	l := s.location
	u := url.URL{Scheme: protocols[l.TransferProtocol].Schemes[0], Path: full}
	if l.TransferProtocol.isObjectStore() {
		u.Host = l.Bucket
		if endpoint, err := url.Parse(l.Endpoint); err == nil && endpoint.Host != "" {
			u.User, u.Host = url.User(l.Bucket), endpoint.Host
		}
	} else if l.TransferProtocol != Local {
		u.Host = strings.TrimSuffix(l.Address(), ":"+strconv.Itoa(l.usualPort()))
		if !path.IsAbs(full) {
			u.Path = path.Join("/~", full)
		} else if l.TransferProtocol == SMB {
			u.Path = path.Join("/", l.Share, full)
		}
	} else if !path.IsAbs(full) {
		u.Path = "/" + full // a drive letter
	}
	return u.String()
}

// on retries try for the full path of p, and words its failure.
func (s *Store) on(ctx context.Context, op, p, missing string, try func(full string) error) error {
	full, err := s.locate(p)
	if err != nil {
		return err
	}
	return s.describe(op, full, missing, s.retry(ctx, nil, func() error { return try(full) }))
}

// List returns a folder's entries in any order. A missing folder is an error.
func (s *Store) List(ctx context.Context, dir string) (entries []Entry, err error) {
	missing := noFolder
	if s.location.TransferProtocol == SFTP && path.IsAbs(s.FullPath("")) {
		missing += ". For a folder below the login folder, leave out the first /, or in a URL write sftp://host/~/folder"
	}
	err = s.on(ctx, "list", dir, missing, func(full string) error {
		entries, err = s.driver.List(ctx, full)
		if len(entries) > MaxNames {
			return ErrTooManyNames
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(entries, func(e Entry) bool {
		if e.Name == "" || strings.ContainsAny(e.Name, "/\x00") {
			s.log.Warn("passing over a listed name that no file can have", "folder", s.URL(dir), "name", e.Name)
			return true
		}
		return e.Name == "." || e.Name == ".."
	}), nil
}

// Stat describes p, following links.
func (s *Store) Stat(ctx context.Context, p string) (entry Entry, err error) {
	err = s.on(ctx, "look up", p, "it does not exist", func(full string) error {
		entry, err = s.driver.Stat(ctx, full)
		return err
	})
	return entry, err
}

// HasWriter reports whether a program has p open for writing, and whether the store can tell.
func (s *Store) HasWriter(p string) (open, known bool) {
	if finder, ok := s.driver.(WriterFinder); ok {
		return finder.HasWriter(s.FullPath(p))
	}
	return false, false
}

// RealPath returns the full path of dir with every link followed.
func (s *Store) RealPath(ctx context.Context, dir string) (resolved string, err error) {
	resolver, ok := s.driver.(Resolver)
	if !ok {
		return s.locate(dir)
	}
	err = s.on(ctx, "resolve", dir, noFolder, func(full string) error {
		resolved, err = resolver.RealPath(ctx, full)
		return err
	})
	return resolved, err
}
