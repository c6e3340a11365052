package demo

import (
	"crypto/ed25519"
	"crypto/subtle"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"path"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
)

// serveSFTP shows one folder to one account, on loopback, until the listener is closed.
func serveSFTP(root *os.Root, user, password string) (net.Listener, error) {
	_, private, _ := ed25519.GenerateKey(nil) // crypto/rand does not fail
	hostKey, err := ssh.NewSignerFromKey(private)
	if err != nil {
		return nil, err
	}
	config := &ssh.ServerConfig{PasswordCallback: func(meta ssh.ConnMetadata, given []byte) (*ssh.Permissions, error) {
		if meta.User() != user || subtle.ConstantTimeCompare(given, []byte(password)) != 1 {
			return nil, errors.New("wrong credentials")
		}
		return nil, nil
	}}
	config.AddHostKey(hostKey)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go folder{root}.serve(conn, config)
		}
	}()
	return listener, nil
}

// folder implements the handlers of pkg/sftp.
type folder struct{ root *os.Root }

func (f folder) serve(conn net.Conn, config *ssh.ServerConfig) {
	defer conn.Close()
	_, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for opening := range channels {
		channel, requests, err := opening.Accept()
		if err != nil {
			return
		}
		go func() {
			for request := range requests {
				_ = request.Reply(request.Type == "subsystem", nil) // a lost client also ends Serve
			}
		}()
		go func() {
			defer channel.Close()
			_ = sftp.NewRequestServer(channel, sftp.Handlers{FileGet: f, FilePut: f, FileCmd: f, FileList: f}).Serve()
		}()
	}
}

func relative(remote string) string { return path.Join(".", remote) }

func (f folder) Fileread(r *sftp.Request) (io.ReaderAt, error) {
	return f.root.Open(relative(r.Filepath))
}

func (f folder) Filewrite(r *sftp.Request) (io.WriterAt, error) {
	return f.root.Create(relative(r.Filepath))
}

func (f folder) Filecmd(r *sftp.Request) error {
	switch r.Method {
	case "Mkdir":
		return f.root.Mkdir(relative(r.Filepath), 0o777)
	case "Remove", "Rmdir":
		return f.root.Remove(relative(r.Filepath))
	case "Rename":
		if _, err := f.root.Lstat(relative(r.Target)); err == nil {
			return fs.ErrExist
		}
		return f.PosixRename(r)
	}
	return sftp.ErrSSHFxOpUnsupported
}

func (f folder) PosixRename(r *sftp.Request) error {
	return f.root.Rename(relative(r.Filepath), relative(r.Target))
}

func (f folder) Filelist(r *sftp.Request) (sftp.ListerAt, error) {
	file, err := f.root.Open(relative(r.Filepath))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if r.Method == "List" {
		infos, err := file.Readdir(0)
		return listing(infos), err
	}
	info, err := file.Stat()
	return listing{info}, err
}

type listing []fs.FileInfo

func (l listing) ListAt(infos []fs.FileInfo, offset int64) (int, error) {
	if offset >= int64(len(l)) {
		return 0, io.EOF
	}
	return copy(infos, l[offset:]), nil
}
