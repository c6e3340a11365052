package store

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

// Check reports each setting that cannot work, alone or beside the others. It connects to nothing.
func (l Location) Check(report func(setting, message string)) {
	l, err := l.applyURL()
	if err != nil {
		report("RemotePath", "this "+err.Error())
		return
	}
	if l.TransferProtocol == Local {
		if l.RemotePath == "" {
			report("RemotePath", "Local needs a folder; give its path on this machine")
		}
		return
	}
	if _, err := ParseProxy(l.Proxy); err != nil {
		report("Proxy", err.Error())
	}
	if l.TransferProtocol.isObjectStore() {
		l.checkBucket(report)
		return
	}
	if l.TransferProtocol == SMB {
		if l = l.resolveShare(); l.Share == "" || strings.ContainsAny(l.Share, `/\`) {
			report("Share", "SMB needs the name of one share; give it here and the folder in RemotePath, or write RemotePath as smb://host/share/folder")
		}
	}
	l.checkHost(report)
	if l.KeyPassphrase != "" && l.ClientCredentials == "" {
		report("KeyPassphrase", "there is no key to unlock; name its file in ClientCredentials, or use Password")
	}
	switch l.TransferProtocol {
	case SFTP:
		l.checkSFTP(report)
	case FTP, FTPS:
		l.checkFTP(report)
	}
}

func (l Location) checkHost(report func(setting, message string)) {
	host := strings.TrimSpace(l.RemoteHost)
	if _, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return
	}
	switch {
	case host == "":
		report("RemoteHost", "the host is empty; give the server's name or address")
	case strings.Contains(host, "://"):
		report("RemoteHost", "this is a URL; give only the server's name here, or put the URL in RemotePath")
	case strings.Contains(host, "@"):
		report("RemoteHost", "this holds an account; give only the server's name here, and the account in UserName")
	case strings.ContainsAny(host, `/\`):
		report("RemoteHost", "this holds a folder; give only the server's name here, and the folder in RemotePath")
	case strings.Contains(host, ":"):
		report("RemoteHost", "this holds a port; give only the server's name here, and the number in Port")
	case strings.ContainsAny(host, " \t"):
		report("RemoteHost", "a host name has no spaces; give one server's name or address")
	}
}

func (l Location) checkSFTP(report func(setting, message string)) {
	if _, err := l.Jump(); l.JumpHost != "" && err != nil {
		report("JumpHost", err.Error())
	} else if l.JumpHost == "" && l.JumpPassword+l.JumpHostKey != "" {
		report("JumpHost", "JumpPassword and JumpHostKey belong to a jump host; name it here, or remove them")
	}
	if _, _, err := ParseHostKey(l.JumpHostKey); l.JumpHostKey != "" && err != nil {
		report("JumpHostKey", err.Error())
	}
	if l.HostKey == "" {
		return
	}
	if _, _, err := ParseHostKey(l.HostKey); err != nil {
		report("HostKey", err.Error())
	}
	if l.KnownHostsFile != "" {
		report("HostKey", "KnownHostsFile also says which key to trust; keep one of the two")
	}
}

func (l Location) checkFTP(report func(setting, message string)) {
	if l.RemotePath == "" {
		report("RemotePath", fmt.Sprintf("%s needs a folder; write / for the top folder, or . for the login folder", l.TransferProtocol))
	} else if name, _, _ := strings.Cut(l.RemotePath, "/"); strings.HasPrefix(name, "'") && (len(name) < 3 || !strings.HasSuffix(name, "'")) {
		report("RemotePath", "a data set's name needs a quote at each end, as in 'PROD.ORDERS.'")
	}
	if strings.ContainsAny(strings.Join(l.SiteCommands, ""), "\r\n\x00") {
		report("SiteCommands", "a command holds a line break; give each as an item of the list")
	}
	if l.CertificateFingerprint != "" {
		digits := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(l.CertificateFingerprint)), "sha256:")
		sum, err := hex.DecodeString(strings.NewReplacer(":", "", " ", "").Replace(digits))
		if err != nil || len(sum) != sha256.Size {
			report("CertificateFingerprint", "this is no SHA-256 fingerprint; give its 64 hexadecimal digits, with or without colons")
		}
	}
	if _, err := time.LoadLocation(l.ServerTimeZone); err != nil {
		report("ServerTimeZone", fmt.Sprintf("%q is no known time zone; give a name such as Europe/Berlin or UTC", l.ServerTimeZone))
	}
	if l.ListPattern != "" {
		if pattern, err := regexp.Compile(l.ListPattern); err != nil {
			report("ListPattern", fmt.Sprintf("%v; correct the regular expression", err))
		} else if pattern.SubexpIndex("name") < 0 {
			report("ListPattern", "the pattern does not say where the file's name is; add a group such as (?P<name>.+)")
		}
	}
}

// ParseHostKey reads the HostKey setting: a public key, as in a .pub or known_hosts file, or a
// fingerprint, alone or as ssh-keygen prints it. A fingerprint gives no key type.
func ParseHostKey(text string) (keyType, fingerprint string, err error) {
	for word := range strings.FieldsSeq(text) {
		if kind, digits, ok := strings.Cut(word, ":"); ok && strings.EqualFold(kind, "SHA256") {
			word = digits
		}
		raw, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(word, "="))
		if err != nil {
			continue
		}
		if len(raw) == sha256.Size {
			return "", "SHA256:" + base64.RawStdEncoding.EncodeToString(raw), nil
		}
		if key, err := ssh.ParsePublicKey(raw); err == nil {
			return key.Type(), ssh.FingerprintSHA256(key), nil
		}
	}
	return "", "", errors.New(`this is neither a public key ("ssh-ed25519 AAAA...") nor a fingerprint ("SHA256:..."); ssh-keyscan prints a server's keys`)
}
