package sftp_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

func edKey(seed byte) crypto.Signer {
	return ed25519.NewKeyFromSeed(append(make([]byte, ed25519.SeedSize-1), seed))
}

func signer(t *testing.T, key crypto.Signer) ssh.Signer {
	s, err := ssh.NewSignerFromKey(key)
	must(t, err)
	return s
}

func save(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

func wantRefusal(t *testing.T, err error, parts ...string) {
	t.Helper()
	wantMessage(t, err, parts...)
	if !errors.As(err, new(*store.ConnectError)) || store.IsTransient(err) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		t.Errorf("%v is not a final ConnectError", err)
	}
}

func TestWrongPasswordIsTriedOnce(t *testing.T) {
	for _, interactive := range []bool{false, true} {
		s := start(t, sftptest.Config{KeyboardInteractive: interactive})
		s.Password, s.RetryableErrors = "hunter2", []string{"refused"}
		opened := s.open(t).Store
		var all sync.WaitGroup
		for range 200 {
			all.Go(func() {
				for range 2 {
					_, err := opened.Stat(t.Context(), "f")
					if wantRefusal(t, err, `refused the login of "test"`, "check UserName and Password"); strings.Contains(err.Error(), s.Password) {
						t.Error("the message shows the password")
					}
				}
			})
		}
		all.Wait()
		if s.server.Logins() != 1 {
			t.Errorf("%d logins", s.server.Logins())
		}
	}
}

func TestEmptyPasswordIsNotOffered(t *testing.T) {
	s := start(t, sftptest.Config{})
	s.Password = ""
	if wantRefusal(t, s.list(t), "set Password or ClientCredentials"); s.server.Logins() != 0 {
		t.Errorf("%d logins", s.server.Logins())
	}
}

func TestChangedHostKey(t *testing.T) {
	first := start(t, sftptest.Config{})
	must(t, first.list(t))
	second := start(t, sftptest.Config{Replaces: first.server})
	second.hostKeys = first.hostKeys
	now := second.server.Fingerprint()
	wantRefusal(t, second.list(t), first.server.Fingerprint(), "accept "+second.Address()+" "+now)
	if second.server.Logins() != 0 {
		t.Error("a credential was sent")
	}
	must(t, second.hostKeys.Remember(second.Address(), "", now))
	must(t, second.list(t))
}

func TestAnyOfSeveralHostKeysCanBePinned(t *testing.T) {
	curve, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	prime, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	keys := []ssh.Signer{signer(t, edKey(1)), signer(t, curve), signer(t, prime)}
	s := start(t, sftptest.Config{HostKeys: keys})
	pins := func(key ssh.PublicKey) []func() {
		return []func(){
			func() { must(t, s.hostKeys.Remember(s.Address(), key.Type(), ssh.FingerprintSHA256(key))) },
			func() { s.HostKey = string(ssh.MarshalAuthorizedKey(key)) },
			func() { s.HostKey = ssh.FingerprintSHA256(key) },
			func() { s.HostKey, s.KnownHostsFile = "", save(t, []byte(knownhosts.Line([]string{s.Address()}, key))) },
		}
	}
	for _, key := range keys {
		for _, pin := range pins(key.PublicKey()) {
			pin()
			must(t, s.list(t))
		}
		s.KnownHostsFile = ""
	}
	logins, stranger := s.server.Logins(), signer(t, edKey(2)).PublicKey()
	for _, pin := range pins(stranger) {
		pin()
		wantRefusal(t, s.list(t), s.server.Fingerprint(), ssh.FingerprintSHA256(stranger))
	}
	s.KnownHostsFile = save(t, nil)
	wantRefusal(t, s.list(t), "does not list", s.server.Fingerprint())
	s.KnownHostsFile += ".missing"
	wantRefusal(t, s.list(t), "cannot read KnownHostsFile")
	if s.server.Logins() != logins {
		t.Error("a credential was sent")
	}
}

func TestClientKeys(t *testing.T) {
	s := start(t, sftptest.Config{AuthorizedKey: signer(t, edKey(1)).PublicKey()})
	locked, err := ssh.MarshalPrivateKeyWithPassphrase(edKey(1), "", []byte("sesame"))
	must(t, err)
	other, err := ssh.MarshalPrivateKey(edKey(2), "")
	must(t, err)

	s.ClientCredentials = save(t, pem.EncodeToMemory(other))
	must(t, s.list(t)) // by the password
	s.Password = ""
	wantRefusal(t, s.list(t), "check UserName and ClientCredentials")
	s.ClientCredentials += "; " + save(t, pem.EncodeToMemory(locked))
	wantRefusal(t, s.list(t), "set KeyPassphrase")
	s.KeyPassphrase = "barley"
	wantRefusal(t, s.list(t), "check KeyPassphrase")
	s.KeyPassphrase = "sesame"
	must(t, s.list(t))
	s.ClientCredentials = save(t, ssh.MarshalAuthorizedKey(signer(t, edKey(1)).PublicKey()))
	wantRefusal(t, s.list(t), "not its .pub file")
	s.ClientCredentials += ".missing"
	wantRefusal(t, s.list(t), "check ClientCredentials")
}

func TestAlgorithms(t *testing.T) {
	must(t, start(t, sftptest.Config{KeyExchanges: []string{ssh.KeyExchangeDHGEXSHA256}}).list(t))
	for _, config := range []sftptest.Config{
		{KeyExchanges: []string{ssh.InsecureKeyExchangeDH1SHA1}},
		{Ciphers: []string{ssh.InsecureCipherAES128CBC}},
	} {
		s := start(t, config)
		wantRefusal(t, s.list(t), "set LegacyAlgorithms", strings.Join(append(config.KeyExchanges, config.Ciphers...), ""))
		s.LegacyAlgorithms = true
		must(t, s.list(t))
	}
}

func TestServerWithoutSFTP(t *testing.T) {
	wantRefusal(t, start(t, sftptest.Config{NoSFTP: true}).list(t), "does not offer SFTP")
}

func TestServerOutOfReach(t *testing.T) {
	s := start(t, sftptest.Config{})
	s.server.Close()
	wantMessage(t, s.list(t), "check RemoteHost and Port", "tried 3 times")
}
