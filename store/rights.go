package store

import (
	"context"
	"errors"
	"io/fs"
)

// Forbidden is what a server refuses an account outright.
type Forbidden struct{ Delete, DeleteAndRename bool }

// AskRights tries to delete and to rename a file that does not exist, so that it changes nothing. A server
// that looks for the file before it checks the rights forbids nothing here, and neither does FTP, which has
// one reply for both causes. The error is only ever for a server that does not answer.
func (s *Store) AskRights(ctx context.Context, missing, otherMissing string) (forbidden Forbidden, err error) {
	if s.location.TransferProtocol == FTP || s.location.TransferProtocol == FTPS {
		return forbidden, nil
	}
	err = s.on(ctx, "reach", missing, noFile, func(full string) error {
		err := s.driver.Remove(ctx, full)
		forbidden.Delete = errors.Is(err, fs.ErrPermission)
		if forbidden.Delete {
			err = s.driver.Rename(ctx, full, s.FullPath(otherMissing), false)
			forbidden.DeleteAndRename = errors.Is(err, fs.ErrPermission)
		}
		if refused(err) {
			return nil
		}
		return err
	})
	return forbidden, err
}

// renameUnseen repeats a rename that was refused for something missing, where the account may not look
// whether that is the file or the new folder. The error is fs.ErrNotExist only if it is the file.
func (s *Store) renameUnseen(ctx context.Context, from, to string, replace bool, refusal error) error {
	if s.parent(from) == s.parent(to) {
		return refusal
	}
	if err := s.mkdirAll(ctx, s.parent(to)); err != nil && !refused(err) {
		return err
	}
	refusal = s.driver.Rename(ctx, from, to, replace)
	if !errors.Is(refusal, fs.ErrNotExist) {
		return refusal
	}
	// No folder can be missing when a file is renamed to itself.
	if err := s.driver.Rename(ctx, from, from, false); errors.Is(err, fs.ErrNotExist) || err != nil && !refused(err) {
		return err
	}
	return notMissing(refusal)
}
