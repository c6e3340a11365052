package store_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/store"
)

func TestDefaultsAreThoseOfTheTags(t *testing.T) {
	for field, value := range reflect.ValueOf(store.Defaults()).Fields() {
		got := fmt.Sprint(value)
		if choice, ok := value.Interface().(interface{ Choices() []string }); ok {
			got = choice.Choices()[value.Int()-1]
		}
		if want, tagged := field.Tag.Lookup("default"); tagged && got != want || !tagged && !value.IsZero() {
			t.Errorf("%s is %s, and its tag says %q", field.Name, got, want)
		}
	}
}

func TestResolve(t *testing.T) {
	for remotePath, want := range map[string]string{
		"":                           "SFTP @localhost:22 ",
		"~/in":                       "SFTP @localhost:22 ./in",
		"C:/in":                      "SFTP @localhost:22 C:/in",
		"at:noon":                    "SFTP @localhost:22 at:noon",
		"SFTP://ann@host:2222/a%20b": "SFTP ann@host:2222 /a b",
		"sftp://[::1]/~/in#1":        "SFTP @[::1]:22 ./in#1",
		"ftp://host":                 "FTP @host:21 /",
		"ftps://a@b.example@host/in": "FTPS a@b.example@host:21 /in",
	} {
		l := store.Defaults()
		l.RemotePath = remotePath
		l, err := l.Resolve()
		again, _ := l.Resolve()
		if got := fmt.Sprintf("%v %s@%s %s", l.TransferProtocol, l.UserName, l.Address(), l.RemotePath); err != nil || got != want || !reflect.DeepEqual(l, again) {
			t.Errorf("%q gave %q, %v; want %q", remotePath, got, err, want)
		}
	}
	if l, _ := (store.Location{TransferProtocol: store.FTPS, ImplicitTLS: true}).Resolve(); l.Port != 990 {
		t.Errorf("implicit TLS on port %d", l.Port)
	}
}

func TestResolveBucketsAndShares(t *testing.T) {
	for _, c := range []struct {
		want     string
		location store.Location
	}{
		{"S3  b /", store.Location{RemotePath: "s3://b"}},
		{"S3  b /in/a b", store.Location{RemotePath: "s3://b/in/a%20b/"}},
		{"S3  b /in", store.Location{TransferProtocol: store.S3, RemotePath: "b/in"}},
		{"S3 https://h:9000 b /in@x", store.Location{RemotePath: "s3:///b@h:9000/in@x"}},
		{"S3 http://h:9000 b /in", store.Location{RemotePath: "s3:///b@http://h:9000/in"}},
		{"S3 http://h:9000 b /in", store.Location{RemotePath: "s3://b@h:9000/in", Endpoint: "http://h:9000/"}},
		{"S3 https://h:9000 b /in", store.Location{TransferProtocol: store.S3, RemoteHost: "h", Port: 9000, Bucket: "b", RemotePath: "in"}},
		{"GCS  b /in", store.Location{RemotePath: "gs://b/in"}},
		{"Azure https://acct.blob.core.windows.net c /in", store.Location{RemotePath: "wasb://c@acct.blob.core.windows.net/in"}},
		{"Azure https://acct.blob.core.windows.net c /", store.Location{TransferProtocol: store.Azure, UserName: "acct", Bucket: "c"}},
		{"Azure https://acct.blob.core.windows.net c /in", store.Location{TransferProtocol: store.Azure, SasURI: "https://acct.blob.core.windows.net/c?sig=x", RemotePath: "in"}},
		{"Azure http://127.0.0.1:1/acct c /", store.Location{TransferProtocol: store.Azure, SasURI: "http://127.0.0.1:1/acct/c?sig=x"}},
		{"Azure http://127.0.0.1:1/acct c /in", store.Location{RemotePath: "wasb://c@127.0.0.1:1/in", UserName: "acct"}},
		{"SMB ann@h:445 docs /in", store.Location{RemotePath: "smb://corp;ann@h/docs/in"}},
		{"SMB ann@h:445 docs /in/a", store.Location{TransferProtocol: store.SMB, UserName: `corp\ann`, RemotePath: `\\h\docs\in\a`}},
		{"HDFS @h:8020  /", store.Location{RemotePath: "hdfs://h"}},
	} {
		l, err := c.location.Resolve()
		again, _ := l.Resolve()
		p := l.Place()
		server := p.Endpoint
		if p.RemoteHost != "" {
			server = p.UserName + "@" + p.Address()
		}
		if got := fmt.Sprint(p.TransferProtocol, " ", server, " ", p.Bucket+p.Share, " ", p.RemotePath); err != nil || got != c.want || !reflect.DeepEqual(l, again) {
			t.Errorf("got %q, %v; want %q", got, err, c.want)
		}
	}
}

