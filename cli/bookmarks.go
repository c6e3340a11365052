package cli

import (
	"errors"
	"fmt"

	"github.com/flowrun/flowrun/nodes/bookmark"
	"github.com/flowrun/flowrun/nodes/readtable"
	"github.com/flowrun/flowrun/state"
)

func (a *app) showBookmarks(args []string) error {
	type flowBookmark struct {
		Flow string
		bookmark.Bookmark
	}
	var all []flowBookmark
	err := a.visit(args, func(name string, s *state.Store) error {
		bookmarks, err := bookmark.List(s)
		for _, b := range bookmarks {
			all = append(all, flowBookmark{name, b})
		}
		watermarks, watermarksErr := readtable.List(s)
		for _, w := range watermarks {
			all = append(all, flowBookmark{name, bookmark.Bookmark{Node: w.Node, Field: w.Column, Value: w.Highest, Rows: w.RowsAtHighest, Moved: w.Moved}})
		}
		return errors.Join(err, watermarksErr)
	})
	if err != nil {
		return err
	}
	showList(a, all, "No bookmarks.", "FLOW,NODE,FIELD,VALUE,ROWS AT VALUE,MOVED", func(b flowBookmark) []any {
		return []any{b.Flow, b.Node, b.Field, b.Value, b.Rows, clock(b.Moved)}
	})
	return nil
}

func (a *app) forgetBookmark(args []string) error {
	return a.editBetweenRuns(args, func(_ string, s *state.Store) (int, string, error) {
		n, err := bookmark.Forget(s, args[1])
		if err == nil && n == 0 {
			n, err = readtable.Forget(s, args[1])
		}
		if err == nil && n == 0 {
			err = fmt.Errorf("node %q has no bookmark; `flowrun state bookmarks` lists them", args[1])
		}
		return n, fmt.Sprintf("forgot the bookmark of node %q; its next run passes every row", args[1]), err
	})
}
