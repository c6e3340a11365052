package expr

import (
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"
	"unicode/utf8"
)

const (
	mask = "***"
	// A secret with fewer characters counts only as a whole word, or it would riddle every message.
	shortSecret = 4
)

// Redactor takes secrets out of text. The zero value is ready, and it is safe for concurrent use.
type Redactor struct {
	adding    sync.Mutex
	spellings atomic.Pointer[[]spelling] // replaced, never changed
}

type spelling struct {
	text      string
	wholeWord bool
}

// Add makes a secret known, also as it looks when quoted or in a URL.
func (r *Redactor) Add(secret string) {
	trimmed := strings.TrimSpace(secret)
	if trimmed == "" {
		return
	}
	var spellings []spelling
	quoted := strconv.Quote(trimmed)
	inJSON, _ := json.Marshal(trimmed) // a string always encodes
	for _, text := range []string{
		trimmed, quoted[1 : len(quoted)-1], string(inJSON[1 : len(inJSON)-1]),
		url.QueryEscape(trimmed), url.PathEscape(trimmed), (&url.URL{Path: trimmed}).EscapedPath(), url.User(trimmed).String(),
	} {
		spellings = append(spellings, spelling{text, utf8.RuneCountInString(text) < shortSecret})
	}
	r.add(spellings)
}

// AddAll makes the secrets of another redactor known.
func (r *Redactor) AddAll(other *Redactor) { r.add(other.known()) }

func (r *Redactor) add(spellings []spelling) {
	r.adding.Lock()
	defer r.adding.Unlock()
	known := r.known()
	all := slices.Clip(known)
	for _, s := range spellings {
		if !slices.Contains(all, s) {
			all = append(all, s)
		}
	}
	if len(all) > len(known) {
		r.spellings.Store(&all)
	}
}

func (r *Redactor) known() []spelling {
	if all := r.spellings.Load(); all != nil {
		return *all
	}
	return nil
}

// String returns s with *** in place of each secret.
func (r *Redactor) String(s string) string {
	// All matches are marked before any is replaced, so that secrets which overlap leave no part.
	var hidden []bool
	for _, secret := range r.known() {
		for start := 0; ; start++ {
			skip := strings.Index(s[start:], secret.text)
			if skip < 0 {
				break
			}
			start += skip
			end := start + len(secret.text)
			if secret.wholeWord && (joinsWord(s, start) || joinsWord(s, end)) {
				continue
			}
			if hidden == nil {
				hidden = make([]bool, len(s))
			}
			for i := end - 1; i >= start; i-- {
				hidden[i] = true
			}
		}
	}
	if hidden == nil {
		return s
	}
	var b strings.Builder
	for i, hide := range hidden {
		if !hide {
			b.WriteByte(s[i])
		} else if i == 0 || !hidden[i-1] {
			b.WriteString(mask)
		}
	}
	return b.String()
}

// joinsWord reports whether offset i lies inside a word.
func joinsWord(s string, i int) bool {
	before, _ := utf8.DecodeLastRuneInString(s[:i])
	after, _ := utf8.DecodeRuneInString(s[i:])
	return inWord(before) && inWord(after)
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// Error returns err with its text redacted; errors.Is and errors.As see through it. Error(nil) is nil.
func (r *Redactor) Error(err error) error {
	if err == nil {
		return nil
	}
	text := err.Error()
	if clean := r.String(text); clean != text {
		return &redactedError{clean, err}
	}
	return err
}

type redactedError struct {
	text  string
	cause error
}

func (e *redactedError) Error() string { return e.text }
func (e *redactedError) Unwrap() error { return e.cause }
