package accounts

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/flowrun/flowrun/expr"
)

// ServeTokenName is the name of the server's own token, and of the secret that fixes it.
const ServeTokenName = "ServeToken"

const shortestServeToken = 16

// ServeToken is the server's own token, which is an admin's until it is turned off.
type ServeToken struct {
	Text string
	// Generated says that it changes at each start. Its sessions then outlive it.
	Generated bool
	// Fault is why the secret cannot serve as the token. There is then none.
	Fault error
}

// FindServeToken returns the secret as it is now, or else the token that was generated for this start.
func FindServeToken(secrets *expr.Secrets, generated string) ServeToken {
	if !slices.Contains(secrets.Names(), expr.SecretKey(ServeTokenName)) {
		return ServeToken{Text: generated, Generated: true}
	}
	text, err := secrets.Lookup(ServeTokenName)
	return ServeToken{Text: strings.TrimSpace(text), Fault: cmp.Or(err, CheckServeToken(text))}
}

// CheckServeToken refuses a value of the secret that could be guessed.
func CheckServeToken(text string) error {
	if len(strings.TrimSpace(text)) < shortestServeToken {
		return fmt.Errorf("the secret %s is too short to be safe; give it at least %d random characters", ServeTokenName, shortestServeToken)
	}
	return nil
}

func (d *directory) serveTokenCaller(own ServeToken) (c Caller, on bool) {
	c = Caller{Name: ServeTokenName, Role: Admin, Via: ViaToken, stamp: d.ServeTokenStamp}
	if !own.Generated {
		c.stamp += " " + own.Text
	}
	return c, !d.ServeTokenOff && own.Text != "" && own.Fault == nil
}

// SetServeToken turns the server's own token on or off.
func (s *Store) SetServeToken(on bool) error {
	return s.update(func(d *directory) error {
		if d.ServeTokenOff = !on; !on {
			d.ServeTokenStamp = rand.Text()
		}
		return nil
	})
}

// Token is a named key to the API, without its text.
type Token struct {
	Name string
	Role Role
	// Flow is the one that the role Upload is for.
	Flow      string `json:",omitzero"`
	Created   time.Time
	CreatedBy string
}

type storedToken struct {
	Token
	Digest string
}

func (t *storedToken) caller() Caller {
	return Caller{Name: t.Name, Role: t.Role, Via: ViaToken, Flow: t.Flow, stamp: t.Digest}
}

// digest is for random texts, which need no slow hash. Comparing digests tells nothing by its timing.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// Tokens lists the tokens by name.
func (s *Store) Tokens() (all []Token, err error) {
	d, err := s.read()
	for _, name := range slices.Sorted(maps.Keys(d.Tokens)) {
		all = append(all, d.Tokens[name].Token)
	}
	return all, err
}

// IssuedToken is a new token with its text, which is not stored.
type IssuedToken struct {
	Token
	Text string
}

// AddToken makes a token of the given Name, Role, Flow and CreatedBy.
func (s *Store) AddToken(t Token) (_ IssuedToken, err error) {
	if t.Role, err = parseRole(t.Role, Viewer, Operator, Admin, Metrics, Upload); err != nil {
		return IssuedToken{}, err
	}
	t.Flow, t.Created = strings.TrimSuffix(strings.TrimSpace(t.Flow), ".json"), time.Now().UTC()
	if (t.Role == Upload) != (t.Flow != "") {
		return IssuedToken{}, refuse(ErrInvalid, "a token with the role upload needs a flow, and no other role can be limited to one")
	}
	text := "flowrun_" + rand.Text() // the prefix lets scanners find one that has leaked
	err = s.update(func(d *directory) error {
		t.Name, err = d.claim(t.Name)
		d.Tokens[t.Name] = &storedToken{t, digest(text)}
		return err
	})
	return IssuedToken{t, text}, err
}

// RemoveToken deletes a token, which ends its sessions.
func (s *Store) RemoveToken(name string) error {
	return s.update(func(d *directory) error {
		if d.Tokens[keyOf(name)] == nil {
			return refuse(ErrNotFound, "there is no named token %q; `flowrun tokens` lists them", name)
		}
		delete(d.Tokens, keyOf(name))
		return nil
	})
}

// CheckToken returns the caller whose token this is.
func (s *Store) CheckToken(text string, own ServeToken) (Caller, error) {
	d, err := s.read()
	if err != nil {
		return Caller{}, err
	}
	given := digest(strings.TrimSpace(text))
	if c, on := d.serveTokenCaller(own); on && given == digest(own.Text) {
		return c, nil
	}
	for _, t := range d.Tokens {
		if t.Digest == given {
			return t.caller(), nil
		}
	}
	switch {
	case d.ServeTokenOff:
		return Caller{}, refuse(ErrUnknownCaller, "that is no named token, and the server's own is turned off; sign in with your account, or ask an admin for a token")
	case own.Fault != nil:
		return Caller{}, refuse(ErrUnknownCaller, "that is no named token, and the secret %s is too short or cannot be read; set it anew", ServeTokenName)
	}
	return Caller{}, refuse(ErrUnknownCaller, "that is not the token; flowrun serve prints it as it starts, and `flowrun tokens add` makes others")
}
