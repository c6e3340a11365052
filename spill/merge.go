package spill

import (
	"bytes"
	"errors"
	"io"
)

// cursor is a run's next pair.
type cursor struct {
	prefix
	key, value []byte

	run          int
	in           io.Reader
	room, unread []byte
}

// advance returns io.EOF at the end of the run.
func (c *cursor) advance() error {
	if len(c.unread) < headBytes {
		if err := c.read(headBytes); err != nil {
			return err
		}
	}
	size := pairBytes(c.unread)
	if len(c.unread) < size {
		if err := c.read(size); err != nil {
			return err
		}
	}
	c.key, c.value = splitPair(c.unread)
	c.prefix, c.unread = prefixOf(c.key), c.unread[size:]
	return nil
}

// read goes on until at least so many bytes are unread.
func (c *cursor) read(least int) error {
	if len(c.room) < least {
		c.room = make([]byte, least)
	}
	kept := copy(c.room, c.unread)
	n, err := io.ReadAtLeast(c.in, c.room[kept:], least-kept)
	c.unread = c.room[:kept+n]
	if kept > 0 && errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// earlier returns the cursor whose pair comes first. Nil stands for a run that has ended.
func earlier(a, b *cursor) *cursor {
	switch {
	case a == nil:
		return b
	case b == nil || a.less(b.prefix):
		return a
	case a.prefix != b.prefix:
		return b
	}
	if order := bytes.Compare(a.key, b.key); order < 0 || order == 0 && a.run < b.run {
		return a
	}
	return b
}

// tournament is a tree whose second half is the runs. Each place i in its first half has the earlier
// of those at 2i and 2i+1, so that place 1 has the earliest of all.
type tournament []*cursor

// advance moves a cursor on, and replays its matches.
func (t tournament) advance(c *cursor) error {
	place := len(t)/2 + c.run
	if err := c.advance(); errors.Is(err, io.EOF) {
		c = nil
	} else if err != nil {
		return err
	}
	for t[place] = c; place > 1; t[place] = c {
		c, place = earlier(c, t[place^1]), place/2
	}
	return nil
}

// merge visits the pairs of runs in order.
func merge(runs []io.Reader, visit func(key, value []byte) error) error {
	next := make(tournament, 2*len(runs))
	readBytes := min(max(chunkBytes/len(runs), 4<<10), 128<<10)
	for i, run := range runs {
		if err := next.advance(&cursor{run: i, in: run, room: make([]byte, readBytes)}); err != nil {
			return err
		}
	}
	for least := next[1]; least != nil; least = next[1] {
		if err := visit(least.key, least.value); err != nil {
			return err
		}
		if err := next.advance(least); err != nil {
			return err
		}
	}
	return nil
}
