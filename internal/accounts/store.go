// Package accounts knows who may use a server: people, API tokens and their sessions. It keeps them
// in the data folder and reads them anew for each question, so that a change by a command or by
// another server counts at once.
package accounts

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/flowrun/flowrun/state/datafile"
)

// Why a request is refused; test for them with errors.Is.
var (
	ErrInvalid        = errors.New("invalid")
	ErrNotFound       = errors.New("not found")
	ErrConflict       = errors.New("conflict")
	ErrUnknownCaller  = errors.New("unknown caller")
	ErrTooManyGuesses = errors.New("too many guesses")
)

type refusal struct {
	kind    error
	message string
}

func (r refusal) Error() string { return r.message }
func (r refusal) Unwrap() error { return r.kind }

func refuse(kind error, format string, args ...any) error {
	return refusal{kind, fmt.Sprintf(format, args...)}
}

// Role is what someone may do.
type Role string

// The roles. Each of the first three includes those before it. The last two are for tokens alone.
const (
	Viewer   Role = "viewer"
	Operator Role = "operator"
	Admin    Role = "admin"
	Metrics  Role = "metrics"
	Upload   Role = "upload"
)

var ladder = []Role{Viewer, Operator, Admin}

// Includes reports whether r may do all that a viewer, an operator or an admin may.
func (r Role) Includes(other Role) bool {
	return slices.Index(ladder, r) >= max(slices.Index(ladder, other), 0)
}

func parseRole(given Role, choices ...Role) (Role, error) {
	role := Role(strings.ToLower(strings.TrimSpace(string(given))))
	if !slices.Contains(choices, role) {
		return "", refuse(ErrInvalid, "%q is no role; give one of %q", given, choices)
	}
	return role, nil
}

// How a caller is known.
const (
	ViaPassword = "password"
	ViaSSO      = "sso"
	ViaToken    = "token"
)

// Caller is someone who has proved who they are.
type Caller struct {
	Name string
	Role Role
	Via  string
	// Flow is the one that the role Upload is for.
	Flow string `json:",omitzero"`
	// stamp changes when the caller's sessions have to end.
	stamp string
}

// Store is the accounts of one data folder.
type Store struct {
	dataDir string
	guesses guesses
	// unsaved holds, by their paths, the sessions that a full disk had no room for.
	unsaved sync.Map
}

// In returns the accounts of a data folder. It touches no file yet.
func In(dataDir string) *Store { return &Store{dataDir: dataDir} }

// directory is the content of accounts.json. Accounts and tokens are listed by their names, in lower case.
type directory struct {
	Accounts      map[string]*storedAccount
	Tokens        map[string]*storedToken
	SSO           *SSO
	ServeTokenOff bool
	// ServeTokenStamp changes when the token is turned off, so that its sessions do not return with it.
	ServeTokenStamp string
}

func (s *Store) path() string { return datafile.Path(s.dataDir, "accounts.json") }

func (s *Store) read() (directory, error) { return datafile.Read[directory](s.path()) }

// update refuses any change that would leave nobody to manage the server.
func (s *Store) update(edit func(*directory) error) error {
	return datafile.Update(s.path(), func(d *directory) error {
		if d.Accounts == nil {
			d.Accounts = map[string]*storedAccount{}
		}
		if d.Tokens == nil {
			d.Tokens = map[string]*storedToken{}
		}
		if err := edit(d); err != nil {
			return err
		}
		if d.ServeTokenOff && !d.hasAdmin() {
			return refuse(ErrConflict, "no admin could sign in after that; add an admin's account first, or keep the server's own token on (`flowrun tokens serve-token on`)")
		}
		return nil
	})
}

func (d *directory) hasAdmin() bool {
	for _, a := range d.Accounts {
		if a.Role == Admin && !a.FromGroups && (!a.SSO || d.SSO != nil) {
			return true
		}
	}
	return d.SSO != nil && len(d.SSO.Admins) > 0
}

// Ways says how people can sign in.
type Ways struct {
	ServeToken, Password bool
	SSO                  bool `json:"Sso"`
}

// Ways returns the ways of signing in that exist now.
func (s *Store) Ways() (Ways, error) {
	d, err := s.read()
	ways := Ways{ServeToken: !d.ServeTokenOff, SSO: d.SSO != nil}
	for _, a := range d.Accounts {
		ways.Password = ways.Password || !a.SSO
	}
	return ways, err
}

// keyOf returns the one spelling of a name.
func keyOf(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// checkName allows only ASCII, in which no name can pose as another.
func checkName(name string) error {
	name = strings.TrimSpace(name)
	plain := func(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' }
	odd := func(r rune) bool { return !plain(r) && !strings.ContainsRune(".-_@+'", r) }
	if name == "" || len(name) > 254 || !plain(rune(name[0])) || strings.ContainsFunc(name, odd) {
		return refuse(ErrInvalid, "%q cannot be a name; start with a letter from a to z or a digit, and use only those and . - _ @ + '", name)
	}
	return nil
}

// claim checks a new name. Accounts and tokens share their names, so that the audit log's are unambiguous.
func (d *directory) claim(name string) (key string, err error) {
	key = keyOf(name)
	if d.Accounts[key] != nil || d.Tokens[key] != nil || key == keyOf(ServeTokenName) {
		return "", refuse(ErrConflict, "an account or a token has the name %s already; choose another", key)
	}
	return key, checkName(name)
}
