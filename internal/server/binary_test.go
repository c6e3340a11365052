package server

import (
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/flowrun/flowrun/store/sftp/sftptest"
	"github.com/flowrun/flowrun/test/realbinary"
)

// serveBinary starts flowrun with the tests' token, and has the site's calls go to it.
func (s *site) serveBinary(args ...string) *realbinary.Process {
	s.put("secrets.env", TokenSecret+"="+token)
	process := realbinary.Shell{Dir: s.dir}.Start(s, append(args, "--secrets", "secrets.env", "--listen", "0")...)
	s.url = "http://" + regexp.MustCompile(`Open https?://([^/]+)`).FindStringSubmatch(process.Await("Open http"))[1]
	return process
}

func TestTheBinaryServesAndSharesItsState(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	s.stop()
	s.put("remote/in/a.csv", "id\n1\n")
	process := s.serveBinary("serve")
	s.create("orders", s.orders())
	s.call(200, "POST /api/flows/orders/run?wait").expect("Runs.0.Files", "1")
	shell := realbinary.Shell{Dir: s.dir}
	shell.Run(t, 0, "state", "forget", "orders", "a.csv")
	shell.Run(t, 1, "run", "--once", "flows/orders.json")
	process.Signal(os.Kill)
	process.Wait()
	s.put("remote/in/b.csv", "id\n2\n")
	shell.Run(t, 0, "run", "--once", "flows/orders.json")
	s.serveBinary("serve")
	s.await("GET /api/files", "Files.*.Name", "[b.csv a.csv a.csv]")
}

func TestTheDemoServes(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	s.serveBinary("demo", "--serve", "--data", "demo")
	s.await("GET /api/files?q=monday", "Files.0.Outputs", "[/out/orders-monday.jsonl]")
	s.call(200, "POST /api/flows/partner-orders/pause")
	s.await("GET /api/flows/partner-orders", "Status.State", "paused")
	const fresh = "demo/server/outgoing/eu/fresh.csv"
	s.put(fresh, "order\n00422\n")
	s.must(os.Chtimes(filepath.Join(s.dir, fresh), time.Now(), time.Now()))
	s.call(200, "POST /api/flows/partner-orders/run")
	s.await("GET /api/files?q=fresh", "Files.0.Outputs", "[/out/fresh.jsonl]") // without a minute's watch
	realbinary.Shell{Dir: s.dir}.Start(t, "serve", "empty", "--listen", "0").Await("/?token=")
}

func TestTheBinaryServesHTTPS(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	donor := httptest.NewTLSServer(nil) // of a certificate for this machine, and a client that trusts it
	defer donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	s.must(err)
	s.put("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	s.put("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw})))
	s.serveBinary("serve", "--tls-cert", "cert.pem", "--tls-key", "key.pem")
	request, _ := http.NewRequest(http.MethodGet, edit(s.url, "http:", "https:")+"/?token="+token, nil)
	response, err := donor.Client().Transport.RoundTrip(request)
	s.must(err)
	defer response.Body.Close()
	if cookies := response.Cookies(); len(cookies) != 1 || !cookies[0].Secure {
		t.Errorf("the cookies are %v", cookies)
	}
	realbinary.Shell{Dir: s.dir, Env: []string{"FLOWRUN_SECRET_SERVETOKEN=short"}}.Run(t, 2, "serve")
}
