package source

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/nodes/kit/selection"
	"github.com/flowrun/flowrun/store"
)

// claim is a file in the data folder which says that a source removes files from a folder. Two flows
// that did so unawares would each get some of the files, and both get a few. The older claim wins.
type claim struct {
	Flow, Node string
	// File and Stamp are the flow's file and its size and time. A claim lapses when those change,
	// until the flow runs again.
	File, Stamp string
	Since       time.Time
	Folder      string
	Selection   claimedFiles
}

// claimedFiles is the settings of a [selection.Selection] that say which names it matches.
type claimedFiles struct {
	Include, Exclude       []string
	Syntax                 selection.Syntax
	MatchOn                selection.MatchOn
	CaseSensitive, Recurse bool
}

func stampOf(file string) string {
	info, err := os.Stat(file)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}

// matcher returns the test of whether the claim covers the file with a full path.
func (c *claim) matcher() func(fullPath string) bool {
	s := c.Selection
	patterns, err := (&selection.Selection{FileNamePattern: s.Include, ExcludePattern: s.Exclude, PatternSyntax: s.Syntax, MatchOn: s.MatchOn, CaseSensitive: s.CaseSensitive}).Patterns()
	return func(fullPath string) bool {
		below, inside := strings.CutPrefix(fullPath, strings.TrimSuffix(c.Folder, "/")+"/")
		return err == nil && inside && (s.Recurse || !strings.Contains(below, "/")) && patterns.Match(below)
	}
}

// overlap returns a path that both claims cover, or "". It tries the listed files, and each claim's
// patterns as if they were names, so that the plain cases show before any file does.
func (c *claim) overlap(other *claim, files []store.Entry) string {
	ours, theirs := c.matcher(), other.matcher()
	for _, side := range []*claim{c, other} {
		for _, pattern := range side.Selection.Include {
			if sample := side.Folder + "/" + pattern; ours(sample) && theirs(sample) {
				return sample
			}
		}
	}
	for _, e := range files {
		if full := c.Folder + "/" + e.Name; theirs(full) {
			return full
		}
	}
	return ""
}

// claimFolder records that this source removes files from its folder, and fails if another flow was first to.
func (s *Scan) claimFolder(ctx context.Context, files []store.Entry) error {
	c := s.Call
	file, err := filepath.Abs(c.FlowFile())
	own := claim{Flow: c.FlowName(), Node: c.Node(), File: file, Stamp: stampOf(file), Since: time.Now(), Folder: s.At.FullPath(""),
		Selection: claimedFiles{s.FileNamePattern, s.ExcludePattern, s.PatternSyntax, s.MatchOn, s.CaseSensitive, s.RecurseSubDirs}}
	if !s.removesTaken() || c.Trial() || own.Stamp == "" || err != nil {
		return err
	}
	account := s.At.Location().Place()
	if account.TransferProtocol == store.Local || !path.IsAbs(own.Folder) && !s.At.IsObjectStore() {
		if own.Folder, err = s.At.RealPath(ctx, ""); err != nil {
			return err
		}
	}
	own.Folder = c.Redact(strings.TrimSuffix(own.Folder, "/"))
	// The protocol and the port are left out, since one account is often served in several ways.
	key := strings.ToLower(account.RemoteHost) + "\x00" + account.UserName + "\x00" + account.Endpoint + "\x00" + account.Bucket + account.Share
	dir := paths.OnDisk(c.Ledger().Data, ".flowrun/claims/"+paths.Digest(key))
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return fmt.Errorf("cannot lock %s: %w", lock.Path(), err)
	}
	defer lock.Unlock() //nolint:errcheck // the lock also ends with the process
	return own.register(filepath.Join(dir, paths.Digest(own.Flow+"\x00"+c.StateID())+".json"), files)
}

// register writes the claim, unless an older one of another flow covers the same files.
func (c *claim) register(at string, files []store.Entry) error {
	stored, _ := os.ReadFile(at) // there may be none
	var former claim
	if json.Unmarshal(stored, &former) == nil && former.Folder == c.Folder {
		c.Since = former.Since
	}
	entries, err := os.ReadDir(filepath.Dir(at))
	for _, entry := range entries {
		var other claim
		text, _ := os.ReadFile(filepath.Join(filepath.Dir(at), entry.Name()))
		if json.Unmarshal(text, &other) != nil || other.Flow == c.Flow || other.Since.After(c.Since) || stampOf(other.File) != other.Stamp {
			continue
		}
		if shared := c.overlap(&other, files); shared != "" {
			return fmt.Errorf("the flow %q also removes %s, with its node %s, so each flow would get only some of the files; take them in one flow "+
				"with several outputs, give the two different patterns, or change or remove %s", other.Flow, shared, other.Node, other.File)
		}
	}
	text, _ := json.Marshal(c) // plain data
	if slices.Equal(text, stored) {
		return err
	}
	return errors.Join(err, os.WriteFile(at, text, 0o666))
}
