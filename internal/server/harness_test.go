package server

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/internal/secretstore"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
	"github.com/flowrun/flowrun/test/realbinary"
)

func TestMain(m *testing.M) { realbinary.Main(m) }

const (
	token    = "a-token-for-the-tests"
	password = "the-literal-password"
)

// site is a server with its folders, and a partner's SFTP server.
type site struct {
	testing.TB
	*Server
	url, dir string
	port     int // the partner's
	stop     func()
}

func newSite(t testing.TB, partner sftptest.Config) *site {
	s := &site{TB: t, dir: t.TempDir()}
	s.put("remote/in/readme.txt", "no table")
	partner.Dir, partner.Password = filepath.Join(s.dir, "remote"), password
	remote, err := sftptest.Start(partner)
	s.must(err)
	t.Cleanup(func() { remote.Close() })
	s.port = remote.Location().Port
	s.start()
	return s
}

func (s *site) start() {
	secrets, err := expr.LoadSecrets([]string{"FLOWRUN_SECRET_Other=another-secret"}, "")
	s.must(err)
	secrets.AddStored(secretstore.In(filepath.Join(s.dir, "data")).Read, slog.New(slog.DiscardHandler))
	s.Server, err = New(s.Context(), Config{
		FlowDir: filepath.Join(s.dir, "flows"), Token: token, MaxUpload: 1000, Hosts: []string{"flows.example"},
		Assets:  fstest.MapFS{"index.html": {Data: []byte("the page")}, "assets/a.js": {}},
		Options: runner.Options{Registry: nodes.Builtin(), Options: host.Options{DataDir: filepath.Join(s.dir, "data"), Secrets: secrets, Log: slog.New(slog.DiscardHandler)}},
	})
	s.must(err)
	api, front := s.Server, httptest.NewServer(s.Server)
	s.url, s.stop = front.URL, sync.OnceFunc(func() {
		s.must(api.Close())
		front.Close()
	})
	s.Cleanup(s.stop)
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// put writes a file that looks an hour old.
func (s *site) put(name, content string) {
	path, old := filepath.Join(s.dir, name), time.Now().Add(-25*time.Hour)
	s.must(os.MkdirAll(filepath.Dir(path), 0o777))
	s.must(os.WriteFile(path+"~", []byte(content), 0o666))
	s.must(os.Chtimes(path+"~", old, old))
	s.must(os.Rename(path+"~", path))
}

func (s *site) file(name string) string {
	content, _ := os.ReadFile(filepath.Join(s.dir, name))
	return string(content)
}

func (s *site) names(dir string) string {
	var names []string
	entries, _ := os.ReadDir(filepath.Join(s.dir, dir))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return strings.Join(names, " ")
}

// orders is the main flow, with pairs of texts replaced.
func (s *site) orders(edits ...string) string {
	return edit(fmt.Sprintf(`{"Nodes": [
		{"Id": "timer", "Type": "Timer"},
		{"Id": "collect", "Type": "CollectFiles", "Settings": {"RemoteHost": "127.0.0.1", "Port": %d, "UserName": "test", "Password": %q,
			"RemotePath": "/in", "FileNamePattern": "*.csv", "LocalFileGroup": "/inbound", "DeduplicateFiles": true}},
		{"Id": "read", "Type": "ReadFile"}, {"Id": "csv", "Type": "CsvDecoder"},
		{"Id": "write", "Type": "WriteRecords", "Settings": {"Path": "/out/%%BASENAME%%.jsonl"}}],
		"Wires": [{"From": "timer", "To": "collect"}, {"From": "collect", "To": "read"}, {"From": "read", "To": "csv"}, {"From": "csv", "To": "write"}]}`,
		s.port, password), edits...)
}

func edit(text string, edits ...string) string { return strings.NewReplacer(edits...).Replace(text) }

func (s *site) create(id, flow string) answer {
	s.Helper()
	return s.call(201, "POST /api/flows", `{"Id": %q, "Flow": %s}`, id, flow)
}

// answer is a response's JSON.
type answer struct {
	t     testing.TB
	value any
}

// at follows keys and indexes with dots between them. A * stands for every item, and # for their number.
func (a answer) at(path string) answer {
	step, rest, more := strings.Cut(path, ".")
	list, _ := a.value.([]any)
	object, _ := a.value.(map[string]any)
	next := object[step]
	if i, err := strconv.Atoi(step); err == nil && i < len(list) {
		next = list[i]
	} else if step == "#" {
		next = len(list)
	} else if step == "*" {
		var each []any
		for _, item := range list {
			each = append(each, answer{a.t, item}.at(rest).value)
		}
		return answer{a.t, each}
	}
	if a.value = next; more {
		return a.at(rest)
	}
	return a
}

func (a answer) String() string { return fmt.Sprint(a.value) }

func (a answer) json() string {
	text, _ := json.Marshal(a.value)
	return string(text)
}

// expect takes pairs of a path and its value as text. A value that starts with ~ need only be a part.
func (a answer) expect(pairs ...string) answer {
	a.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		got := a.at(pairs[i]).String()
		if part, loose := strings.CutPrefix(pairs[i+1], "~"); got != part && (!loose || !strings.Contains(got, part)) {
			a.t.Errorf("%s is %s, want %s, in %.2000s", pairs[i], got, pairs[i+1], a.json())
		}
	}
	return a
}

