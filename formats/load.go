package formats

import (
	"context"

	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

// Load prepares a file to be read in any format, a [Loader] or not. Call release after closing its readers.
func Load(ctx context.Context, format Format, file *pins.FileStream, temp spill.Files) (open Opener, release func(), err error) {
	if loader, ok := format.(Loader); ok {
		return loader.Load(ctx, file, temp)
	}
	return func(ctx context.Context) (Reader, error) { return format.Open(ctx, file) }, func() {}, nil
}

// OpenLoaded is a [Loader]'s [Format.Open], for use outside a flow. It loads the file with the system's
// temporary folder, and releases it when the reader is closed.
func OpenLoaded(ctx context.Context, loader Loader, file *pins.FileStream) (Reader, error) {
	open, release, err := loader.Load(ctx, file, spill.SystemFiles)
	if err != nil {
		return nil, err
	}
	reader, err := open(ctx)
	if err != nil {
		release()
		return nil, err
	}
	return loadedReader{reader, release}, nil
}

type loadedReader struct {
	Reader
	release func()
}

// UseSettings implements [SettingsUser].
func (r loadedReader) UseSettings(s *Settings) {
	if user, ok := r.Reader.(SettingsUser); ok {
		user.UseSettings(s)
	}
}

func (r loadedReader) Close() error {
	defer r.release()
	return r.Reader.Close()
}
