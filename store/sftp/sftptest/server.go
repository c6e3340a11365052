// Package sftptest is an SFTP server on loopback over one folder, for tests and for the demo. It can
// misbehave in the ways that real servers do.
package sftptest

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/crypto/ssh"

	"github.com/flowrun/flowrun/store"
)

// Config describes a server. Only Dir is required.
type Config struct {
	Dir            string // shown as "/", which is also the login folder
	User, Password string // "test" and a random password, if empty
	// Replaces is a server to close, and whose port to take over with no moment in which another socket could get it.
	Replaces *Server

	HostKeys      []ssh.Signer  // a new Ed25519 key, if empty
	AuthorizedKey ssh.PublicKey // logs in as well as the password does
	KeyExchanges  []string      // the library's defaults, if empty
	Ciphers       []string      // likewise
	// OpenSSH poses as that server, with its name and its limits and fsync extensions. An fsync is
	// only acknowledged.
	OpenSSH bool

	KeyboardInteractive   bool // takes the password only in this way
	NoSFTP                bool // refuses the subsystem
	NoExtensions          bool // so it cannot replace a file in one step
	MaxConnections        int  // hangs up on further ones
	MaxChannels           int  // on each connection
	HangUpOnExtraChannel  bool // in place of refusing it
	MaxHandles            int  // over all connections
	DenyExtraHandles      bool // says "permission denied" to further ones, as SFTPGo does, in place of "failure"
	MaxRead               int  // answers a read with at most this many bytes
	MaxFileSize           int  // fails a write beyond it, as a full disk does
	OverwriteOnRename     bool
	ReadOnce              bool // deletes a file when it is closed after reading, or asked about while open
	WriteOnly             bool // a drop folder: refuses to show or open anything for reading
	MissingFoldersAsEmpty bool
	ReverseListings       bool // works through the READDIRs that arrive together from last to first
	WritesAtClose         bool // answers nothing from a write on, until a close has arrived
	Forwards              bool // to ports of 127.0.0.1, as a jump host

	// Forbids says whether to refuse a "Get", "Put", "Rename", "Remove" or "Mkdir" of a path, as an account's rights would.
	Forbids func(method, path string) bool

	// OnRequest is called before each step: "banner", "login", "forward", and then each SFTP request by its name in
	// lower case, such as "open", "read", "readdir" or "fsync@openssh.com". While it blocks, the channel
	// is silent. It must return before Close is called.
	OnRequest func(name string)
}

// Server is a running server.
type Server struct {
	config   Config
	ssh      ssh.ServerConfig
	listener net.Listener
	files    *files
	running  sync.WaitGroup
	logins   atomic.Int64
	seeks    atomic.Int64

	mu     sync.Mutex
	conns  map[net.Conn]struct{}
	closed bool
}

// Start starts a server on 127.0.0.1.
func Start(config Config) (*Server, error) {
	config.User, config.Password = cmp.Or(config.User, "test"), cmp.Or(config.Password, rand.Text())
	if config.OnRequest == nil {
		config.OnRequest = func(string) {}
	}
	if len(config.HostKeys) == 0 {
		_, private, err := ed25519.GenerateKey(nil)
		if err != nil {
			return nil, err
		}
		key, err := ssh.NewSignerFromKey(private)
		if err != nil {
			return nil, err
		}
		config.HostKeys = []ssh.Signer{key}
	}
	root, err := os.OpenRoot(config.Dir)
	if err != nil {
		return nil, err
	}
	listener, err := listen(config.Replaces)
	if err != nil {
		root.Close()
		return nil, err
	}
	s := &Server{config: config, listener: listener, files: &files{config: config, root: root}, conns: map[net.Conn]struct{}{}}
	s.configureSSH()
	s.running.Go(s.accept)
	return s, nil
}

func listen(replaced *Server) (net.Listener, error) {
	if replaced == nil {
		return net.Listen("tcp", "127.0.0.1:0")
	}
	socket, err := replaced.listener.(*net.TCPListener).File()
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	replaced.Close()
	return net.FileListener(socket)
}

