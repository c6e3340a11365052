// Package ftptest is a small FTP and FTPS server on loopback, which misbehaves on request.
package ftptest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/flowrun/flowrun/store"
)

// The only account.
const (
	User     = "partner"
	Password = "ftptest-password"
)

// Security says whether and how a server speaks TLS.
type Security int

// The kinds of security. With TLS, data connections have to resume the control connection's session,
// and their handshake is answered only after the command.
const (
	Plain Security = iota
	Explicit
	Implicit
)

// Config describes a server. With only Dir set, it is a plain one that behaves.
type Config struct {
	Dir      string // served as "/"
	Security Security
	// AdjustTLS may change the server's TLS settings, to demand a client certificate for instance.
	AdjustTLS func(*tls.Config)
	Greeting  string
	// Unsupported are verbs to answer with 502. With MLSD goes MLST.
	Unsupported []string
	// MaxConnections, unless 0, is how many clients it serves at once.
	MaxConnections int
	// Delay holds back each reply, as distance would.
	Delay time.Duration
	// Home is the login folder, if it is not "/".
	Home string
	// Mainframe poses as z/OS. A file at the top is a data set, and a folder there a partitioned one. The login prefix is 'USER.'.
	Mainframe bool
	// ListLine replaces the Unix form of LIST lines.
	ListLine func(fs.FileInfo) string

	PassiveHost     string // the address to name in PASV, such as "127,0,0,9"
	ClosedEPSV      bool   // name a closed port in EPSV
	DropsPipelined  bool   // lose the commands that arrive before the last one is answered
	Vague           bool   // refuse names without saying why
	EntersAnything  bool   // accept CWD to a missing folder, and list it as empty
	RefusesEmpty    bool   // answer 550 to the listing of an empty folder
	NoListOptions   bool   // take the -a of LIST for a name
	NoTLSWhenEmpty  bool   // close a data connection that has nothing to carry without a handshake
	NoHalfClose     bool   // send nothing to a client that has closed its side of the data connection
	ReadOnce        bool   // delete a file when it has been sent
	RefusesReplaces bool   // refuse to rename onto a taken name, instead of overwriting it

	// Fault is asked before each command, and with the verb "" before the greeting. Calls take turns.
	Fault func(verb, argument string) Fault
}

// Fault is what goes wrong with one command. Its zero value is nothing.
type Fault struct {
	// Reply is sent in place of the usual one. Unless Midway is set, the command is not carried out.
	Reply string
	// Stall and Cut silence or close the control connection, in place of a reply.
	Stall, Cut bool
	// Midway puts the fault into the command's transfer, when Bytes have passed (or all, if there are
	// fewer). Stall then holds the data connection open too, unless all have passed.
	Midway bool
	Bytes  int64
	// Stray, with Midway on EPSV, is what another connection sends to the new port before the client gets there.
	Stray string
}

// Server is a running server.
type Server struct {
	config      Config
	root        *os.Root
	listener    net.Listener
	tls         *tls.Config
	certificate []byte
	running     sync.WaitGroup

	mu       sync.Mutex
	sockets  map[closer]struct{} // nil once the server is closed
	clients  int
	commands []string
}

type closer interface{ Close() error }

// Start serves config.Dir on a free port of 127.0.0.1.
func Start(config Config) (s *Server, err error) {
	s = &Server{config: config, sockets: map[closer]struct{}{}}
	if config.Security != Plain {
		if err := s.makeCertificate(); err != nil {
			return nil, err
		}
	}
	if s.root, err = os.OpenRoot(config.Dir); err != nil {
		return nil, err
	}
	if s.listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		s.root.Close()
		return nil, err
	}
	s.running.Go(func() {
		for {
			client, err := s.listener.Accept()
			if err != nil {
				return
			}
			s.running.Go(func() { s.serve(client) })
		}
	})
	return s, nil
}

// Location returns settings that reach the folder, with the server's certificate pinned.
func (s *Server) Location() store.Location {
	l := store.Defaults()
	l.TransferProtocol, l.RemoteHost, l.Port = store.FTP, "127.0.0.1", s.listener.Addr().(*net.TCPAddr).Port
	l.RemotePath, l.UserName, l.Password = "/", User, Password
	if s.tls != nil {
		l.TransferProtocol, l.ImplicitTLS = store.FTPS, s.config.Security == Implicit
		l.CertificateFingerprint = strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256(s.certificate)), " ", ":")
	}
	return l
}

// Certificate returns the server's self-signed certificate as PEM, for a CaFile.
func (s *Server) Certificate() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.certificate})
}

// Commands returns the command lines received so far that start with prefix.
func (s *Server) Commands(prefix string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.commands), func(line string) bool { return !strings.HasPrefix(line, prefix) })
}

// Clients is the number of control connections that are open.
func (s *Server) Clients() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.clients
}

// Cut closes the connections that are open now.
func (s *Server) Cut() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for socket := range s.sockets {
		socket.Close()
	}
}

// Close stops the server and waits for its sessions to end.
func (s *Server) Close() {
	s.listener.Close()
	s.mu.Lock()
	for socket := range s.sockets {
		socket.Close()
	}
	s.sockets = nil
	s.mu.Unlock()
	s.running.Wait()
	s.root.Close()
}

// track lets Cut and Close reach a socket, and returns the function that closes it.
func (s *Server) track(socket closer) (release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sockets == nil {
		socket.Close()
	} else {
		s.sockets[socket] = struct{}{}
	}
	return func() {
		socket.Close()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.sockets, socket)
	}
}

func (s *Server) count(change int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clients += change
	return s.clients
}

// record notes a command, and returns its fault.
func (s *Server) record(verb, argument string) Fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	if verb != "" {
		s.commands = append(s.commands, strings.TrimSuffix(verb+" "+argument, " "))
	}
	if s.config.Fault == nil {
		return Fault{}
	}
	return s.config.Fault(verb, argument)
}

func (s *Server) makeCertificate() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	template.Subject.CommonName = "ftptest"
	if s.certificate, err = x509.CreateCertificate(rand.Reader, template, template, key.Public(), key); err != nil {
		return err
	}
	s.tls = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{s.certificate}, PrivateKey: key}}}
	if s.config.AdjustTLS != nil {
		s.config.AdjustTLS(s.tls)
	}
	return nil
}
