package state

import "golang.org/x/sys/windows"

// DiskSpace returns the bytes that are free on the disk of a folder, and its size.
func DiskSpace(dir string) (free, total uint64, err error) {
	path, err := windows.UTF16PtrFromString(dir)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(path, &free, &total, nil)
	}
	return free, total, err
}
