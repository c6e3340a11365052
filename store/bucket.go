package store

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"path"
	"slices"
	"strings"
)

// applyBucketURL reads what follows the scheme in s3://bucket/folder, s3:///bucket@endpoint/folder and
// wasbs://container@host/folder, or abfss:// likewise.
func (l Location) applyBucketURL(scheme, rest string) (Location, error) {
	if strings.Contains(rest, "?") && (strings.Contains(rest, "sig=") || strings.Contains(rest, "Signature=")) {
		return l, errors.New("is a URL that holds a signature; leave out all from the ?, and on Azure give the whole URI in SasUri")
	}
	authority, folder, _ := strings.Cut(strings.TrimLeft(rest, "/"), "/")
	bucket, host, _ := strings.Cut(authority, "@")
	if strings.Contains(bucket, ":") {
		return l, errors.New("is a URL that holds a key or a port where the bucket belongs; write it as " + scheme + "://bucket/folder, and give the rest in their own settings")
	}
	transport := "https:"
	if host == "http:" || host == "https:" {
		transport = host
		host, folder, _ = strings.Cut(strings.TrimLeft(folder, "/"), "/")
	} else if (strings.EqualFold(scheme, "wasb") || strings.EqualFold(scheme, "abfs")) && !strings.Contains(blobHost(host), ".blob.core.") {
		transport = "http:"
	}
	folder, err := url.PathUnescape(folder)
	if err != nil {
		return l, errors.New("is not a valid URL; write %25 for a %")
	}
	if given, err := url.Parse(l.Endpoint); host != "" && (err != nil || given.Host != host) {
		l.Endpoint = transport + "//" + host
	}
	l.Bucket, l.RemotePath = cmp.Or(bucket, l.Bucket), "/"+folder
	return l, nil
}

// settingError is a fault of one setting. It never quotes the value, which may hold a key.
type settingError struct{ setting, message string }

func (e settingError) Error() string { return e.setting + ": " + e.message }

