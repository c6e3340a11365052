package store

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"path"
	"path/filepath"
	"strconv"
	"strings"
)

// Defaults returns the settings that a flow file gets when it gives none.
func Defaults() Location {
	return Location{
		TransferProtocol: SFTP, RemoteHost: "localhost", TransferMode: Binary, FTPClient: FastFTP,
		MaxConnections: 4, TimeoutSeconds: 30, Retries: 2, RetryIntervalSeconds: 1, StayConnectedSeconds: 60,
	}
}

// Place returns only those of a resolved location's settings that say where its files are. They hold no
// credential, so they stay the same when a key or a signature is changed.
func (l Location) Place() Location {
	place := Location{TransferProtocol: l.TransferProtocol, RemotePath: l.RemotePath}
	switch {
	case l.TransferProtocol.isObjectStore():
		place.Endpoint, place.Bucket = l.Endpoint, l.Bucket
	case l.TransferProtocol != Local:
		place.RemoteHost, place.Port, place.UserName = l.RemoteHost, l.Port, l.UserName
	}
	if l.TransferProtocol == SMB {
		place.Share = l.Share
	}
	if l.TransferProtocol == SFTP {
		place.JumpHost = l.JumpHost // one address can mean another server behind each
	}
	return place
}

// Address returns "host:port".
func (l Location) Address() string {
	return net.JoinHostPort(strings.Trim(l.RemoteHost, "[]"), strconv.Itoa(l.port()))
}

func (l Location) port() int {
	if l.Port != 0 {
		return l.Port
	}
	return l.usualPort()
}

func (l Location) usualPort() int {
	if l.TransferProtocol == FTPS && l.ImplicitTLS {
		return 990
	}
	return protocols[l.TransferProtocol].Port
}

// Resolve applies a URL in RemotePath, fills in the usual port, and makes a Local path absolute and
// slash-separated. In a bucket, a share or HDFS, the path then starts with a slash. Resolving twice
// changes nothing.
func (l Location) Resolve() (Location, error) {
	l, err := l.applyURL()
	if err != nil {
		return l, fmt.Errorf("RemotePath %w", err)
	}
	l.RemoteHost = strings.Trim(l.RemoteHost, "[] \t")
	l.Port = l.port()
	switch {
	case l.TransferProtocol.isObjectStore():
		return l.resolveBucket()
	case l.TransferProtocol == SMB:
		return l.resolveShare(), nil
	case l.TransferProtocol == HDFS:
		l.RemotePath = path.Join("/", l.RemotePath)
	case l.TransferProtocol == SFTP && (l.RemotePath == "~" || strings.HasPrefix(l.RemotePath, "~/")):
		l.RemotePath = "." + l.RemotePath[1:]
	case l.TransferProtocol == Local && l.RemotePath == "":
		return l, errors.New("RemotePath is empty; give the folder on this machine")
	case l.TransferProtocol == Local:
		absolute, err := filepath.Abs(l.RemotePath)
		if err != nil {
			return l, fmt.Errorf("RemotePath: %w", err)
		}
		l.RemotePath = filepath.ToSlash(absolute)
	}
	return l, nil
}

// Jump returns the settings that reach JumpHost. Its error never quotes the setting, which may hold a password.
func (l Location) Jump() (Location, error) {
	u, err := url.Parse("ssh://" + strings.TrimPrefix(strings.TrimSpace(l.JumpHost), "ssh://"))
	if err != nil || u.Hostname() == "" || strings.Contains(u.Host, ",") || u.Path+u.RawQuery+u.Fragment != "" || strings.Contains(u.User.String(), ":") {
		return l, errors.New("this is no jump host's address; write one server as user@host:port, and give its password in JumpPassword")
	}
	port, err := strconv.ParseUint(cmp.Or(u.Port(), "22"), 10, 16)
	if err != nil {
		return l, errors.New("the port is above 65535; correct it")
	}
	l.RemoteHost, l.Port, l.UserName = u.Hostname(), int(port), cmp.Or(u.User.Username(), l.UserName)
	l.Password, l.HostKey, l.JumpHost = l.JumpPassword, l.JumpHostKey, ""
	if l.HostKey != "" {
		l.KnownHostsFile = ""
	}
	return l, nil
}

// resolveShare takes the forms that Windows shows: \\host\share\folder and DOMAIN\user.
func (l Location) resolveShare() Location {
	folder := strings.ReplaceAll(l.RemotePath, `\`, "/")
	if rest, isUNC := strings.CutPrefix(folder, "//"); isUNC {
		l.RemoteHost, folder, _ = strings.Cut(rest, "/")
		l.Share = ""
	}
	if l.Share = strings.Trim(l.Share, `/\ `); l.Share == "" {
		l.Share, folder, _ = strings.Cut(strings.TrimLeft(folder, "/"), "/")
	}
	l.RemotePath = path.Join("/", folder)
	if i := strings.IndexAny(l.UserName, `\;`); i >= 0 {
		l.Domain, l.UserName = l.UserName[:i], l.UserName[i+1:]
	}
	return l
}

// applyURL never quotes the URL in an error, since it may hold a password.
func (l Location) applyURL() (Location, error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(l.RemotePath), ":")
	if len(scheme) < 2 || strings.ContainsAny(scheme, `/\`) || !strings.HasPrefix(rest, "/") {
		return l, nil // a path, perhaps with a drive letter
	}
	protocol := protocolOf(scheme)
	if protocol == 0 {
		return l, fmt.Errorf("is a URL of the unknown kind %q; use one of %s", scheme, knownSchemes())
	}
	if protocol.isObjectStore() {
		l.TransferProtocol = protocol
		return l.applyBucketURL(scheme, rest)
	}
	// "#" and "?" are ordinary characters in a folder's name.
	u, err := url.Parse(scheme + ":" + strings.NewReplacer("#", "%23", "?", "%3F").Replace(rest))
	if err != nil {
		return l, errors.New("is not a valid URL; write it as sftp://user@host:port/folder, with %25 for a % and with no password")
	}
	// A password of digits and then a slash parses as a port and a folder.
	if _, has := u.User.Password(); has || u.User == nil && u.Port() != "" && strings.Contains(rest, "@") {
		return l, errors.New("is a URL that holds a password; move it to Password, best as =Secrets.Name (an @ in a folder's name is %40)")
	}
	l.TransferProtocol, l.RemotePath = protocol, u.Path
	if protocol == Local {
		if u.Host != "" && !strings.EqualFold(u.Host, "localhost") {
			return l, errors.New("is a file: URL that names a host; write three slashes, as in file:///var/inbox")
		}
		if len(u.Path) > 2 && filepath.VolumeName(u.Path[1:3]) != "" {
			l.RemotePath = u.Path[1:]
		}
		return l, nil
	}
	if u.Hostname() != "" {
		l.RemoteHost = u.Hostname()
	}
	if u.Port() != "" {
		if l.Port, err = strconv.Atoi(u.Port()); err != nil || l.Port > 65535 {
			return l, errors.New("is a URL whose port is above 65535; correct the port")
		}
	}
	if name := u.User.Username(); name != "" {
		l.UserName = name
	}
	switch {
	case protocol == SMB && strings.Trim(u.Path, "/") != "":
		l.Share, l.RemotePath, _ = strings.Cut(strings.Trim(u.Path, "/"), "/")
	case protocol != SFTP && u.Path == "":
		l.RemotePath = "/"
	case protocol == SFTP && (u.Path == "/~" || strings.HasPrefix(u.Path, "/~/")):
		l.RemotePath = u.Path[1:]
	}
	return l, nil
}