func TestPasswordInAURLIsRefusedUnseen(t *testing.T) {
	for _, url := range []string{"sftp://u:hunter2@h/", "ftp://u:hunter2%@h/", "ftp://u:hunter2/x@h/", "ftp://u:12/hunter2@h/", "http://u:hunter2@h",
		"s3://id:hunter2@b/", "s3://id:hunter2/x@b/", "wasbs://c@h/in?sv=1&sig=hunter2"} {
		if _, err := (store.Location{RemotePath: url}).Resolve(); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v", url, err)
		}
	}
}

func TestCheck(t *testing.T) {
	const fingerprint = "SHA256:47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU"
	for _, c := range []struct {
		want     string
		location store.Location
	}{
		{"", store.Location{RemoteHost: "::1", HostKey: "256 " + fingerprint + " host (ED25519)"}},
		{"", store.Location{RemotePath: "ftps://h/in", CertificateFingerprint: strings.Repeat("AB:", 31) + "AB", ServerTimeZone: "UTC"}},
		{"", store.Location{RemotePath: "s3://b", AccessKeyID: "id", SecretAccessKey: "key"}},
		{"Bucket: S3 needs", store.Location{TransferProtocol: store.S3}},
		{"SecretAccessKey:", store.Location{RemotePath: "s3://b", AccessKeyID: "id"}},
		{"Endpoint:", store.Location{RemotePath: "s3://b", Endpoint: "https://id:key@h"}},
		{"SasUri:", store.Location{RemotePath: "wasbs://c@h", SasURI: "https://h/c"}},
		{"UserName:", store.Location{TransferProtocol: store.Azure, Bucket: "c"}},
		{"Share:", store.Location{RemotePath: "smb://h"}},
		{"RemoteHost: this holds a port", store.Location{RemoteHost: "h:22"}},
		{"RemoteHost: this is a URL", store.Location{RemoteHost: "sftp://h"}},
		{"RemoteHost: this holds an account", store.Location{RemoteHost: "ann@h"}},
		{"RemoteHost: the host is empty", store.Location{}},
		{"RemotePath: FTP needs", store.Location{TransferProtocol: store.FTP, RemoteHost: "h"}},
		{"RemotePath: a data set's name needs a quote", store.Location{TransferProtocol: store.FTP, RemoteHost: "h", RemotePath: "'A.B."}},
		{"SiteCommands: a command holds", store.Location{RemotePath: "ftp://h", SiteCommands: []string{"A\r\nDELE b"}}},
		{"Proxy: this is no proxy", store.Location{RemoteHost: "h", Proxy: "gate:3128"}},
		{"RemotePath: Local needs", store.Location{TransferProtocol: store.Local}},
		{"RemotePath: this is a URL of the unknown kind", store.Location{RemotePath: "gopher://h"}},
		{"HostKey: this is neither", store.Location{RemoteHost: "h", HostKey: "SHA256:short"}},
		{"HostKey: KnownHostsFile", store.Location{RemoteHost: "h", HostKey: fingerprint, KnownHostsFile: "f"}},
		{"CertificateFingerprint:", store.Location{RemotePath: "ftps://h", CertificateFingerprint: "AB"}},
		{"ServerTimeZone:", store.Location{RemotePath: "ftp://h", ServerTimeZone: "Mars/Base"}},
		{"ListPattern: error parsing", store.Location{RemotePath: "ftp://h", ListPattern: "("}},
		{"ListPattern: the pattern does not say", store.Location{RemotePath: "ftp://h", ListPattern: ".*"}},
	} {
		if c.location.TransferProtocol == 0 {
			c.location.TransferProtocol = store.SFTP
		}
		var got []string
		c.location.Check(func(setting, message string) { got = append(got, setting+": "+message) })
		if len(got) != min(len(c.want), 1) || !strings.HasPrefix(strings.Join(got, ""), c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
