package sftptest

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/pkg/sftp"
)

// files serves the folder to the library's request server.
type files struct {
	config   Config
	root     *os.Root
	handles  atomic.Int64
	reading  sync.Map // names that are open for reading, with ReadOnce
	renaming sync.Mutex
}

func local(remote string) string { return path.Join(".", remote) }

// status gives errors the codes that OpenSSH gives them.
func status(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return sftp.ErrSSHFxNoSuchFile
	case errors.Is(err, fs.ErrPermission):
		return sftp.ErrSSHFxPermissionDenied
	}
	return sftp.ErrSSHFxFailure
}

type file struct {
	*os.File
	files *files
	name  string
}

func (f *files) open(remote string, flags int) (*file, error) {
	if open := f.handles.Add(1); f.config.MaxHandles > 0 && open > int64(f.config.MaxHandles) {
		f.handles.Add(-1)
		if f.config.DenyExtraHandles {
			return nil, sftp.ErrSSHFxPermissionDenied
		}
		return nil, sftp.ErrSSHFxFailure
	}
	opened, err := f.root.OpenFile(local(remote), flags, 0o666)
	if err != nil {
		f.handles.Add(-1)
		return nil, status(err)
	}
	return &file{opened, f, local(remote)}, nil
}

func (f *file) WriteAt(p []byte, offset int64) (int, error) {
	if limit := int64(f.files.config.MaxFileSize); limit > 0 && offset+int64(len(p)) > limit {
		return 0, sftp.ErrSSHFxFailure
	}
	return f.File.WriteAt(p, offset)
}

func (f *file) Close() error {
	f.files.handles.Add(-1)
	err := f.File.Close()
	f.files.dropIfReading(f.name)
	return err
}

func (f *files) dropIfReading(name string) {
	if _, ok := f.reading.LoadAndDelete(name); ok {
		_ = f.root.Remove(name) // it may be gone already
	}
}

// ListAt reads on, since the library asks for a folder's entries in order.
func (f *file) ListAt(infos []fs.FileInfo, _ int64) (int, error) {
	found, err := f.Readdir(len(infos))
	return copy(infos, found), err
}

type listing []fs.FileInfo

func (l listing) ListAt(infos []fs.FileInfo, _ int64) (int, error) { return copy(infos, l), io.EOF }

func (f *files) Fileread(r *sftp.Request) (io.ReaderAt, error) {
	if f.config.WriteOnly || f.forbids(r) {
		return nil, sftp.ErrSSHFxPermissionDenied
	}
	opened, err := f.open(r.Filepath, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	if f.config.ReadOnce {
		f.reading.Store(opened.name, true)
	}
	return opened, nil
}

func (f *files) Filewrite(r *sftp.Request) (io.WriterAt, error) {
	if f.forbids(r) {
		return nil, sftp.ErrSSHFxPermissionDenied
	}
	asked, flags := r.Pflags(), os.O_WRONLY
	if asked.Read && f.config.WriteOnly {
		return nil, sftp.ErrSSHFxPermissionDenied
	}
	for flag, set := range map[int]bool{os.O_CREATE: asked.Creat, os.O_TRUNC: asked.Trunc, os.O_EXCL: asked.Excl} {
		if set {
			flags |= flag
		}
	}
	opened, err := f.open(r.Filepath, flags)
	if err != nil {
		return nil, err
	}
	return opened, nil
}

func (f *files) Filelist(r *sftp.Request) (sftp.ListerAt, error) {
	if r.Method == "Stat" {
		return f.describe(r, f.root.Stat)
	}
	if r.Method != "List" || f.config.WriteOnly {
		return nil, sftp.ErrSSHFxPermissionDenied
	}
	if info, err := f.root.Stat(local(r.Filepath)); err != nil && f.config.MissingFoldersAsEmpty {
		return listing{}, nil
	} else if err == nil && !info.IsDir() {
		return nil, sftp.ErrSSHFxNoSuchFile
	}
	opened, err := f.open(r.Filepath, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	return opened, nil
}

func (f *files) Lstat(r *sftp.Request) (sftp.ListerAt, error) { return f.describe(r, f.root.Lstat) }

func (f *files) describe(r *sftp.Request, stat func(string) (fs.FileInfo, error)) (sftp.ListerAt, error) {
	if f.config.WriteOnly {
		return nil, sftp.ErrSSHFxPermissionDenied
	}
	f.dropIfReading(local(r.Filepath))
	info, err := stat(local(r.Filepath))
	return listing{info}, status(err)
}

// RealPath follows links, as far as they stay inside the folder.
func (f *files) RealPath(remote string) (string, error) {
	top, topErr := filepath.EvalSymlinks(f.config.Dir)
	resolved, err := filepath.EvalSymlinks(filepath.Join(top, path.Join("/", remote)))
	if err = errors.Join(topErr, err); err != nil {
		return "", status(err)
	}
	inside, err := filepath.Rel(top, resolved)
	if err != nil || !filepath.IsLocal(inside) {
		return "", sftp.ErrSSHFxPermissionDenied
	}
	return path.Join("/", filepath.ToSlash(inside)), nil
}

func (f *files) forbids(r *sftp.Request) bool {
	method := map[string]string{"Open": "Put", "PosixRename": "Rename", "Rmdir": "Remove"}[r.Method]
	return f.config.Forbids != nil && f.config.Forbids(cmp.Or(method, r.Method), r.Filepath)
}

func (f *files) Filecmd(r *sftp.Request) error {
	if f.forbids(r) {
		return sftp.ErrSSHFxPermissionDenied
	}
	switch r.Method {
	case "Mkdir":
		return status(f.root.Mkdir(local(r.Filepath), 0o777))
	case "Remove", "Rmdir":
		// Many servers remove an empty folder as if it were a file.
		if info, err := f.root.Lstat(local(r.Filepath)); err == nil && info.IsDir() && r.Method == "Remove" && f.config.OpenSSH {
			return sftp.ErrSSHFxFailure
		}
		return status(f.root.Remove(local(r.Filepath)))
	case "Rename":
		f.renaming.Lock()
		defer f.renaming.Unlock()
		if _, err := f.root.Lstat(local(r.Target)); err == nil && !f.config.OverwriteOnRename {
			return sftp.ErrSSHFxFailure
		}
		return f.PosixRename(r)
	}
	return sftp.ErrSSHFxOpUnsupported
}

func (f *files) PosixRename(r *sftp.Request) error {
	if f.forbids(r) {
		return sftp.ErrSSHFxPermissionDenied
	}
	return status(f.root.Rename(local(r.Filepath), local(r.Target)))
}
