package object

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"

	"golang.org/x/sync/errgroup"

	"github.com/flowrun/flowrun/store"
)

// Rename implements store.Driver.
func (d *Driver) Rename(ctx context.Context, from, to string, replace bool) error {
	return d.RenameIf(ctx, from, store.Entry{Size: -1}, to, replace)
}

// RenameIf implements store.ConditionalRenamer. Where the store cannot rename, it copies and then
// deletes, and a repeat resumes a rename that was interrupted between the two.
func (d *Driver) RenameIf(ctx context.Context, from string, want store.Entry, to string, replace bool) error {
	source, err := d.headIfSame(ctx, from, want)
	switch {
	case err != nil || from == to && replace:
		return err
	case from == to:
		return fs.ErrExist
	}
	done, replace, err := d.findEarlierCopy(ctx, source, d, keyOf(to), replace)
	if err != nil {
		return err
	}
	if !done {
		if mover, ok := d.api.(Mover); ok {
			if err := mover.Move(ctx, source, keyOf(to), replace); !errors.Is(err, errors.ErrUnsupported) {
				return d.explain(ctx, source, replace, err)
			}
		}
		if err := d.copy(ctx, source, d, keyOf(to), replace); err != nil {
			return err
		}
	}
	err = d.api.Delete(ctx, source)
	if errors.Is(err, ErrCondition) || errors.Is(err, fs.ErrNotExist) {
		return nil // our version has moved, and what has its name now is another file
	}
	return err
}

// Copy implements store.Copier.
func (d *Driver) Copy(ctx context.Context, from string, want store.Entry, target store.Driver, to string, replace bool) error {
	other, ok := target.(*Driver)
	if !ok {
		return errors.ErrUnsupported
	}
	source, err := d.headIfSame(ctx, from, want)
	if err != nil {
		return err
	}
	done, replace, err := d.findEarlierCopy(ctx, source, other, keyOf(to), replace)
	if done || err != nil {
		return err
	}
	return d.copy(ctx, source, other, keyOf(to), replace)
}

// BeginCopy implements store.TwoPhaseCopier.
func (d *Driver) BeginCopy(ctx context.Context, from string, want store.Entry, target store.Driver, to string) (store.PendingUpload, error) {
	upload := d.newPendingUpload()
	_, canCopy := d.api.(PartCopier)
	other, ok := target.(*Driver)
	if !canCopy || !ok {
		return upload, errors.ErrUnsupported
	}
	source, err := d.headIfSame(ctx, from, want)
	if err != nil {
		return upload, err
	}
	upload.ID, upload.Parts, err = other.client.CopyParts(ctx, d.api.(PartCopier), source, other.api, keyOf(to), d.origin(source))
	if err == nil || ctx.Err() != nil || store.IsTransient(err) {
		return upload, err
	}
	// Compatible stores decline in many ways. If the cause is another, the plain copy meets it too.
	return upload, errors.ErrUnsupported
}

// copyPartSize is well below what S3 and Azure take, 5 GiB and 4000 MiB.
const copyPartSize = 512 << 20

// CopyParts has the store copy an object into a new upload of target, whose client c is.
func (c *Client) CopyParts(ctx context.Context, copier PartCopier, from Object, target API, key, origin string) (id string, partTags []string, err error) {
	if from.Size <= 0 {
		return "", nil, errors.ErrUnsupported
	}
	if id, err = copier.BeginCopy(ctx, from, target, key, origin); err != nil {
		return "", nil, err
	}
	size := max(copyPartSize, from.Size/maxParts+1)
	partTags = make([]string, (from.Size+size-1)/size)
	parts, partsCtx := errgroup.WithContext(ctx)
	parts.SetLimit(16)
	for i := range partTags {
		offset := int64(i) * size
		parts.Go(func() error {
			return c.Retry(partsCtx, func() (err error) {
				partTags[i], err = copier.CopyPart(partsCtx, from, target, key, id, Span{i + 1, offset, min(size, from.Size-offset)})
				return err
			})
		})
	}
	if err = parts.Wait(); err != nil {
		AbortDetached(ctx, target, key, id)
	}
	return id, partTags, err
}

// findEarlierCopy reports whether key holds an earlier copy of source. Anything else there is fs.ErrExist,
// unless it may be replaced. An unfinished or failed copy of our own always may.
func (d *Driver) findEarlierCopy(ctx context.Context, source Object, target *Driver, key string, replace bool) (done, overwrite bool, err error) {
	existing, err := target.checkFree(ctx, key)
	if !errors.Is(err, fs.ErrExist) {
		return false, replace, err
	}
	if existing.Origin == d.origin(source) {
		return !existing.Unfinished && existing.Size == source.Size, true, nil
	}
	if replace {
		return false, true, nil
	}
	return false, false, err
}

func (d *Driver) copy(ctx context.Context, source Object, target *Driver, key string, replace bool) error {
	return d.explain(ctx, source, replace, d.api.Copy(ctx, source, target.api, key, d.origin(source), replace))
}

// origin is a digest of one version of one object. A copy records it, so that a repeat recognizes the copy.
func (d *Driver) origin(o Object) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %d", d.client.location.Bucket, o.Key, o.Version, o.Modified.Unix()))
	return fmt.Sprintf("%x", sum[:16])
}

// explain finds out which condition of a copy or a move did not hold: the source's or the target's.
func (d *Driver) explain(ctx context.Context, source Object, replace bool, err error) error {
	if !errors.Is(err, ErrCondition) {
		return err
	}
	if _, findErr := d.headIfSame(ctx, source.Key, source.entry()); findErr != nil {
		return findErr
	}
	if replace {
		return errors.New(err.Error())
	}
	return fs.ErrExist
}
