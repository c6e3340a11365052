package sshconn

import (
	"crypto/ed25519"
	"errors"
	"net"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/flowrun/flowrun/store"
)

// trust verifies a server's host key for one connection, before any credential is sent.
type trust struct {
	location store.Location
	env      store.Env

	algorithms  []string // in order of preference
	fingerprint string   // the key to expect, unless there is a file
	knownHosts  ssh.HostKeyCallback
	anyType     bool // the expected key may be of a type that the server did not show first

	accepted bool
	rejected string // the type of the key just refused
	mismatch error  // why the first key was refused
}

func newTrust(l store.Location, env store.Env) (*trust, error) {
	t := &trust{location: l, env: env, algorithms: []string{
		ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
	}}
	if l.LegacyAlgorithms {
		t.algorithms = append(t.algorithms, ssh.KeyAlgoRSA, ssh.InsecureKeyAlgoDSA) //nolint:staticcheck // asked for
	}
	var keyType string
	var err error
	switch {
	case l.HostKey != "":
		if keyType, t.fingerprint, err = store.ParseHostKey(l.HostKey); err != nil {
			return nil, store.ConnectErrorf("HostKey: %v", err)
		}
	case l.KnownHostsFile != "":
		return t, t.readKnownHosts()
	case env.HostKeys == nil:
		return nil, store.ConnectErrorf("there is nowhere to remember the server's host key; set HostKey or KnownHostsFile")
	default:
		if keyType, t.fingerprint, err = env.HostKeys.Known(l.Address()); err != nil {
			return nil, store.ConnectErrorf("cannot look up the server's host key: %v", err)
		}
	}
	t.anyType = keyType == ""
	t.prefer(keyType)
	return t, nil
}

func (t *trust) readKnownHosts() (err error) {
	if t.knownHosts, err = knownhosts.New(t.location.KnownHostsFile); err != nil {
		return store.ConnectErrorf("cannot read KnownHostsFile: %v; correct the file or the setting", err)
	}
	t.anyType = true // the file may name an authority that has signed one of the keys
	t.algorithms = append(t.algorithms, ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01,
		ssh.CertAlgoECDSA521v01, ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01)
	// The library tells which keys it knows only when it refuses one.
	nobody, err := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	if err != nil {
		return store.ConnectErrorf("%v", err)
	}
	if known, ok := errors.AsType[*knownhosts.KeyError](t.knownHosts(t.location.Address(), &net.TCPAddr{}, nobody)); ok {
		for _, want := range known.Want {
			t.prefer(want.Key.Type())
		}
	}
	return nil
}

// uses returns a test for the signature algorithms of one type of key.
func uses(keyType string) func(algorithm string) bool {
	return func(algorithm string) bool {
		return keyType == strings.NewReplacer("rsa-sha2-512", "ssh-rsa", "rsa-sha2-256", "ssh-rsa").Replace(algorithm)
	}
}

func (t *trust) prefer(keyType string) {
	matches := uses(keyType)
	first := slices.DeleteFunc(slices.Clone(t.algorithms), func(algorithm string) bool { return !matches(algorithm) })
	t.algorithms = append(first, slices.DeleteFunc(t.algorithms, matches)...)
}

// tryAnotherKey reports whether a new connection may be shown the expected key.
func (t *trust) tryAnotherKey() bool {
	before := len(t.algorithms)
	t.algorithms, t.rejected = slices.DeleteFunc(t.algorithms, uses(t.rejected)), ""
	return t.anyType && len(t.algorithms) > 0 && len(t.algorithms) < before
}

// check is also called at each later key exchange.
func (t *trust) check(address string, remote net.Addr, key ssh.PublicKey) error {
	err := t.verify(address, remote, key)
	if t.accepted {
		return err
	}
	t.accepted = err == nil
	if err != nil {
		t.rejected = key.Type()
		if t.mismatch == nil {
			t.mismatch = err
		}
	}
	return err
}

const confirmFirst = "someone may be posing as the server, so no credential was sent. If its owner confirms the new key,"

func (t *trust) verify(address string, remote net.Addr, key ssh.PublicKey) error {
	shown := ssh.FingerprintSHA256(key)
	switch {
	case t.knownHosts != nil:
		return t.explainKnownHosts(t.knownHosts(address, remote, key), shown)
	case shown == t.fingerprint:
		return nil
	case t.location.HostKey != "":
		return store.ConnectErrorf("the server's host key is %s, but HostKey is %s; %s put it in HostKey", shown, t.fingerprint, confirmFirst)
	case t.fingerprint != "":
		return store.ConnectErrorf("the server's host key has changed from %s to %s; %s run: %s",
			t.fingerprint, shown, confirmFirst, t.env.HostKeys.AcceptCommand(address, shown))
	}
	if err := t.env.HostKeys.Remember(address, key.Type(), shown); err != nil {
		t.anyType = false
		return store.ConnectErrorf("cannot store the server's host key: %v", err)
	}
	t.fingerprint = shown
	t.env.Log.Info("trusting the host key of a new server", "server", address, "type", key.Type(), "fingerprint", shown)
	return nil
}

func (t *trust) explainKnownHosts(err error, shown string) error {
	file := t.location.KnownHostsFile
	known, isKeyError := errors.AsType[*knownhosts.KeyError](err)
	switch {
	case err == nil:
		return nil
	case !isKeyError:
		return store.ConnectErrorf("%s rules out the server's host key %s (%v); ask the server's owner for a valid one", file, shown, err)
	case len(known.Want) == 0:
		return store.ConnectErrorf("%s does not list %s, whose host key is %s; if its owner confirms that key, add it with ssh-keyscan",
			file, knownhosts.Normalize(t.location.Address()), shown)
	}
	return store.ConnectErrorf("the server's host key is %s, but %s:%d has %s; %s replace that line",
		shown, file, known.Want[0].Line, ssh.FingerprintSHA256(known.Want[0].Key), confirmFirst)
}
