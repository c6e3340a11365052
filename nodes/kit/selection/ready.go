package selection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/store"
)

// changedWithin returns the test for a file that may have been written during the last stretch of time.
func changedWithin(stretch time.Duration) func(store.Entry) bool {
	since := time.Now().Add(-stretch)
	return func(e store.Entry) bool { return e.Modified.IsZero() || e.Modified.Add(e.Slack).After(since) }
}

// Sharpen asks the server about each file whose listed size or time is rough and for which needed
// says so, and drops the files that are gone.
func Sharpen(ctx context.Context, at *store.Store, files []store.Entry, needed func(store.Entry) bool) ([]store.Entry, error) {
	return lookAgain(ctx, at, files, func(e store.Entry) bool { return IsRough(e) && needed(e) },
		func(_, _ store.Entry) bool { return true })
}

// IsRough reports whether a listing left out part of a file's size or time.
func IsRough(e store.Entry) bool { return e.Slack > 0 || e.Size < 0 || e.Modified.IsZero() }

// Look returns what the server says of a listed file now, filled in from the listing where it says less.
func Look(ctx context.Context, at *store.Store, listed store.Entry) (store.Entry, error) {
	now, err := at.Stat(ctx, listed.Name)
	if err != nil {
		return listed, err
	}
	if now.Name = listed.Name; now.Modified.IsZero() {
		now.Modified, now.Slack = listed.Modified, listed.Slack
	}
	if now.Size < 0 {
		now.Size = listed.Size
	}
	return now, nil
}

// lookAgain updates the chosen files, and keeps those of them that are still there and pass keep,
// which is called for one at a time.
func lookAgain(ctx context.Context, at *store.Store, files []store.Entry, chosen func(store.Entry) bool, keep func(before, now store.Entry) bool) ([]store.Entry, error) {
	var indexes []int
	for i, e := range files {
		if chosen(e) {
			indexes = append(indexes, i)
		}
	}
	var keeping sync.Mutex
	err := batch.Each(len(indexes), at.Concurrency(), func(i int) error {
		file := &files[indexes[i]]
		now, err := Look(ctx, at, *file)
		keeping.Lock()
		defer keeping.Unlock()
		switch {
		case errors.Is(err, fs.ErrPermission): // its download will say so
			return nil
		case errors.Is(err, fs.ErrNotExist), err == nil && (now.Kind != store.File || !keep(*file, now)):
			now.Kind, err = store.Other, nil
		}
		*file = now
		return err
	})
	return slices.DeleteFunc(files, func(e store.Entry) bool { return e.Kind != store.File }), err
}

// ByAge keeps the files that OlderThanHrs and ModifiedAfter allow. A rough time decides only where
// the exact one could not decide otherwise.
func (s *Selection) ByAge(ctx context.Context, at *store.Store, files []store.Entry, now time.Time) ([]store.Entry, error) {
	after := s.ModifiedAfter.Time
	if s.OlderThanHrs == 0 && after.IsZero() {
		return files, nil
	}
	before := now.Add(-time.Duration(s.OlderThanHrs * float64(time.Hour)))
	files, err := Sharpen(ctx, at, files, func(e store.Entry) bool {
		return e.Modified.IsZero() || e.Modified.Sub(after).Abs() <= e.Slack || e.Modified.Sub(before).Abs() <= e.Slack
	})
	if i := slices.IndexFunc(files, func(e store.Entry) bool { return e.Modified.IsZero() }); i >= 0 && err == nil {
		err = fmt.Errorf("the server gives no time for %s, so its age cannot be told; remove OlderThanHrs and ModifiedAfter", at.URL(files[i].Name))
	}
	return slices.DeleteFunc(files, func(e store.Entry) bool {
		latest := e.Modified.Add(e.Slack)
		return s.OlderThanHrs > 0 && latest.After(before) || !after.IsZero() && !latest.After(after)
	}), err
}

// Sort puts the files into the order in which they are taken.
func (s *Selection) Sort(ctx context.Context, at *store.Store, files []store.Entry) ([]store.Entry, error) {
	files, err := Sharpen(ctx, at, files, func(e store.Entry) bool { return s.OrderBy == ByModified || s.OrderBy == BySize && e.Size < 0 })
	slices.SortFunc(files, func(a, b store.Entry) (order int) {
		switch s.OrderBy {
		case ByModified:
			order = a.Modified.Compare(b.Modified)
		case BySize:
			order = cmp.Compare(a.Size, b.Size)
		}
		if order == 0 {
			order = cmp.Compare(a.Name, b.Name)
		}
		if s.Descending {
			return -order
		}
		return order
	})
	return files, err
}
