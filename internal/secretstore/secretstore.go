// Package secretstore keeps the secrets that are set through the API or a command, in a file of the data
// folder that only its owner can read.
package secretstore

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/internal/accounts"
	"github.com/flowrun/flowrun/state/datafile"
)

// Why a request cannot be met; test for them with errors.Is.
var (
	ErrInvalid   = errors.New("cannot store the secret")
	ErrNotStored = errors.New("cannot remove the secret")
)

// Compiling this takes milliseconds, which most commands need not spend.
var validName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN_][\pL\pN_.-]{0,127}$`) })

// Store is the stored secrets of one data folder.
type Store struct{ path string }

// byKey is the file's content; see [expr.SecretKey].
type byKey = map[string]expr.Secret

// In returns the store of a data folder.
func In(dataDir string) Store { return Store{datafile.Path(dataDir, "secrets.json")} }

// Read is for [expr.Secrets.AddStored].
func (s Store) Read() (map[string]expr.Secret, error) { return datafile.Read[byKey](s.path) }

// CheckName never quotes the name, which may be a mistyped NAME=VALUE.
func CheckName(name string) error {
	if !validName().MatchString(expr.SecretKey(name)) {
		return fmt.Errorf("%w: a name has up to 128 letters, digits and the signs _ . -, as in SftpPassword", ErrInvalid)
	}
	return nil
}

func check(name, value string) error {
	switch err := CheckName(name); {
	case err != nil:
		return err
	case strings.TrimSpace(value) == "":
		return fmt.Errorf("%w: the value is empty; give one, or remove the secret", ErrInvalid)
	case len(value) > expr.MaxSecretSize:
		return fmt.Errorf("%w: the value is larger than %d MiB, the limit", ErrInvalid, expr.MaxSecretSize>>20)
	case !utf8.ValidString(value):
		return fmt.Errorf("%w: the value is not text in UTF-8; give a key in its armoured form", ErrInvalid)
	}
	if err := accounts.CheckServeToken(value); err != nil && expr.SecretKey(name) == expr.SecretKey(accounts.ServeTokenName) {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return nil
}

// Set stores a secret.
func (s Store) Set(name, value string) error {
	if err := check(name, value); err != nil {
		return err
	}
	return datafile.Update(s.path, func(stored *byKey) error {
		put(stored, name, value)
		return nil
	})
}

// Add stores a secret without changing any other, which some flow may be using. Its name is the wish,
// followed by a number if that is stored with another value or is among taken.
func (s Store) Add(wish, value string, taken []string) (name string, err error) {
	if err := check(wish, value); err != nil {
		return "", err
	}
	name = expr.SecretKey(wish)
	err = datafile.Update(s.path, func(stored *byKey) error {
		for n := 2; (*stored)[name].Value != value; n++ {
			if _, isStored := (*stored)[name]; isStored || slices.Contains(taken, name) {
				name = fmt.Sprint(expr.SecretKey(wish), "_", n)
			} else {
				put(stored, name, value)
			}
		}
		return nil
	})
	return name, err
}

func put(stored *byKey, name, value string) {
	if *stored == nil {
		*stored = byKey{}
	}
	(*stored)[expr.SecretKey(name)] = expr.Secret{Value: value, Changed: time.Now()}
}

// Remove removes a stored secret. Current describes it, for the error if it is not a stored one.
func (s Store) Remove(current expr.SecretInfo) error {
	return datafile.Update(s.path, func(stored *byKey) error {
		if _, ok := (*stored)[current.Name]; ok {
			delete(*stored, current.Name)
			return nil
		}
		if current.Source == "" {
			return fmt.Errorf("%w: none named %s is stored", ErrNotStored, current.Name)
		}
		return fmt.Errorf("%w: %s is not stored, but comes from %s; remove it there", ErrNotStored, current.Name, Origin(current.Source))
	})
}

// Origin names a source of secrets in a sentence.
func Origin(source string) string {
	return map[string]string{expr.SourceStored: "the data folder", expr.SourceFile: "--secrets", expr.SourceEnvironment: "the environment"}[source]
}