func (s *Server) configureSSH() {
	c := s.config
	s.ssh.KeyExchanges, s.ssh.Ciphers = c.KeyExchanges, c.Ciphers
	for _, key := range c.HostKeys {
		s.ssh.AddHostKey(key)
	}
	if c.OpenSSH {
		s.ssh.ServerVersion = "SSH-2.0-OpenSSH_9.2 sftptest"
	}
	login := func(meta ssh.ConnMetadata, right bool) (*ssh.Permissions, error) {
		s.logins.Add(1)
		c.OnRequest("login")
		if !right || meta.User() != c.User {
			return nil, errors.New("wrong credentials")
		}
		return nil, nil
	}
	password := func(meta ssh.ConnMetadata, given []byte) (*ssh.Permissions, error) {
		return login(meta, subtle.ConstantTimeCompare(given, []byte(c.Password)) == 1)
	}
	if c.KeyboardInteractive {
		s.ssh.KeyboardInteractiveCallback = func(meta ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
			answers, err := ask("", "", []string{"Password: "}, []bool{false})
			if err != nil {
				return nil, err
			}
			return password(meta, []byte(answers[0]))
		}
	} else {
		s.ssh.PasswordCallback = password
	}
	if c.AuthorizedKey != nil {
		s.ssh.PublicKeyCallback = func(meta ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
			return login(meta, bytes.Equal(key.Marshal(), c.AuthorizedKey.Marshal()))
		}
	}
}

// Location returns default settings that reach the server's folder. They pin no host key.
func (s *Server) Location() store.Location {
	l := store.Defaults()
	l.RemoteHost, l.Port, l.RemotePath = "127.0.0.1", s.listener.Addr().(*net.TCPAddr).Port, "/"
	l.UserName, l.Password = s.config.User, s.config.Password
	return l
}

// Fingerprint is that of the first host key, as the HostKey setting takes it.
func (s *Server) Fingerprint() string { return ssh.FingerprintSHA256(s.config.HostKeys[0].PublicKey()) }

// Logins is the number of credentials offered so far, right or wrong.
func (s *Server) Logins() int { return int(s.logins.Load()) }

// Seeks is the number of reads and writes that lay before an earlier one on the same handle.
func (s *Server) Seeks() int { return int(s.seeks.Load()) }

// Connections is the number of connections that are open now.
func (s *Server) Connections() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.conns)
}

// Close stops the server and drops its connections.
func (s *Server) Close() error {
	s.listener.Close()
	s.mu.Lock()
	s.closed = true
	for conn := range s.conns {
		conn.Close()
	}
	s.mu.Unlock()
	s.running.Wait()
	return s.files.root.Close()
}

func (s *Server) accept() {
	for {
		conn, err := s.listener.Accept()
		if err != nil {
			return
		}
		s.mu.Lock()
		if s.closed || s.config.MaxConnections > 0 && len(s.conns) >= s.config.MaxConnections {
			conn.Close()
		} else {
			s.conns[conn] = struct{}{}
			s.running.Go(func() { s.serveConn(conn) })
		}
		s.mu.Unlock()
	}
}

func (s *Server) serveConn(conn net.Conn) {
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.conns, conn)
		conn.Close()
	}()
	s.config.OnRequest("banner")
	_, channels, requests, err := ssh.NewServerConn(conn, &s.ssh)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	opened := 0
	for request := range channels {
		if request.ChannelType() == "direct-tcpip" && s.config.Forwards {
			s.running.Go(func() { s.forward(request) })
		} else if request.ChannelType() != "session" || s.config.MaxChannels > 0 && opened >= s.config.MaxChannels {
			if s.config.HangUpOnExtraChannel || request.Reject(ssh.Prohibited, "no such channel is allowed") != nil {
				conn.Close()
			}
		} else if channel, requests, err := request.Accept(); err == nil {
			opened++
			s.running.Go(func() { s.serveChannel(channel, requests) })
		}
	}
}

func (s *Server) forward(request ssh.NewChannel) {
	s.config.OnRequest("forward")
	var to struct {
		Host   string
		Port   uint32
		Origin []byte `ssh:"rest"`
	}
	_ = ssh.Unmarshal(request.ExtraData(), &to) // port 0 cannot be dialled
	target, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", to.Port))
	if err != nil {
		_ = request.Reject(ssh.ConnectionFailed, err.Error())
		return
	}
	defer target.Close()
	if channel, requests, err := request.Accept(); err == nil {
		go ssh.DiscardRequests(requests)
		s.running.Go(func() {
			defer channel.Close()
			_, _ = io.Copy(channel, target)
		})
		_, _ = io.Copy(target, channel)
	}
}

func (s *Server) serveChannel(channel ssh.Channel, requests <-chan *ssh.Request) {
	defer channel.Close()
	for request := range requests {
		ok := request.Type == "subsystem" && bytes.HasSuffix(request.Payload, []byte("sftp")) && !s.config.NoSFTP
		if request.Reply(ok, nil) == nil && ok {
			go ssh.DiscardRequests(requests)
			s.serveSFTP(channel)
			return
		}
	}
}
