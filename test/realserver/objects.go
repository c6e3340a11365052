package realserver

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/flowrun/flowrun/store"
)

// The object stores, which [StartBucket] runs. They need no root, and have no Dir.
const (
	SeaweedFS Kind = "seaweedfs"
	Azurite   Kind = "azurite"
	FakeGCS   Kind = "fake-gcs-server"
)

const bucket = "files"

// StartBucket runs an object store with one empty bucket, and a key made up for it.
func StartBucket(kind Kind) (_ *Server, err error) {
	s := &Server{Kind: kind, Location: store.Defaults()}
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("starting %s: %w", kind, err), s.Stop())
		}
	}()
	if s.home, err = os.MkdirTemp("", "flowrun-server-"); err != nil {
		return nil, err
	}
	l := &s.Location
	if l.Port, err = freePort(); err != nil {
		return nil, err
	}
	l.RemoteHost, l.Bucket, l.RemotePath = host, bucket, "/"
	l.Endpoint = "http://" + l.Address()
	return s, map[Kind]func() error{SeaweedFS: s.seaweedFS, Azurite: s.azurite, FakeGCS: s.fakeGCS}[kind]()
}

func (s *Server) seaweedFS() error {
	l := &s.Location
	l.TransferProtocol, l.AccessKeyID, l.SecretAccessKey = store.S3, "dummy", rand.Text()
	err := s.writeConfig([]string{fmt.Sprintf(`{"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List", "Tagging"],
		"credentials": [{"accessKey": %q, "secretKey": %q}]}]}`, l.AccessKeyID, l.SecretAccessKey)})
	if err != nil {
		return err
	}
	command := []string{unpacked + "/seaweedfs/bin/weed",
		"-logdir=" + s.home, "server", "-dir=" + s.home, "-ip=" + host, "-ip.bind=" + host, "-master.telemetry=false",
		"-volume.max=100", "-master.peers=none",
		"-s3", "-s3.ip.bind=" + host, "-s3.config=" + s.file("config"), "-s3.port.iceberg=0", "-s3.port=" + strconv.Itoa(l.Port)}
	ports := map[string]int{}
	for _, name := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc"} {
		if ports[name], err = freePort(); err != nil {
			return err
		}
		command = append(command, fmt.Sprintf("-%s=%d", name, ports[name]))
	}
	if err := s.launch(command); err != nil {
		return err
	}
	// The master fails writes for its first 15 seconds, and waits them out before it makes a second volume.
	// A bucket is a folder of the filer.
	return errors.Join(ask(http.MethodGet, fmt.Sprintf("http://%s:%d/vol/grow?count=2&collection=%s", host, ports["master.port"], bucket), ""),
		ask(http.MethodPost, fmt.Sprintf("http://%s:%d/buckets/%s/", host, ports["filer.port"], bucket), ""))
}

const azureAccount = "account"

func (s *Server) azurite() error {
	l := &s.Location
	l.TransferProtocol, l.UserName, l.Password = store.Azure, azureAccount, base64.StdEncoding.EncodeToString([]byte(rand.Text()))
	l.Endpoint += "/" + azureAccount
	err := s.launch([]string{"env", "AZURITE_ACCOUNTS=" + azureAccount + ":" + l.Password, unpacked + "/azurite/node_modules/.bin/azurite-blob",
		"--blobHost", host, "--blobPort", strconv.Itoa(l.Port), "--silent", "--skipApiVersionCheck", "--disableTelemetry", "--inMemoryPersistence"})
	if err != nil {
		return err
	}
	return ask(http.MethodPut, s.SasURI()+"&restype=container", "")
}

// SasURI returns a shared access signature for all of Azurite's account, on its container.
func (s *Server) SasURI() string {
	const version, rights = "2019-12-12", "rwdlac"
	expiry := time.Now().UTC().Add(24 * time.Hour).Format(time.RFC3339)
	key, _ := base64.StdEncoding.DecodeString(s.Location.Password) // our own
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(strings.Join([]string{azureAccount, rights, "b", "sco", "", expiry, "", "", version, ""}, "\n")))
	query := url.Values{"sv": {version}, "ss": {"b"}, "srt": {"sco"}, "sp": {rights}, "se": {expiry}, "sig": {base64.StdEncoding.EncodeToString(mac.Sum(nil))}}
	return s.Location.Endpoint + "/" + bucket + "?" + query.Encode()
}

func (s *Server) fakeGCS() error {
	l := &s.Location
	l.TransferProtocol = store.GCS
	err := s.launch([]string{unpacked + "/bin/fake-gcs-server", "-scheme", "http", "-backend", "memory", "-log-level", "error",
		"-host", host, "-port", strconv.Itoa(l.Port), "-public-host", l.Address(), "-external-url", l.Endpoint})
	if err != nil {
		return err
	}
	return ask(http.MethodPost, l.Endpoint+"/storage/v1/b", `{"name": "`+bucket+`"}`)
}

func ask(method, address, body string) error {
	request, err := http.NewRequest(method, address, strings.NewReader(body))
	if err != nil {
		return err
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if text, _ := io.ReadAll(reply.Body); reply.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("creating the bucket: %s: %s", reply.Status, text)
	}
	return nil
}
