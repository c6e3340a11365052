// Package sshconn logs in to an SSH server, perhaps through a jump host, and verifies its key.
package sshconn

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/crypto/ssh"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/internal/socket"
)

// Conn is an SSH connection that is logged in.
type Conn struct {
	*socket.Multiplexed
	Client *ssh.Client
	wrote  atomic.Pointer[chan struct{}]
}

// SignalNextWrite closes done when the next packet has been sent.
func (c *Conn) SignalNextWrite(done chan struct{}) { c.wrote.Store(&done) }

func (c *Conn) Write(p []byte) (int, error) {
	if done := c.wrote.Swap(nil); done != nil {
		defer close(*done)
	}
	return c.Multiplexed.Write(p)
}

// Connect opens an SSH connection. Its errors are [store.ConnectError].
func Connect(ctx context.Context, l store.Location, env store.Env) (*Conn, error) {
	keys, err := loadKeys(l)
	if err != nil {
		return nil, err
	}
	trust, err := newTrust(l, env)
	if err != nil {
		return nil, err
	}
	for {
		s, err := dial(ctx, l, env)
		if err != nil {
			return nil, err
		}
		c := &Conn{Multiplexed: socket.Multiplex(s)}
		switch err := c.handshake(l, keys, trust); {
		case err == nil:
			return c, nil
		case trust.tryAnotherKey():
		case trust.mismatch != nil && !trust.accepted:
			return nil, trust.mismatch
		default:
			return nil, explain(l, err)
		}
	}
}

func (c *Conn) handshake(l store.Location, keys []ssh.Signer, trust *trust) error {
	// Group exchange is among the supported algorithms, but not among the library's defaults.
	algorithms := ssh.SupportedAlgorithms()
	config := ssh.ClientConfig{
		Config: ssh.Config{KeyExchanges: algorithms.KeyExchanges, Ciphers: algorithms.Ciphers, MACs: algorithms.MACs},
		User:   l.UserName, Auth: authMethods(l.Password, keys), ClientVersion: "SSH-2.0-flowrun",
		HostKeyAlgorithms: slices.Clone(trust.algorithms), HostKeyCallback: trust.check,
	}
	if l.LegacyAlgorithms {
		legacy := ssh.InsecureAlgorithms()
		config.KeyExchanges = append(config.KeyExchanges, legacy.KeyExchanges...)
		config.Ciphers = append(config.Ciphers, legacy.Ciphers...)
		config.MACs = append(config.MACs, legacy.MACs...)
	}
	c.Expect()
	defer c.Answered()
	client, channels, requests, err := ssh.NewClientConn(c, l.Address(), &config)
	if err != nil {
		if cause := c.Fail(err); !errors.Is(cause, socket.ErrLost) {
			return cause
		}
		return err // the library has closed the connection, and says why
	}
	c.Client = ssh.NewClient(client, channels, requests) // which declines whatever the server asks for
	return nil
}

var errSecondQuestion = errors.New("the server asks for more than the password, such as a code or a new password; log in by hand to see what it wants")

func authMethods(password string, keys []ssh.Signer) (methods []ssh.AuthMethod) {
	if len(keys) > 0 {
		methods = append(methods, ssh.PublicKeys(keys...))
	}
	if password == "" {
		return methods
	}
	given := false
	return append(methods, ssh.Password(password), ssh.KeyboardInteractive(func(_, _ string, questions []string, _ []bool) ([]string, error) {
		switch {
		case len(questions) == 0:
			return nil, nil
		case given || len(questions) > 1:
			return nil, errSecondQuestion
		}
		given = true
		return []string{password}, nil
	}))
}

func loadKeys(l store.Location) (keys []ssh.Signer, err error) {
	for file := range strings.SplitSeq(l.ClientCredentials, ";") {
		if file = strings.TrimSpace(file); file == "" {
			continue
		}
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, store.ConnectErrorf("cannot read a key: %v; check ClientCredentials", err)
		}
		key, err := ssh.ParsePrivateKey(text)
		if errors.As(err, new(*ssh.PassphraseMissingError)) {
			if l.KeyPassphrase == "" {
				return nil, store.ConnectErrorf("the key %s is encrypted; set KeyPassphrase", file)
			}
			if key, err = ssh.ParsePrivateKeyWithPassphrase(text, []byte(l.KeyPassphrase)); err != nil {
				return nil, store.ConnectErrorf("cannot unlock the key %s (%v); check KeyPassphrase", file, err)
			}
		}
		if err != nil {
			return nil, store.ConnectErrorf("%s is no private key in OpenSSH or PEM form (%v); give ClientCredentials the private key, not its .pub file, and export a PuTTY key as OpenSSH", file, err)
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// explain words a failed login, and marks it transient unless the server said no.
func explain(l store.Location, err error) error {
	if known, ok := errors.AsType[*store.ConnectError](err); ok {
		return known
	}
	if mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		remedy := "set LegacyAlgorithms if it cannot be updated"
		if l.LegacyAlgorithms {
			remedy = "ask its owner to enable a common one"
		}
		return store.ConnectErrorf("the server offers no %s algorithm that is allowed, only %s; %s", mismatch.What, strings.Join(mismatch.RequestedAlgorithms, ", "), remedy)
	}
	if errors.Is(err, errSecondQuestion) {
		return store.ConnectErrorf("%v", errSecondQuestion)
	}
	// The library has no error types for a refused login.
	text := strings.ToLower(err.Error())
	if strings.Contains(text, "unable to authenticate") || strings.Contains(text, "unexpected message type 51") ||
		strings.Contains(text, "disconnect") && (strings.Contains(text, "auth") || strings.Contains(text, "password") || strings.Contains(text, "reason 14")) {
		return store.ConnectErrorf("the server refused the login of %q; %s", l.UserName, loginRemedy(l))
	}
	return store.Transient(store.ConnectErrorf("cannot log in: %v (does an SFTP server listen at %s?)", err, l.Address()))
}

func loginRemedy(l store.Location) string {
	switch {
	case l.ClientCredentials == "" && l.Password == "":
		return "set Password or ClientCredentials"
	case l.ClientCredentials == "":
		return "check UserName and Password"
	case l.Password == "":
		return "check UserName and ClientCredentials"
	}
	return "check UserName, Password and ClientCredentials"
}
