package ftp

import (
	"bytes"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"

	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/flowrun/flowrun/store"
)

func tlsConfig(location store.Location) (*tls.Config, error) {
	verify, err := verifier(location)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{
		ServerName: location.RemoteHost,
		// VerifyConnection takes the place of the built-in check, which knows no fingerprints.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if state.DidResume {
				return nil // only a verified handshake leaves a session behind
			}
			return verify(state.PeerCertificates)
		},
	}
	if location.LegacyAlgorithms {
		config.MinVersion = tls.VersionTLS10
		for _, suite := range append(tls.CipherSuites(), tls.InsecureCipherSuites()...) {
			config.CipherSuites = append(config.CipherSuites, suite.ID)
		}
	}
	if config.Certificates, err = clientCertificates(location); err != nil {
		return nil, fmt.Errorf("ClientCredentials: %w", err)
	}
	return config, nil
}

// verifier returns the check of the server's certificate chain.
func verifier(location store.Location) (func([]*x509.Certificate) error, error) {
	if location.CertificateFingerprint != "" {
		digits := strings.ToLower(location.CertificateFingerprint)
		digits = strings.NewReplacer("sha256", "", "fingerprint", "", "=", "", ":", "", " ", "").Replace(digits)
		pinned, err := hex.DecodeString(strings.TrimSpace(digits))
		if err != nil || len(pinned) != sha256.Size {
			return nil, errors.New("CertificateFingerprint is not a SHA-256 fingerprint; give its 64 hexadecimal digits, with or without colons")
		}
		return func(chain []*x509.Certificate) error {
			if sum := sha256.Sum256(chain[0].Raw); !bytes.Equal(sum[:], pinned) {
				return store.ConnectErrorf("the certificate of %s has the fingerprint %s, not %s; if its owner confirms the change, put the new one in CertificateFingerprint",
					location.RemoteHost, colons(sum[:]), colons(pinned))
			}
			return nil
		}, nil
	}
	roots, err := store.Authorities(location.CaFile)
	if err != nil {
		return nil, err
	}
	return func(chain []*x509.Certificate) error {
		options := x509.VerifyOptions{DNSName: location.RemoteHost, Roots: roots, Intermediates: x509.NewCertPool()}
		for _, certificate := range chain[1:] {
			options.Intermediates.AddCert(certificate)
		}
		if _, err := chain[0].Verify(options); err != nil {
			sum := sha256.Sum256(chain[0].Raw)
			return store.ConnectErrorf("the certificate of %s is not trusted (%v); name its authority in CaFile or, once its owner has confirmed it, set CertificateFingerprint to %s",
				location.RemoteHost, err, colons(sum[:]))
		}
		return nil
	}, nil
}

func colons(sum []byte) string { return strings.ReplaceAll(fmt.Sprintf("% X", sum), " ", ":") }

// clientCertificates reads ClientCredentials. A PEM certificate and its key may be in one file or in
// two that follow each other.
func clientCertificates(location store.Location) ([]tls.Certificate, error) {
	var certificates []tls.Certificate
	var chain, key []byte
	for name := range strings.SplitSeq(location.ClientCredentials, ";") {
		if name = strings.TrimSpace(name); name == "" {
			continue
		}
		content, err := os.ReadFile(name)
		if err != nil {
			return nil, err
		}
		if !bytes.Contains(content, []byte("-----BEGIN")) {
			certificate, err := fromPKCS12(content, location.KeyPassphrase)
			if err != nil {
				return nil, fmt.Errorf("%s cannot be read as PEM or PKCS#12 (%w); check the file and KeyPassphrase", name, err)
			}
			certificates = append(certificates, certificate)
			continue
		}
		for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
			if block.Type == "CERTIFICATE" {
				chain = append(chain, pem.EncodeToMemory(block)...)
			} else if strings.HasSuffix(block.Type, "PRIVATE KEY") {
				if key, err = plainKey(block, location.KeyPassphrase); err != nil {
					return nil, fmt.Errorf("the key in %s cannot be read (%w); check KeyPassphrase", name, err)
				}
			}
		}
		if chain != nil && key != nil {
			certificate, err := tls.X509KeyPair(chain, key)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			certificates, chain, key = append(certificates, certificate), nil, nil
		}
	}
	if chain != nil || key != nil {
		return nil, errors.New("a PEM certificate needs its private key, and a key its certificate; list both files")
	}
	return certificates, nil
}

func fromPKCS12(content []byte, passphrase string) (tls.Certificate, error) {
	key, leaf, authorities, err := pkcs12.DecodeChain(content, passphrase)
	if err != nil {
		return tls.Certificate{}, err
	}
	certificate := tls.Certificate{Certificate: [][]byte{leaf.Raw}, PrivateKey: key, Leaf: leaf}
	for _, authority := range authorities {
		certificate.Certificate = append(certificate.Certificate, authority.Raw)
	}
	return certificate, nil
}

// plainKey returns a private key as PEM without a passphrase.
func plainKey(block *pem.Block, passphrase string) ([]byte, error) {
	der, err := block.Bytes, error(nil)
	if block.Type == "ENCRYPTED PRIVATE KEY" {
		var key any
		if key, err = pkcs8.ParsePKCS8PrivateKey(der, []byte(passphrase)); err == nil {
			der, err = x509.MarshalPKCS8PrivateKey(key)
		}
	} else if block.Headers["DEK-Info"] != "" {
		der, err = x509.DecryptPEMBlock(block, []byte(passphrase)) //nolint:staticcheck // users have such keys
	}
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), err
}

// session holds the TLS session of one control connection, which servers demand that its data
// connections resume. Unlike the standard cache it survives a handshake that was called off.
type session struct {
	state atomic.Pointer[tls.ClientSessionState]
}

func (s *session) Get(string) (*tls.ClientSessionState, bool) {
	state := s.state.Load()
	return state, state != nil
}

func (s *session) Put(_ string, state *tls.ClientSessionState) {
	if state != nil {
		s.state.Store(state)
	}
}
