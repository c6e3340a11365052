package ftp

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/flowrun/flowrun/store"
)

const (
	maxNames = 10_000_000 // lines in a listing
	// probeBatch is how many names are asked about at once; their commands fit in any socket's buffer.
	probeBatch = 32
)

// list reads a folder by the best means that the server has.
func (c *conn) list(dir string) ([]store.Entry, error) {
	if err := c.checkPartitioned(dir); err != nil {
		return nil, err
	}
	found, err := c.listLong(dir)
	if err != nil {
		return nil, err
	}
	entries := found.finish()
	if found.unread != "" || c.basic != nil && found.mvs == "" {
		if entries, err = c.addByName(dir, entries, found.unread); err != nil {
			return nil, err
		}
	}
	if len(entries) == 0 && dir != path.Dir(dir) {
		lax, err := c.entersAnything()
		if lax {
			_, err = c.lookUp(dir)
		}
		return nil, err
	}
	return entries, nil
}

func (c *conn) listLong(dir string) (*listing, error) {
	read := func(command string) (*listing, error) {
		l := &listing{parser: c.parser, facts: command == "MLSD", now: time.Now()}
		return l, c.readLines(dir, command, l.add)
	}
	var r reply
	if c.server.mlst.Load() || c.basic != nil && c.basic.library.IsTimePreciseInList() {
		l, err := read("MLSD")
		if !errors.As(err, &r) || r.verb != "MLSD" || !r.unsupported() {
			return l, err
		}
		if c.basic != nil { // the library would send MLSD again
			l.unread = r.text
			return l, nil
		}
		c.server.mlst.Store(false)
	}
	// Without -a most servers hide dot files, but others take it for a name.
	dashA := c.server.dashA.Load()
	if dashA != no {
		l, err := read("LIST -a")
		if err == nil && l.understood > 0 {
			c.server.dashA.Store(yes)
			return l, nil
		}
		if refused := errors.As(err, &r) && r.verb == "LIST" && r.code >= 450 && c.Alive(); dashA == yes || err != nil && !refused {
			return l, err
		}
	}
	l, err := read("LIST")
	if err == nil && l.understood > 0 {
		c.server.dashA.Store(no)
	}
	if errors.As(err, &r) && r.verb == "LIST" && r.unsupported() {
		l.unread, err = r.text, nil
	}
	return l, err
}

// readLines lists from inside the folder: that shows that it exists, and keeps the server from reading
// its name as a pattern or as options.
func (c *conn) readLines(dir, command string, add func(line string)) error {
	count := 0
	t := transfer{prelude: "CWD " + dir, command: command, move: func(data io.ReadWriter) error {
		lines := bufio.NewScanner(data)
		lines.Buffer(make([]byte, maxLine), maxLine)
		for lines.Scan() {
			count++
			if count > maxNames {
				return fmt.Errorf("the listing has over %d names, which is the limit; split the folder", maxNames)
			}
			add(lines.Text())
		}
		if errors.Is(lines.Err(), bufio.ErrTooLong) {
			return fmt.Errorf("a line of the listing is over the limit of %d bytes; ask the server's owner", maxLine)
		}
		return lines.Err()
	}}
	_, err := c.run(t)
	switch r, refused := refusal(err); {
	case !refused:
		return err
	case r.verb == "CWD":
		return c.whyNotEntered(r)
	case r.says(forbiddenWords + "|" + unseenWords):
		return r.meaning(fs.ErrPermission)
	case count == 0 && (r.code == 550 || r.says(emptyWords)):
		return nil // the folder is there, so this is the server's way to say that it is empty
	}
	return err
}

// addByName completes a listing from NLST, SIZE and MDTM. Unread is its first line in no known form, if any.
func (c *conn) addByName(dir string, entries []store.Entry, unread string) ([]store.Entry, error) {
	seen := map[string]bool{"": true, ".": true, "..": true}
	for _, entry := range entries {
		seen[entry.Name] = true
	}
	var names []string
	lines := 0
	add := func(line string) {
		lines++
		line = strings.TrimSuffix(line, "/")
		name := line[strings.LastIndexByte(line, '/')+1:]
		if base, version, ok := cutVersion(name); ok && version > 0 && (!c.location.AllVersions && seen[base] || seen[strings.TrimSuffix(base, ".DIR")]) {
			return
		}
		if !seen[name] {
			seen[name], names = true, append(names, name)
		}
	}
	var err error
	if c.server.dashA.Load() != no {
		err = c.readLines(dir, "NLST -a", add)
	}
	if lines == 0 && c.Alive() {
		err = c.readLines(dir, "NLST", add)
	}
	if store.IsTransient(err) {
		return nil, err
	} else if unread == "" && (err != nil || len(names) == 0) {
		return entries, nil
	} else if err != nil || lines == 0 && len(entries) > 0 {
		return nil, fmt.Errorf("the listing line %.200q is in no known form, and NLST gives no names; describe such lines in ListPattern", unread)
	}
	if unread != "" && !c.server.warned.Swap(true) {
		c.log.Warn("a listing line is in no known form, so files are asked for one by one; ListPattern would be faster",
			"server", c.address, "folder", dir, "line", fmt.Sprintf("%.200s", unread))
	}
	for batch := range slices.Chunk(names, probeBatch) {
		var commands []string
		for _, name := range batch {
			if strings.ContainsAny(name, lineBreakers) {
				return nil, fmt.Errorf("the name %q holds a line break or a NUL, which FTP cannot send; rename it", name)
			}
			commands = append(commands, probe(path.Join(dir, name))...)
		}
		replies, err := c.askInBinary(commands...)
		if err != nil {
			return nil, err
		}
		for i, name := range batch {
			entries = append(entries, probed(name, replies[3*i:]))
		}
	}
	return entries, nil
}
