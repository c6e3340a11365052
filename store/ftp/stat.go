package ftp

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/flowrun/flowrun/store"
)

// statCommands gives what stat asks first.
func statCommands(name string) func(*conn) []string {
	return func(c *conn) []string {
		if isDataset(c.spell(name)) {
			return []string{"NOOP"}
		} else if c.server.mlst.Load() {
			return c.inBinary(factCommands(name))
		}
		return c.inBinary(probeWithParent(name))
	}
}

func factCommands(name string) []string {
	return []string{"SIZE " + name, "MDTM " + name, "MLST " + name}
}

func probeWithParent(name string) []string { return append(probe(name), "CWD "+path.Dir(name)) }

// stat describes a name, usually in one round trip. It reports fs.ErrNotExist only on evidence.
func (c *conn) stat(name string) (store.Entry, error) {
	if isDataset(c.spell(name)) {
		return c.statDataset(name)
	}
	commands := probeWithParent(name)
	if c.server.mlst.Load() {
		if entry, settled, err := c.statByFacts(name); settled {
			return entry, err
		}
		commands = append(commands, "CWD /") // Pure-FTPd slows down with each CWD in a row that fails
	}
	replies, err := c.askInBinary(commands...)
	if err != nil {
		return store.Entry{}, err
	}
	entry := probed(name, replies)
	size, enter, parent := replies[0], replies[2], replies[3]
	if enter.ok() {
		if lax, err := c.entersAnything(); err != nil {
			return entry, err
		} else if !lax || name == path.Dir(name) {
			return store.Entry{Name: entry.Name, Size: -1, Modified: entry.Modified, Kind: store.Folder}, nil
		}
	} else if size.ok() {
		return entry, nil
	} else if provesMissing(size) || provesMissing(parent) || parent.ok() && size.says(unseenWords) && isPlain(name) {
		return entry, size.meaning(fs.ErrNotExist)
	}
	listed, err := c.lookUp(name)
	if err != nil {
		return entry, err
	}
	if listed.Kind == store.Link && !size.ok() && !enter.ok() && !size.unsupported() && !size.says(forbiddenWords) {
		return entry, size.meaning(fs.ErrNotExist) // it points at nothing
	}
	if listed.Kind == store.Link {
		listed = entry
	} else if !entry.Modified.IsZero() {
		listed.Modified, listed.Slack = entry.Modified, 0
	}
	return listed, nil
}

// statByFacts asks MLST what a name is. SIZE and MDTM go along, since for a link MLST may give the
// link's own size and time.
func (c *conn) statByFacts(name string) (entry store.Entry, settled bool, err error) {
	replies, err := c.askInBinary(factCommands(name)...)
	if err != nil {
		return entry, true, err
	}
	size, facts := replies[0], replies[2]
	for line := range strings.Lines(facts.text) {
		if entry, ok := parseFacts(strings.Trim(line, " \n")); ok && facts.ok() && entry.Kind != store.Link {
			if exact := probed(name, replies); entry.Kind == store.File && size.ok() {
				entry.Size, entry.Modified = exact.Size, cmp.Or(exact.Modified, entry.Modified)
			}
			entry.Name = path.Base(name)
			return entry, true, nil
		}
	}
	// Folders, too, are "not found" by SIZE on some servers, but then MLST has found them.
	return entry, !facts.ok() && !facts.unsupported() && !size.ok() && (provesMissing(facts) || provesMissing(size)), facts.meaning(fs.ErrNotExist)
}

// probe returns the commands that describe a name on any server, for probed to read.
func probe(name string) []string { return []string{"SIZE " + name, "MDTM " + name, "CWD " + name} }

func probed(name string, replies []reply) store.Entry {
	entry := store.Entry{Name: path.Base(name), Size: -1}
	if size, err := strconv.ParseInt(strings.TrimSpace(replies[0].text), 10, 64); replies[0].ok() && err == nil && size >= 0 {
		entry.Size = size
	} else if replies[2].ok() {
		entry.Kind = store.Folder
	}
	if replies[1].ok() {
		entry.Modified = parseTimestamp(strings.TrimSpace(replies[1].text))
	}
	return entry
}

// askInBinary is ask for commands that include SIZE, which servers refuse in Ascii mode.
func (c *conn) askInBinary(commands ...string) ([]reply, error) {
	replies, err := c.ask(c.inBinary(commands)...)
	if err != nil || c.location.TransferMode != store.ASCII {
		return replies, err
	}
	return replies[1:], nil
}

func (c *conn) inBinary(commands []string) []string {
	if c.location.TransferMode != store.ASCII {
		return commands
	}
	return append(append([]string{"TYPE I"}, commands...), "TYPE A")
}

func provesMissing(r reply) bool {
	return r.code == 550 && r.says(missingWords) && !r.says(forbiddenWords) && isPlain(r.argument)
}

// isPlain reports whether a server is sure to look for exactly this name. One that trims, recodes or
// expands a name does not find it, although the file is there.
func isPlain(name string) bool {
	return !strings.HasSuffix(name, " ") && !strings.ContainsFunc(name, func(r rune) bool {
		return r < ' ' || r == '\\' || r == 0x7f || r == '\uFFFD'
	})
}

// lookUp finds a name in the listing of its folder.
func (c *conn) lookUp(name string) (store.Entry, error) {
	if name == path.Dir(name) {
		return store.Entry{}, fmt.Errorf("the server will not show %s: %w", name, fs.ErrPermission)
	}
	entries, err := c.list(path.Dir(name))
	if err != nil {
		return store.Entry{}, err
	}
	for _, entry := range entries {
		if entry.Name == path.Base(name) {
			return entry, nil
		}
	}
	return store.Entry{}, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
}

// whyNotEntered gives a refused CWD its meaning.
func (c *conn) whyNotEntered(r reply) error {
	if provesMissing(r) {
		return r.meaning(fs.ErrNotExist)
	}
	switch entry, err := c.lookUp(r.argument); {
	case errors.Is(err, fs.ErrNotExist):
		return r.meaning(fs.ErrNotExist)
	case store.IsTransient(err), !c.Alive():
		return err
	case err == nil && entry.Kind == store.File:
		return r.meaning(errors.New("not a folder"))
	case c.must("CWD "+r.argument) == nil:
		return r.meaning(fs.ErrNotExist) // it has been created since
	case r.passing():
		return r.err()
	}
	return r.meaning(fs.ErrPermission)
}

// entersAnything reports whether the server accepts CWD to a folder that does not exist.
func (c *conn) entersAnything() (bool, error) {
	if c.server.laxCWD.Load() == untried {
		r, err := c.askOne("CWD /no-such-folder-" + rand.Text())
		if err != nil {
			return false, err
		}
		c.server.laxCWD.Store(verdict(r.ok()))
	}
	return c.server.laxCWD.Load() == yes, nil
}

func verdict(is bool) int32 {
	if is {
		return yes
	}
	return no
}
