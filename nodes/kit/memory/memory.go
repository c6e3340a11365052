// Package memory decides, from the receipts of earlier runs, whether a source is to take a file.
package memory

import (
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/state"
)

// Identity is what makes two files the same.
type Identity int

// The identities that DeduplicateBy offers.
const (
	ByPath Identity = iota + 1
	ByName
	ByVersion
	ByContent
	// ByNameAndContent is for files that are handed in.
	ByNameAndContent
)

// Choices implements engine.Dropdown.
func (Identity) Choices() []string { return []string{"Path", "Name", "Version", "Content"} }

// Memory is the group of settings that says which files are done.
type Memory struct {
	DeduplicateFiles    *bool    `unset:"Automatic" doc:"Without this, a source whose files reach an output takes each file once, and again only when its content has changed or it arrives anew after flowrun removed it. True skips every file that is a duplicate by DeduplicateBy, and leaves it where it is. False takes all files in every run."`
	DeduplicateBy       Identity `default:"Path" doc:"With DeduplicateFiles true, what makes two files the same: the full path, the name without its folder, the path with size and time, or the content. Content has to read every listed file in every run."`
	DeduplicateHashSalt string   `default:"MyFiles" doc:"Each salt has its own memory, so a new one takes every file again. Where expressions pick the host or the user, each of those has its own too."`
	DuplicateRaiseError bool     `doc:"Log an error for each skipped duplicate. The run goes on."`
	ForgetWhenGone      bool     `doc:"Forget a file once the server confirms that it is gone."`
}

// Check applies the rules between the settings. Removes says that the source deletes, renames or moves its files.
func (m *Memory) Check(c *engine.Checker, removes bool) {
	if new(Memory).repeats(c.Reach()) {
		c.Imply("DeduplicateFiles", "all files in every run")
	} else {
		c.Imply("DeduplicateFiles", "only new and changed files")
	}
	if c.Given("DeduplicateBy") && !c.Given("DeduplicateFiles") {
		c.Warnf("DeduplicateBy", "this has no effect; set DeduplicateFiles too")
	}
	if reach := c.Reach(); reach.DeadEnd != "" && (removes || !m.repeats(reach)) {
		c.Errorf("", "this source would use its files up, while what leaves %s leads nowhere; wire that node to a writer, "+
			"enable the node behind it, or disable the whole branch or this source", reach.DeadEnd)
	}
	if m.ReplacesWithNewFiles(c, removes) && c.Reach().Shared {
		c.Errorf("DeduplicateFiles", "a run would replace the table with only the new files, and drop the rows of another source or folder that has none; "+
			"set this to false to load all the files in every run, or to true if only the new ones are meant")
	}
	if reach := c.Reach(); reach.Overwriter != "" && !reach.Rebuilds && !removes && m.DeduplicateFiles == nil {
		c.Errorf("DeduplicateFiles", "%s would replace its output with only the new files, while another output must not get the old ones again; "+
			"set this to true if only the new ones are meant, or to false to take all the files in every run", reach.Overwriter)
	}
}

// ReplacesWithNewFiles reports whether, with no setting that asks for it, the files that stay from earlier runs
// are left out of a table that is replaced.
func (m *Memory) ReplacesWithNewFiles(c *engine.Checker, removes bool) bool {
	return c.Reach().WholeDelivery && !c.Reach().Rebuilds && !removes && m.DeduplicateFiles == nil && c.Known("DeduplicateFiles")
}

// Remembers implements engine.Rememberer.
func (m *Memory) Remembers(reach engine.Reach) engine.Memory {
	return engine.Memory{Kind: "marks", Series: "DeduplicateHashSalt", ByPlace: true, Unused: m.repeats(reach),
		Exists: anyTaken, Afresh: "give this node a DeduplicateHashSalt of its own"}
}

func anyTaken(backend state.Backend) (found bool, err error) {
	err = state.New(backend).Taken(func(state.Receipt) { found = true })
	return found, err
}

// Deduplicates reports whether DeduplicateFiles is true.
func (m *Memory) Deduplicates() bool { return m.DeduplicateFiles != nil && *m.DeduplicateFiles }

// Needs reports whether DeduplicateFiles tells files apart by this identity.
func (m *Memory) Needs(identity Identity) bool {
	return m.Deduplicates() && m.DeduplicateBy == identity
}

// repeats reports whether a file that stays where it is gets taken in every run.
func (m *Memory) repeats(reach engine.Reach) bool {
	if m.DeduplicateFiles != nil {
		return !*m.DeduplicateFiles
	}
	return !reach.Output || reach.Rebuilds
}
