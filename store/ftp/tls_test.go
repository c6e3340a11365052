package ftp_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/ftp"
	"github.com/flowrun/flowrun/store/ftp/ftptest"
)

// try lists the server's folder with changed settings.
func (f fixture) try(t *testing.T, adjust func(*store.Location)) error {
	location := f.Store.Location()
	adjust(&location)
	driver, err := ftp.New(location, store.Env{})
	if err != nil {
		return err
	}
	defer driver.Close()
	_, err = driver.List(t.Context(), "/")
	return err
}

func wantRefusal(t *testing.T, err error, parts ...string) {
	t.Helper()
	if wantText(t, err, parts...); !errors.As(err, new(*store.ConnectError)) || store.IsTransient(err) {
		t.Errorf("%v is no lasting ConnectError", err)
	}
}

func file(t *testing.T, content []byte) string {
	name := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(name, content, 0o600))
	return name
}

func TestServerCertificateIsVerified(t *testing.T) {
	for _, security := range []ftptest.Security{ftptest.Explicit, ftptest.Implicit} {
		f, other := serve(t, ftptest.Config{Security: security}), serve(t, ftptest.Config{Security: security})
		fingerprint, authority := f.Store.Location().CertificateFingerprint, file(t, f.ftp.Certificate())
		for _, adjust := range []func(*store.Location){
			func(l *store.Location) { l.CertificateFingerprint = "" },
			func(l *store.Location) { l.CertificateFingerprint = other.Store.Location().CertificateFingerprint },
			func(l *store.Location) { l.CertificateFingerprint, l.CaFile = "", file(t, other.ftp.Certificate()) },
			func(l *store.Location) { l.CertificateFingerprint, l.CaFile, l.RemoteHost = "", authority, "localhost" },
		} {
			wantRefusal(t, f.try(t, adjust), fingerprint, "CertificateFingerprint")
		}
		f.wantCount(t, "USER", 0)
		must(t, f.try(t, func(l *store.Location) { l.CertificateFingerprint, l.CaFile = "", authority }))
		must(t, f.try(t, func(l *store.Location) {
			l.CertificateFingerprint = "SHA256:" + strings.ToLower(strings.ReplaceAll(fingerprint, ":", ""))
		}))
	}
}

func TestNothingTravelsInTheClear(t *testing.T) {
	plain, secure := serve(t, ftptest.Config{}), serve(t, ftptest.Config{Security: ftptest.Explicit})
	wantRefusal(t, plain.try(t, func(l *store.Location) { l.TransferProtocol = store.FTPS }), "offers no TLS")
	wantRefusal(t, secure.try(t, func(l *store.Location) { l.TransferProtocol = store.FTP }), "set TransferProtocol to FTPS")
	wantRefusal(t, secure.try(t, func(l *store.Location) { l.ImplicitTLS = true }), "ImplicitTls")
	plain.wantCount(t, "PASS", 0)
	secure.wantCount(t, "PASS", 0)
	clearData := serve(t, ftptest.Config{Security: ftptest.Explicit, Unsupported: []string{"PROT"}})
	wantRefusal(t, clearData.try(t, func(*store.Location) {}), "will not encrypt data")
}

func TestLegacyAlgorithms(t *testing.T) {
	f := serve(t, ftptest.Config{Security: ftptest.Explicit, AdjustTLS: func(c *tls.Config) {
		c.MinVersion, c.MaxVersion = tls.VersionTLS10, tls.VersionTLS10
	}})
	wantRefusal(t, f.try(t, func(*store.Location) {}), "LegacyAlgorithms")
	must(t, f.try(t, func(l *store.Location) { l.LegacyAlgorithms = true }))
}

func TestClientCertificates(t *testing.T) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	certificate, err := x509.ParseCertificate(der)
	must(t, err)
	bundle, err := pkcs12.Modern.Encode(key, certificate, nil, "phrase")
	must(t, err)
	open, err := x509.MarshalECPrivateKey(key)
	must(t, err)
	locked, err := pkcs8.MarshalPrivateKey(key, []byte("phrase"), nil)
	must(t, err)
	asPEM := func(kind string, der []byte) []byte { return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}) }
	public := asPEM("CERTIFICATE", der)
	lockedPair := file(t, public) + "; " + file(t, asPEM("ENCRYPTED PRIVATE KEY", locked))

	f := serve(t, ftptest.Config{Security: ftptest.Explicit, AdjustTLS: func(c *tls.Config) { c.ClientAuth = tls.RequireAnyClientCert }})
	with := func(files, passphrase string) error {
		return f.try(t, func(l *store.Location) { l.ClientCredentials, l.KeyPassphrase = files, passphrase })
	}
	must(t, with(file(t, append(asPEM("EC PRIVATE KEY", open), public...)), ""))
	must(t, with(lockedPair, "phrase"))
	must(t, with(file(t, bundle), "phrase"))
	wantRefusal(t, with("", ""), "ClientCredentials")
	wantRefusal(t, with(lockedPair, "wrong"), "KeyPassphrase")
	wantRefusal(t, with(file(t, bundle), "wrong"), "KeyPassphrase")
	wantRefusal(t, with(file(t, public), ""), "needs its private key")
}
