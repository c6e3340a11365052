package local

import (
	"errors"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// hasWriter opens the file without sharing it with writers, which fails while there is one.
func hasWriter(path string) (open, known bool) {
	name, err := windows.UTF16PtrFromString(filepath.FromSlash(path))
	if err != nil {
		return false, false
	}
	handle, err := windows.CreateFile(name, windows.GENERIC_READ, windows.FILE_SHARE_READ|windows.FILE_SHARE_DELETE, nil, windows.OPEN_EXISTING, 0, 0)
	if err == nil {
		windows.CloseHandle(handle) //nolint:errcheck // nothing was written
	}
	open = errors.Is(err, windows.ERROR_SHARING_VIOLATION)
	return open, open || err == nil
}
