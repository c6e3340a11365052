package object

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/flowrun/flowrun/spill"
)

// SinglePutter is an API on which an account may be allowed a single PUT and yet no upload in parts, as
// S3 does where the account may encrypt with a KMS key but not decrypt.
type SinglePutter interface {
	// MayPut reports whether a single PUT beside key would be allowed. It stores nothing.
	MayPut(ctx context.Context, key string) bool
	// PutWhole is Put for content that may not fit in memory, or may not replace an object.
	PutWhole(ctx context.Context, key string, content *io.SectionReader, md5 string, replace bool) error
}

// maxSinglePut is S3's limit.
const maxSinglePut = 5 << 30

// needsSinglePut reports whether an upload in parts failed with err where a single PUT would work.
// Once that has happened, Write sends a single PUT straight away.
func (d *Driver) needsSinglePut(ctx context.Context, key string, size int64, err error) bool {
	putter, ok := d.api.(SinglePutter)
	if !ok || !errors.Is(err, fs.ErrPermission) || size > maxSinglePut || !putter.MayPut(ctx, key) {
		return false
	}
	d.partsForbidden.Store(true)
	return true
}

// WriteNew implements store.ExclusiveWriter, on a SinglePutter.
func (d *Driver) WriteNew(ctx context.Context, path string, r io.Reader, size int64) error {
	if _, ok := d.api.(SinglePutter); !ok {
		return d.Write(ctx, path, r, size)
	}
	return d.putWhole(ctx, keyOf(path), r, false)
}

// putWhole buffers the content first, since the request has to begin with its length and its checksum.
func (d *Driver) putWhole(ctx context.Context, key string, r io.Reader, replace bool) error {
	buffer, sum := spill.NewBuffer(ctx, spill.SystemFiles), md5.New()
	defer buffer.Discard()
	size, err := io.Copy(io.MultiWriter(buffer, sum), io.LimitReader(r, maxSinglePut+1))
	switch {
	case err != nil:
		return fmt.Errorf("cannot buffer the file for a single PUT: %v; check the space in TMPDIR", err.Error())
	case size > maxSinglePut:
		return errors.New("a file above 5 GiB needs an upload in parts, which this account may not make; with a KMS key, ask for kms:Decrypt")
	}
	err = d.api.(SinglePutter).PutWhole(ctx, key, io.NewSectionReader(buffer, 0, size), base64.StdEncoding.EncodeToString(sum.Sum(nil)), replace)
	if errors.Is(err, ErrCondition) {
		return fs.ErrExist
	}
	return err
}