// call sends a request with the token, and a JSON body made by Sprintf.
func (s *site) call(status int, route string, body ...any) answer {
	s.Helper()
	text := ""
	if len(body) > 0 {
		text = fmt.Sprintf(body[0].(string), body[1:]...)
	}
	result, _ := s.send(status, route, text, "Authorization", "Bearer "+token, "Content-Type", "application/json")
	return result
}

// send checks that the response has this status, fits the API's description, and holds no secret.
func (s *site) send(status int, route, body string, headers ...string) (answer, *http.Response) {
	s.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequest(method, s.url+path, strings.NewReader(body))
	s.must(err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultTransport.RoundTrip(request)
	s.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	s.must(err)
	if response.StatusCode != status || bytes.Contains(text, []byte(password)) || bytes.Contains(text, []byte("another-secret")) {
		s.Fatalf("%s: want %d and no secret, got %d %s", route, status, response.StatusCode, text)
	}
	if response.Header.Get("Content-Type") != "application/json" {
		return answer{s, map[string]any{"Text": string(text)}}, response
	}
	pointer := "/components/schemas/Error"
	if _, pattern := s.mux.Handler(request); status < 400 {
		path := url.PathEscape(strings.ReplaceAll(strings.Fields(pattern)[1], "/", "~1"))
		pointer = fmt.Sprintf("/paths/%s/%s/responses/%d/content/application~1json/schema", path, strings.ToLower(method), status)
	}
	return s.described(pointer, text), response
}

var schemas = sync.OnceValue(func() func(pointer string) (*jsonschema.Schema, error) {
	var mu sync.Mutex
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	document, _ := jsonschema.UnmarshalJSON(strings.NewReader(description))
	_ = compiler.AddResource("openapi.json", document) // Compile reports it
	return func(pointer string) (*jsonschema.Schema, error) {
		mu.Lock()
		defer mu.Unlock()
		return compiler.Compile("openapi.json#" + pointer)
	}
})

func (s *site) described(pointer string, text []byte) answer {
	s.Helper()
	schema, err := schemas()(pointer)
	s.must(err)
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	s.must(err)
	if err := schema.Validate(value); err != nil {
		s.Errorf("%v, in %.2000s", err, text)
	}
	return answer{s, value}
}

// await asks until a value is as wanted.
func (s *site) await(route, path, want string) (got answer) {
	s.Helper()
	for start := time.Now(); time.Since(start) < 20*time.Second; time.Sleep(20 * time.Millisecond) {
		if got = s.call(200, route); got.at(path).String() == want {
			return got
		}
	}
	s.Fatalf("%s never became %s in %s", path, want, got.json())
	return got
}
