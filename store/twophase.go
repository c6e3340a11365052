package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"
)

// TwoPhaseUploader is a Driver whose store keeps an upload invisible until it is completed, as S3 does
// with a multipart upload. Completing uses the upload up, as a rename does a temporary file.
type TwoPhaseUploader interface {
	// BeginUpload sends the bytes for path. If they cannot be kept pending, it is errors.ErrUnsupported.
	BeginUpload(ctx context.Context, path string, r io.Reader, size int64) (PendingUpload, error)
	// CompleteUpload makes them the file. It is fs.ErrNotExist if the upload is gone and, unless replace
	// is set, fs.ErrExist if the name is taken and the store checks that.
	CompleteUpload(ctx context.Context, path string, upload PendingUpload, replace bool) error
	// AbortUpload discards them.
	AbortUpload(ctx context.Context, path string, upload PendingUpload) error
}

// TwoPhaseCopier is a TwoPhaseUploader whose server can fill a pending upload from another file.
type TwoPhaseCopier interface {
	// BeginCopy is [Copier.Copy], except that the copy is a pending upload of target.
	BeginCopy(ctx context.Context, from string, want Entry, target Driver, to string) (PendingUpload, error)
}

// PendingUpload names an upload that is not completed yet. It is no credential, so it may be journalled.
type PendingUpload struct {
	ID    string
	Parts []string
	// Expires is when the store may discard the upload by itself.
	Expires time.Time
	// Fragile means that the store also discards it when anyone writes or deletes the file.
	Fragile bool `json:",omitempty"`
}

// HasTwoPhaseUpload reports whether new files are best put in place by [Store.BeginUpload], for want of a real rename.
func (s *Store) HasTwoPhaseUpload() bool {
	_, ok := s.driver.(TwoPhaseUploader)
	return ok && s.Capabilities().TwoPhaseUpload
}

// BeginUpload is Upload, except that nothing shows before [Store.CompleteUpload]. Replace is what that will be given.
func (s *Store) BeginUpload(ctx context.Context, p string, open func() (io.ReadCloser, error), size int64, replace bool) (upload PendingUpload, err error) {
	uploader, ok := s.driver.(TwoPhaseUploader)
	if !ok {
		return upload, errors.ErrUnsupported
	}
	err = s.on(ctx, "upload", p, "the store lost the upload", func(full string) error {
		_, err := withSource(open, size, func(r io.Reader) (err error) {
			upload, err = uploader.BeginUpload(ctx, full, r, size)
			return err
		})
		return err
	})
	return s.expireIfReplacing(ctx, p, upload, replace), err
}

// ExclusiveWriter is a Driver whose store can refuse a taken name in the write itself.
type ExclusiveWriter interface {
	// WriteNew is Write, except that a taken name is fs.ErrExist.
	WriteNew(ctx context.Context, path string, r io.Reader, size int64) error
}

// UploadNew is Upload for an account that can neither look at p nor keep an upload pending. A taken name is
// fs.ErrExist if the store can tell, and is otherwise overwritten.
func (s *Store) UploadNew(ctx context.Context, p string, open func() (io.ReadCloser, error), size int64) error {
	writer, ok := s.driver.(ExclusiveWriter)
	if !ok {
		return s.Upload(ctx, p, open, size)
	}
	return s.on(ctx, "upload", p, noFolder, func(full string) error {
		_, err := withSource(open, size, func(r io.Reader) error { return writer.WriteNew(ctx, full, r, size) })
		return err
	})
}

// expireIfReplacing marks a fragile upload as expired if it is to replace a file. Azure drops uncommitted
// blocks when a reader deletes that file, so a missing upload would not prove that it was completed.
func (s *Store) expireIfReplacing(ctx context.Context, p string, upload PendingUpload, replace bool) PendingUpload {
	if upload.Fragile && replace && upload.ID != "" {
		if _, err := s.Stat(ctx, p); !errors.Is(err, fs.ErrNotExist) {
			upload.Expires = time.Time{}
		}
	}
	return upload
}

// BeginCopy is [Store.CopyTo], except that nothing shows before the other store's CompleteUpload. Where
// the server cannot do that, it is errors.ErrUnsupported.
func (s *Store) BeginCopy(ctx context.Context, p string, want Entry, to *Store, toPath string, replace bool) (upload PendingUpload, err error) {
	copier, ok := s.driver.(TwoPhaseCopier)
	if !ok || s.location.account() != to.location.account() {
		return upload, errors.ErrUnsupported
	}
	target, err := to.locate(toPath)
	if err != nil {
		return upload, err
	}
	err = s.on(ctx, "copy", p, noFile, func(source string) (err error) {
		upload, err = copier.BeginCopy(ctx, source, want, to.driver, target)
		return err
	})
	return to.expireIfReplacing(ctx, toPath, upload, replace), err
}

// CompleteOptions says how a pending upload is to become a file.
type CompleteOptions struct {
	Replace bool
	// Late means that the name was found free long ago. It is looked at again, since some stores ignore conditions.
	Late bool
	// MayBeDone means that an earlier attempt may have succeeded.
	MayBeDone bool
	// IsOurs reports whether the file that has the name has the upload's content.
	IsOurs func(Entry) (bool, error)
}

// CompleteUpload makes a pending upload the file p in one step, and reports whether that has happened, now
// or before. If not, the name is taken, which is fs.ErrExist, or the store has lost the upload.
func (s *Store) CompleteUpload(ctx context.Context, p string, upload PendingUpload, how CompleteOptions) (done bool, err error) {
	err = s.on(ctx, "finish the upload of", p, "the store no longer has it", func(full string) error {
		if how.Late && !how.Replace {
			if _, err := s.driver.Stat(ctx, full); err == nil {
				return fs.ErrExist
			}
		}
		err := s.driver.(TwoPhaseUploader).CompleteUpload(ctx, full, upload, how.Replace)
		how.MayBeDone = how.MayBeDone || replyLost(err)
		return err
	})
	gone := errors.Is(err, fs.ErrNotExist)
	if !gone && !errors.Is(err, fs.ErrExist) {
		return err == nil, err
	}
	if !gone && !how.MayBeDone { // even a file with the same content is then someone else's
		return false, errNameTaken
	}
	existing, err := s.Stat(ctx, p)
	if err == nil {
		done, err = how.IsOurs(existing)
		if done && !gone {
			s.AbortUpload(ctx, p, &upload)
		}
	}
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && !gone: // what had the name a moment ago may have been ours, so ask again
		return false, Transient(fmt.Errorf("someone took %s away while it was being compared; the next attempt settles it", s.URL(p)))
	case !gone && !done && (err == nil || errors.Is(err, fs.ErrPermission)):
		return false, errNameTaken
	case missing, errors.Is(err, fs.ErrPermission): // the upload is used up, and a reader has taken the file
		return gone && how.MayBeDone && time.Now().Before(upload.Expires), nil
	}
	return done, err
}

// MaxUploadAttempts bounds how often one file's upload is begun in one run.
const MaxUploadAttempts = 3

// ErrContested is the error for a file that has been uploaded [MaxUploadAttempts] times in vain.
var ErrContested = errors.New("someone else keeps taking its name or ending its upload; give each writer names of its own")

// AbortUpload discards a pending upload, if there is one. It tries once, since what stays is invisible.
func (s *Store) AbortUpload(ctx context.Context, p string, upload *PendingUpload) {
	if upload != nil {
		_ = s.driver.(TwoPhaseUploader).AbortUpload(ctx, s.FullPath(p), *upload)
	}
}
