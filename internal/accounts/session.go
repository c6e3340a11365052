package accounts

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/flowrun/flowrun/state/datafile"
)

const (
	sessionLife = 7 * 24 * time.Hour
	// ssoSessionLife is shorter, since only the next sign-in shows that the provider has dropped someone.
	ssoSessionLife = 12 * time.Hour
	// maxSessions is for each caller, so that nobody can crowd out another.
	maxSessions = 100
)

// session is a file, named by the digest of its id. So reading the data folder gives nobody a session.
type session struct {
	Name string
	// Proof is the digest of the id with the caller's stamp.
	Proof string
	Ends  time.Time
}

func (s *Store) sessionPath(id string) string {
	return datafile.Path(s.dataDir, "sessions", digest(id)+".json")
}

// Begin starts a session. It works even with an error, which says that it will not survive a restart.
func (s *Store) Begin(c Caller) (id string, life time.Duration, err error) {
	id, life = rand.Text(), sessionLife
	if c.Via == ViaSSO {
		life = ssoSessionLife
	}
	begun, path := session{c.Name, digest(id + c.stamp), time.Now().Add(life)}, s.sessionPath(id)
	pruneSessions(filepath.Dir(path), c.Name)
	content, _ := json.Marshal(begun) // plain data
	if err = datafile.Replace(path, content); err != nil {
		s.unsaved.Store(path, begun)
	}
	return id, life, err
}

// pruneSessions removes the sessions that have run out, and makes room for one more of this caller.
func pruneSessions(dir, name string) {
	type file struct {
		path string
		ends time.Time
	}
	var own []file
	entries, _ := os.ReadDir(dir) // what stays is removed at a later sign-in
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		found, err := datafile.Read[session](path)
		switch {
		case err != nil || !strings.HasSuffix(path, ".json"):
		case time.Now().After(found.Ends):
			os.Remove(path)
		case found.Name == name:
			own = append(own, file{path, found.Ends})
		}
	}
	slices.SortFunc(own, func(a, b file) int { return b.ends.Compare(a.ends) })
	for _, old := range own[min(len(own), maxSessions-1):] {
		os.Remove(old.path)
	}
}

// Resume returns the caller of a session, with the role that they have now.
func (s *Store) Resume(id string, own ServeToken) (Caller, error) {
	found, _ := datafile.Read[session](s.sessionPath(id)) // a damaged one has ended
	if unsaved, ok := s.unsaved.Load(s.sessionPath(id)); ok {
		found = unsaved.(session)
	}
	d, err := s.read()
	if err != nil {
		return Caller{}, err
	}
	c, exists := d.caller(found.Name, own)
	if !exists || found.Proof != digest(id+c.stamp) || time.Now().After(found.Ends) {
		return Caller{}, refuse(ErrUnknownCaller, "the session has ended; sign in again")
	}
	return c, nil
}

func (d *directory) caller(name string, own ServeToken) (c Caller, exists bool) {
	switch {
	case name == ServeTokenName:
		return d.serveTokenCaller(own)
	case d.Accounts[name] != nil:
		return d.Accounts[name].caller(), true
	case d.Tokens[name] != nil:
		return d.Tokens[name].caller(), true
	}
	return Caller{}, false
}

// End ends a session.
func (s *Store) End(id string) error {
	_, wasUnsaved := s.unsaved.LoadAndDelete(s.sessionPath(id))
	if err := os.Remove(s.sessionPath(id)); !wasUnsaved && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
