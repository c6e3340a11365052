package ftp

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/flowrun/flowrun/store"
)

// Servers use one code for many causes, so the words of a reply matter. Each list is split at "|".
const (
	missingWords   = "no such file|no such dir|not found|cannot find|can't find|does not exist|doesn't exist"
	forbiddenWords = "denied|permission|not permitted|not allowed|forbidden|privilege|not authorized|prohibited"
	noFilesWords   = "no files|no data sets|no members"
	emptyWords     = missingWords + "|" + noFilesWords
	takenWords     = "already exist|file exists"
	busyWords      = "too many|maximum|connection limit|more sessions|already logged|already connected|try again later"
	badLoginWords  = "incorrect|invalid|fail|attempts|locked|password"
	// With these, vsftpd and Pure-FTPd say that they looked for a file and saw none.
	unseenWords = "could not get file size|can't check for file existence"
	// With this, vsftpd ends the empty listing of a folder that it could not read.
	unreadWords = "failed to open directory"
	// With this, Pure-FTPd ends a listing that it cut off at its limit.
	truncatedWords = "output truncated"
)

// reply is a server's answer. A negative one is also an error.
type reply struct {
	code     int
	text     string // the lines, less the code of the first
	verb     string
	argument string
	is       error // what a refusal was found to mean
}

func (r reply) ok() bool { return r.code < 400 }

func (r reply) unsupported() bool { return r.code == 500 || r.code == 502 || r.code == 504 }

func (r reply) Error() string {
	text := fmt.Sprintf("the server answered %s with %q", r.verb, fmt.Sprint(r.code, " ", r.text))
	if r.is != nil {
		return fmt.Sprintf("%v: %s", r.is, text)
	}
	return text
}

func (r reply) Unwrap() error { return r.is }

// err is nil for a positive reply. The codes below 500 stand for passing faults.
func (r reply) err() error {
	switch {
	case r.ok():
		return nil
	case r.code < 500:
		return store.Transient(r)
	}
	return r
}

// passing reports whether a new attempt may get another answer. Pure-FTPd gives the code of a
// passing fault to lasting ones too.
func (r reply) passing() bool { return r.code < 500 && !r.says(missingWords+"|"+forbiddenWords) }

func (r reply) meaning(is error) error {
	r.is = is
	return r
}

// says looks for any of the words in the reply, leaving out the name that servers like to repeat.
func (r reply) says(words string) bool {
	text := r.text
	if strings.Contains(r.argument, "/") {
		text = strings.ReplaceAll(text, r.argument, "")
		if base := path.Base(r.argument); holdsAny(base, words) {
			text = strings.Replace(text, base, "", 1)
		}
	}
	return holdsAny(text, words)
}

func holdsAny(text, words string) bool {
	text = strings.ToLower(text)
	for word := range strings.SplitSeq(words, "|") {
		if strings.Contains(text, word) {
			return true
		}
	}
	return false
}

// refusal returns the reply behind err if it turns down a name, and has not been given a meaning yet.
func refusal(err error) (r reply, ok bool) {
	ok = errors.As(err, &r) && r.is == nil && (r.code == 450 || r.code == 521 || r.code == 550 || r.code == 553 ||
		r.code == 451 && !r.passing())
	return r, ok
}