// resolveBucket fills in Bucket and Endpoint from the other settings that can name them.
func (l Location) resolveBucket() (Location, error) {
	l.Bucket, l.Endpoint = strings.Trim(l.Bucket, "/ \t"), strings.TrimSpace(l.Endpoint)
	if l.Endpoint == "" && (l.Port != 0 || l.RemoteHost != "" && l.RemoteHost != Defaults().RemoteHost) {
		l.Endpoint = strings.TrimSuffix(l.Address(), ":0")
	}
	if l.TransferProtocol == Azure {
		var err error
		if l, err = l.applySAS(); err != nil {
			return l, err
		}
		if l.Endpoint == "" && l.UserName != "" {
			l.Endpoint = l.UserName + ".blob.core.windows.net"
		}
	}
	if l.Bucket == "" {
		l.Bucket, l.RemotePath, _ = strings.Cut(strings.TrimLeft(l.RemotePath, "/"), "/")
	}
	l.RemotePath = path.Join("/", l.RemotePath)
	if l.Endpoint == "" {
		return l, nil
	}
	if !strings.Contains(l.Endpoint, "://") {
		l.Endpoint = "https://" + l.Endpoint
	}
	u, err := url.Parse(strings.TrimRight(l.Endpoint, "/"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" {
		return l, settingError{"Endpoint", "this is no plain address; write it as https://host:port, with no key or signature"}
	}
	if l.TransferProtocol == Azure {
		u.Host = blobHost(u.Host)
	}
	if l.TransferProtocol == Azure && hasAccountInPath(u) {
		u.Path = cmp.Or(u.Path, strings.TrimSuffix("/"+l.UserName, "/"))
	}
	l.Endpoint = u.String()
	return l, nil
}

// blobHost turns an account's Data Lake host into its Blob host, which serves the same files.
func blobHost(host string) string { return strings.Replace(host, ".dfs.core.", ".blob.core.", 1) }

// hasAccountInPath reports whether an Azure address is an emulator's, whose host does not name the account.
func hasAccountInPath(u *url.URL) bool {
	return net.ParseIP(u.Hostname()) != nil || !strings.Contains(u.Hostname(), ".")
}

// applySAS takes the endpoint and the container from SasUri, unless they are given.
func (l Location) applySAS() (Location, error) {
	if l.SasURI = strings.TrimSpace(l.SasURI); l.SasURI == "" {
		return l, nil
	}
	if !strings.Contains(l.SasURI, "?") {
		l.SasURI = "?" + l.SasURI // the portal also hands out the token alone
	}
	u, err := url.Parse(l.SasURI)
	if err != nil || !u.Query().Has("sig") {
		return l, settingError{"SasUri", "this holds no signature; give the whole URI, as in https://account.blob.core.windows.net/container?sv=...&sig=..."}
	}
	if u.Host == "" {
		return l, nil
	}
	endpoint, rest := u.Scheme+"://"+u.Host, strings.TrimPrefix(u.Path, "/")
	if hasAccountInPath(u) {
		account, below, _ := strings.Cut(rest, "/")
		endpoint, rest = endpoint+"/"+account, below
	}
	container, folder, _ := strings.Cut(rest, "/")
	l.Endpoint, l.Bucket, l.RemotePath = cmp.Or(l.Endpoint, endpoint), cmp.Or(l.Bucket, container), cmp.Or(l.RemotePath, folder)
	return l, nil
}

func (l Location) checkBucket(report func(setting, message string)) {
	l, err := l.resolveBucket()
	if fault, ok := errors.AsType[settingError](err); ok {
		report(fault.setting, fault.message)
		return
	}
	if l.Bucket == "" || strings.ContainsAny(l.Bucket, `/\:@?# `) {
		report("Bucket", fmt.Sprintf("%s needs the name of one bucket or container; give it here and the folder in RemotePath", l.TransferProtocol))
	}
	if l.TransferProtocol == S3 {
		l.checkS3Options(report)
	}
	switch {
	case l.TransferProtocol == S3 && l.AccessKeyID != "" && l.SecretAccessKey == "":
		report("SecretAccessKey", "AccessKeyId needs its secret; give it here, best as =Secrets.Name")
	case l.TransferProtocol == S3 && l.AccessKeyID == "" && l.SecretAccessKey != "":
		report("AccessKeyId", "SecretAccessKey needs the id of its key; give it here")
	case l.TransferProtocol == S3 && l.AccessKeyID == "" && l.Password != "":
		report("Password", "S3 takes no password; give the key in AccessKeyId and SecretAccessKey")
	case l.TransferProtocol == Azure && l.Endpoint == "":
		report("UserName", "Azure needs a storage account; give its name here and its key in Password, or give SasUri")
	case l.TransferProtocol == Azure && l.SasURI != "" && l.Password != "":
		report("SasUri", "Password also gives access to the account; keep one of the two")
	}
}

func (l Location) checkS3Options(report func(setting, message string)) {
	oneOf := func(setting, value string, choices ...string) {
		if value != "" && !slices.Contains(choices, strings.TrimSpace(value)) {
			report(setting, fmt.Sprintf("S3 does not know %q; write one of %s", value, strings.Join(choices, ", ")))
		}
	}
	oneOf("ServerSideEncryption", l.ServerSideEncryption, "AES256", "aws:kms", "aws:kms:dsse")
	oneOf("Acl", l.ACL, "bucket-owner-full-control", "bucket-owner-read", "private", "public-read", "public-read-write", "authenticated-read", "aws-exec-read")
	if l.KMSKeyID != "" && strings.TrimSpace(l.ServerSideEncryption) == "AES256" {
		report("KmsKeyId", "AES256 uses no KMS key; remove ServerSideEncryption or this")
	}
	if l.SessionToken != "" && l.AccessKeyID == "" {
		report("SessionToken", "a token goes with a temporary key; give that in AccessKeyId and SecretAccessKey")
	}
}
