package accounts

import (
	"crypto/rand"
	"crypto/subtle"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"
)

const (
	shortestPassword = 12
	longestPassword  = 256
)

// passwordHash is an Argon2id key with its parameters, so that a later release can raise them.
type passwordHash struct {
	Passes, MemoryKiB uint32
	Salt              string
	Key               []byte
}

func newHash() *passwordHash { return &passwordHash{Passes: 2, MemoryKiB: 19 << 10, Salt: rand.Text()} }

// hashing lets one password be hashed at a time, so that a flood of sign-ins leaves the flows their memory and their cores.
var hashing sync.Mutex

// derive gives the same key however a keyboard spells an accent.
func (h *passwordHash) derive(password string) []byte {
	hashing.Lock()
	defer hashing.Unlock()
	return argon2.IDKey([]byte(norm.NFC.String(password)), []byte(h.Salt), h.Passes, h.MemoryKiB, 1, 32)
}

func hashPassword(password string) (*passwordHash, error) {
	if n := utf8.RuneCountInString(password); n < shortestPassword || n > longestPassword {
		return nil, refuse(ErrInvalid, "a password needs %d to %d characters; a few unrelated words will do", shortestPassword, longestPassword)
	}
	h := newHash()
	h.Key = h.derive(password)
	return h, nil
}

// CheckPassword returns the caller whose name and password these are. Neither its error nor the time that
// it takes tells whether the name exists. With ErrUnknownCaller, the result has the account's Name, if there is one.
func (s *Store) CheckPassword(name, password, address string) (Caller, error) {
	d, err := s.read()
	if err != nil {
		return Caller{}, err
	}
	a := d.Accounts[keyOf(name)]
	if a == nil || a.Password == nil {
		a = &storedAccount{Password: newHash()}
	}
	attempt := guess{target: keyOf(name) + " " + a.Stamp, address: address, time: time.Now()} // a new password starts a new count
	if !s.guesses.admit(attempt) {
		return Caller{}, refuse(ErrTooManyGuesses, "there were too many wrong passwords; try again in %.0f minutes, or have an admin set a new one", guessWindow.Minutes())
	}
	if subtle.ConstantTimeCompare(a.Password.derive(password), a.Password.Key) != 1 {
		return Caller{Name: a.Name, Via: ViaPassword}, refuse(ErrUnknownCaller, "the name or the password is wrong")
	}
	s.guesses.forgive(attempt)
	return a.caller(), nil
}

// How many wrong passwords there may be within guessWindow. The first limit is the lowest, so that
// a stranger at one address cannot lock an account's owner out.
const (
	guessWindow            = 15 * time.Minute
	maxGuessesAtOneFromOne = 10
	maxGuessesAtOne        = 100
	maxGuessesFromOne      = 100
	maxGuessesInAll        = 10_000
)

type guess struct {
	target, address string
	time            time.Time
}

// guesses are the recent attempts that have not proved right. They are in memory, so that signing in works with a full disk.
type guesses struct {
	mu     sync.Mutex
	recent []guess
}

// admit counts an attempt before it is checked, so that many at once get no more tries than one after another.
func (g *guesses) admit(attempt guess) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.recent = slices.DeleteFunc(g.recent, func(old guess) bool { return attempt.time.Sub(old.time) >= guessWindow })
	var at, from, both int
	for _, old := range g.recent {
		if old.target == attempt.target {
			at++
		}
		if old.address == attempt.address {
			from++
		}
		if old.repeats(attempt) {
			both++
		}
	}
	if both >= maxGuessesAtOneFromOne || at >= maxGuessesAtOne || from >= maxGuessesFromOne || len(g.recent) >= maxGuessesInAll {
		return false
	}
	g.recent = append(g.recent, attempt)
	return true
}

func (g *guesses) forgive(right guess) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.recent = slices.DeleteFunc(g.recent, right.repeats)
}

func (g guess) repeats(other guess) bool {
	return g.target == other.target && g.address == other.address
}
