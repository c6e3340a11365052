// Package realserver runs OpenSSH, vsftpd, ProFTPD, Pure-FTPd, PostgreSQL and Temporal on loopback, for tests and benchmarks.
//
// It needs Linux, root, and the programs that scripts/interop installs. Each server has its own
// folder, ports and local account, so any number can run at once.
package realserver

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/flowrun/flowrun/store"
)

// Kind is a server program in one configuration.
type Kind string

// The servers. Those with explicit TLS also take plain FTP.
const (
	OpenSSH           Kind = "openssh"
	Vsftpd            Kind = "vsftpd"
	VsftpdTLS         Kind = "vsftpd-tls"
	VsftpdImplicitTLS Kind = "vsftpd-implicit-tls"
	ProFTPD           Kind = "proftpd"
	ProFTPDTLS        Kind = "proftpd-tls"
	ProFTPDSFTP       Kind = "proftpd-sftp"
	PureFTPd          Kind = "pureftpd"
	PureFTPdTLS       Kind = "pureftpd-tls"
)

const host = "127.0.0.1"

// Server is a running server.
type Server struct {
	Kind Kind
	// Location reaches Dir with the account's password. For FTPS its CaFile is the server's
	// certificate, which is good for 127.0.0.1 and, for a relay, 127.0.0.2.
	Location store.Location
	// Dir is the served folder, which has the same path on the server.
	Dir string
	// KeyFile is a private key with which OpenSSH lets the account in.
	KeyFile string
	// PassivePorts are the first and the last port of an FTP server's data connections.
	PassivePorts [2]int

	home    string // holds Dir, the configuration and the log
	account *account
	process *exec.Cmd
	exited  chan struct{}
}

// Start runs a server over an empty folder. Settings are further lines for its configuration file or,
// for Pure-FTPd, further arguments.
func Start(kind Kind, settings ...string) (_ *Server, err error) {
	s := &Server{Kind: kind}
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("starting %s: %w", kind, err), s.Stop())
		}
	}()
	// The account has to reach the folder, which it may not under a private TMPDIR.
	if s.home, err = os.MkdirTemp("/tmp", "flowrun-server-"); err != nil {
		return nil, err
	}
	s.Dir = filepath.Join(s.home, "served")
	s.Location = store.Defaults()
	s.Location.RemoteHost, s.Location.RemotePath, s.Location.Password = host, s.Dir, rand.Text()
	if s.account, err = newAccount(s.Dir, s.Location.Password); err != nil {
		return nil, err
	}
	s.Location.UserName = s.account.name
	if err := errors.Join(os.Chmod(s.home, 0o755), s.mkdir(s.Dir)); err != nil {
		return nil, err
	}
	if s.Location.Port, err = freePort(); err != nil {
		return nil, err
	}
	command, err := s.configure(settings)
	if err != nil {
		return nil, err
	}
	return s, s.launch(command)
}

// Put creates a file under Dir, and the folders above it, as the account's own.
func (s *Server) Put(name string, content []byte, modified time.Time) error {
	path := filepath.Join(s.Dir, name)
	if err := s.mkdir(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.WriteFile(path, content, 0o644); err != nil {
		return err
	}
	return errors.Join(s.Own(path), os.Chtimes(path, modified, modified))
}

// Own gives a file or a folder on this machine to the account.
func (s *Server) Own(path string) error { return os.Lchown(path, s.account.uid, -1) }

func (s *Server) mkdir(dir string) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	if err := s.mkdir(filepath.Dir(dir)); err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(dir, 0o755), s.Own(dir))
}

// ChangeHostKey restarts OpenSSH on the same port with a new host key.
func (s *Server) ChangeHostKey() error {
	command := s.process.Args
	s.halt()
	if err := newSSHKey(s.file("host-key")); err != nil {
		return err
	}
	return s.launch(command)
}

// ChangePassword gives the account a new password, which Location then has.
func (s *Server) ChangePassword() error {
	s.Location.Password = rand.Text()
	return s.account.setPassword(s.Location.Password)
}

// Log returns what the server has printed.
func (s *Server) Log() string {
	text, _ := os.ReadFile(s.file("log")) // a server that never started has none
	return string(text)
}

// Stop ends the server and its sessions, and removes its account and its folder.
func (s *Server) Stop() error {
	s.halt()
	var err error
	if s.account != nil {
		err, s.account = s.account.remove(), nil
	}
	return errors.Join(err, os.RemoveAll(s.home))
}

func (s *Server) file(name string) string { return filepath.Join(s.home, name) }

func (s *Server) launch(command []string) error {
	log, err := os.OpenFile(s.file("log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	process := exec.Command(command[0], command[1:]...)
	process.Stdout, process.Stderr = log, log
	if err := startProcess(process); err != nil {
		return fmt.Errorf("%w; scripts/interop installs the servers", err)
	}
	exited := make(chan struct{})
	s.process, s.exited = process, exited
	go func() {
		_ = process.Wait() // it ends by a signal, or its log says why
		close(exited)
	}()
	for giveUp := time.After(20 * time.Second); ; {
		if probe, err := net.Dial("tcp", s.Location.Address()); err == nil {
			return probe.Close()
		}
		select {
		case <-exited:
			return fmt.Errorf("it ended with %v: %s", process.ProcessState, s.Log())
		case <-giveUp:
			return fmt.Errorf("it does not listen: %s", s.Log())
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func (s *Server) halt() {
	if s.process == nil {
		return
	}
	select {
	case <-s.exited:
	default:
		killTree(s.process.Process.Pid)
		<-s.exited
	}
	s.process = nil
}

// run runs a tool with the given input, and returns its output as the error if it fails.
func run(input, tool string, arguments ...string) error {
	command := exec.Command(tool, arguments...)
	command.Stdin = strings.NewReader(input)
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", tool, err, output)
	}
	return nil
}
