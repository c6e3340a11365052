package realserver

import (
	"crypto/rand"
	"errors"
	"os"
	"os/user"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// account is a local user that lasts as long as one server. Should that never be stopped, it expires.
type account struct {
	name string
	uid  int
}

func newAccount(home, password string) (*account, error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("a real server needs root, to create an account")
	}
	a := &account{name: "flowrun-" + strings.ToLower(rand.Text()[:8])}
	expiry := time.Now().AddDate(0, 0, 2).Format(time.DateOnly)
	if err := editAccounts("", "useradd", "--no-create-home", "--no-user-group", "--no-log-init",
		"--home-dir", home, "--shell", "/bin/sh", "--expiredate", expiry, a.name); err != nil {
		return nil, err
	}
	if err := a.setPassword(password); err != nil {
		return a, err
	}
	created, err := user.Lookup(a.name)
	if err == nil {
		a.uid, err = strconv.Atoi(created.Uid)
	}
	return a, err
}

// setPassword takes one that is long and random, so a quick hash will do, and keeps logins cheap.
func (a *account) setPassword(password string) error {
	return editAccounts(a.name+":"+password, "chpasswd", "--crypt-method", "SHA512")
}

func (a *account) remove() error { return editAccounts("", "userdel", "--force", a.name) }

// editAccounts makes the tools take turns, as they give up when another holds the account files.
func editAccounts(input, tool string, arguments ...string) error {
	lock := flock.New("/run/flowrun-accounts.lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	return run(input, "/usr/sbin/"+tool, arguments...)
}
