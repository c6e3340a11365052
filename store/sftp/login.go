package sftp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/flowrun/flowrun/store"
)

func refusal(format string, args ...any) error {
	return &store.ConnectError{Message: fmt.Sprintf(format, args...)}
}

// connect logs in and starts the first session. Its errors are [store.ConnectError].
func connect(ctx context.Context, l store.Location, env store.Env) (*session, error) {
	keys, err := loadKeys(l)
	if err != nil {
		return nil, err
	}
	trust, err := newTrust(l, env)
	if err != nil {
		return nil, err
	}
	for {
		s, err := login(ctx, l, keys, trust)
		if err == nil {
			return s, nil
		}
		if !trust.tryAnotherKey() {
			if trust.mismatch != nil && !trust.accepted {
				return nil, trust.mismatch
			}
			return nil, explain(l, err)
		}
	}
}

func login(ctx context.Context, l store.Location, keys []ssh.Signer, trust *trust) (*session, error) {
	c, err := dial(ctx, l)
	if err != nil {
		return nil, err
	}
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
	c.expect()
	client, channels, requests, err := ssh.NewClientConn(c.socket, l.Address(), &config)
	c.answered()
	if err != nil {
		return nil, c.fail(err)
	}
	c.ssh = ssh.NewClient(client, channels, requests) // which declines whatever the server asks for
	s, err := c.openSession(true)
	if errors.As(err, new(*ssh.OpenChannelError)) {
		err = fmt.Errorf("the server allows no session just now (%w); ask its owner about its limits", err)
	}
	if err != nil {
		return nil, c.fail(err)
	}
	return s, nil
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
			return nil, refusal("cannot read a key: %v; check ClientCredentials", err)
		}
		key, err := ssh.ParsePrivateKey(text)
		if errors.As(err, new(*ssh.PassphraseMissingError)) {
			if l.KeyPassphrase == "" {
				return nil, refusal("the key %s is encrypted; set KeyPassphrase", file)
			}
			if key, err = ssh.ParsePrivateKeyWithPassphrase(text, []byte(l.KeyPassphrase)); err != nil {
				return nil, refusal("cannot unlock the key %s (%v); check KeyPassphrase", file, err)
			}
		}
		if err != nil {
			return nil, refusal("%s is no private key in OpenSSH or PEM form (%v); give ClientCredentials the private key, not its .pub file, and export a PuTTY key as OpenSSH", file, err)
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// explain words a failed login, and marks it transient unless the server said no.
func explain(l store.Location, err error) error {
	if known, ok := errors.AsType[*store.ConnectError](err); ok {
		if store.IsTransient(err) {
			return store.Transient(known)
		}
		return known
	}
	if mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		remedy := "set LegacyAlgorithms if it cannot be updated"
		if l.LegacyAlgorithms {
			remedy = "ask its owner to enable a common one"
		}
		return refusal("the server offers no %s algorithm that is allowed, only %s; %s", mismatch.What, strings.Join(mismatch.RequestedAlgorithms, ", "), remedy)
	}
	for _, final := range []error{errNoSFTP, errSecondQuestion} {
		if errors.Is(err, final) {
			return refusal("%v", final)
		}
	}
	// The library has no error types for a refused login.
	text := strings.ToLower(err.Error())
	dns, isDNS := errors.AsType[*net.DNSError](err)
	switch {
	case errors.Is(err, errMalformed):
		return refusal("the server sent text in place of SFTP; ask its owner to enable SFTP and to silence the account's login scripts")
	case strings.Contains(text, "unable to authenticate"), strings.Contains(text, "unexpected message type 51"),
		strings.Contains(text, "disconnect") && (strings.Contains(text, "auth") || strings.Contains(text, "password") || strings.Contains(text, "reason 14")):
		return refusal("the server refused the login of %q; %s", l.UserName, loginRemedy(l))
	case isDNS && dns.IsNotFound:
		return store.Transient(refusal("the host %s is unknown; check RemoteHost", l.RemoteHost))
	case errors.As(err, new(*net.OpError)):
		return store.Transient(refusal("cannot reach the server: %v; check RemoteHost and Port", err))
	}
	return store.Transient(refusal("cannot log in: %v (does an SFTP server listen at %s?)", err, l.Address()))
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
