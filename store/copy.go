package store

import (
	"context"
	"errors"
	"io/fs"
)

// CopyTo has the server copy p, if it is still want, to toPath in another store, and creates the
// folders above that. Copied is false, and nothing is touched, unless both stores are one account whose
// server can do it. A taken name is fs.ErrExist unless replace is set, and fs.ErrNotExist is about p.
// Only in an object store does the copy appear in one step.
func (s *Store) CopyTo(ctx context.Context, p string, want Entry, to *Store, toPath string, replace bool) (copied bool, err error) {
	copier, ok := s.driver.(Copier)
	if !ok || s.location.account() != to.location.account() {
		return false, nil
	}
	target, err := to.locate(toPath)
	if err != nil {
		return false, err
	}
	err = s.on(ctx, "copy", p, noFile, func(source string) error {
		refusal := copier.Copy(ctx, source, want, to.driver, target, replace)
		if !errors.Is(refusal, fs.ErrNotExist) {
			return refusal
		}
		if _, err := s.driver.Stat(ctx, source); err != nil {
			return err
		}
		if again, err := to.createParent(ctx, target, refusal); !again {
			return err
		}
		return notMissing(copier.Copy(ctx, source, want, to.driver, target, replace))
	})
	if errors.Is(err, errors.ErrUnsupported) {
		return false, nil
	}
	return err == nil, err
}

// account is a server, and who we are to it.
type account struct {
	protocol Protocol
	server   [2]string
	login    [7]string
	ambient  bool
}

func (l Location) account() account {
	return account{l.TransferProtocol, [...]string{l.Address(), l.Endpoint},
		[...]string{l.Domain, l.UserName, l.Password, l.AccessKeyID, l.SecretAccessKey, l.SasURI, l.ServiceAccount}, l.UseAmbientCredentials}
}
