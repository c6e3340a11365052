package local

import (
	"errors"

	"golang.org/x/sys/unix"
)

// hasWriter asks for a read lease, which the kernel refuses while any process has the file open for
// writing. It grants leases only to the file's owner and to processes with CAP_LEASE.
func hasWriter(path string) (open, known bool) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false, false
	}
	defer unix.Close(fd) // which ends the lease
	if isNetworked(fd) {
		return false, false
	}
	_, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK)
	open = errors.Is(err, unix.EAGAIN)
	return open, open || err == nil
}

// isNetworked reports whether other machines may use a file's file system, or whether that is unknown.
func isNetworked(fd int) bool {
	var stat unix.Statfs_t
	if unix.Fstatfs(fd, &stat) != nil {
		return true
	}
	switch uint32(stat.Type) {
	case unix.FUSE_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.NFS_SUPER_MAGIC, unix.V9FS_MAGIC, unix.CEPH_SUPER_MAGIC:
		return true
	}
	return false
}
