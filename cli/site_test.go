package cli_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flowrun/flowrun/store/sftp/sftptest"
	"github.com/flowrun/flowrun/test/realbinary"
)

func TestMain(m *testing.M) { realbinary.Main(m) }

const user, password = "user-7f3a9c", "pass/w0rd+5d1e"

type settings = map[string]any

// site is a working folder with an SFTP server, and a flow "feed" in feed.json that collects from it.
type site struct {
	*testing.T
	realbinary.Shell
	remote string
	server *sftptest.Server
	seen   string // all that flowrun has printed
}

func newSite(t *testing.T, config sftptest.Config) *site {
	t.Parallel()
	s := &site{T: t, remote: t.TempDir()}
	s.Shell = realbinary.Shell{Dir: t.TempDir(), Env: []string{"FLOWRUN_SECRET_USER=" + user, "FLOWRUN_SECRET_PASSWORD=" + password}}
	s.serve(config)
	s.flow("feed", nil)
	return s
}

func (s *site) serve(config sftptest.Config) {
	config.Dir, config.User, config.Password = s.remote, user, password
	server, err := sftptest.Start(config)
	must(s.T, err)
	s.Cleanup(func() { server.Close() })
	s.server = server
}

// flow writes NAME.json, with further settings for its source.
func (s *site) flow(name string, more settings) {
	collect := settings{
		"RemoteHost": "127.0.0.1", "Port": s.server.Location().Port, "UserName": "=Secrets.User", "Password": "=Secrets.Password",
		"FileNamePattern": "*.csv", "LocalFileGroup": "/in/" + name, "DeduplicateFiles": true,
	}
	maps.Copy(collect, more)
	encoded, err := json.Marshal(collect)
	must(s.T, err)
	s.write(name+".json", fmt.Sprintf(`{"Params": {"Every": "1h"}, "Nodes": [
		{"Id": "timer", "Type": "Timer", "Settings": {"Interval": "=Params.Every"}},
		{"Id": "collect", "Type": "CollectFiles", "Settings": %s},
		{"Id": "read", "Type": "ReadFile"},
		{"Id": "csv", "Type": "CsvDecoder"},
		{"Id": "write", "Type": "WriteRecords", "Settings": {"Path": "/out/%s/%%BASENAME%%.jsonl"}},
		{"Id": "log", "Type": "Log", "Settings": {"Message": "='saw ' + File.FileName + ' as ' + Secrets.User + ':' + Secrets.Password"}}],
	"Wires": [{"From": "timer", "To": "collect"}, {"From": "collect", "To": "log"}, {"From": "collect", "To": "read"},
		{"From": "read", "To": "csv"}, {"From": "csv", "To": "write"}]}`, encoded, name))
}

func (s *site) path(name string) string { return filepath.Join(s.Dir, name) }

func (s *site) write(name, content string) {
	must(s.T, os.WriteFile(s.path(name), []byte(content), 0o666))
}

// upload puts files of two rows on the server, too old to be watched for growth.
func (s *site) upload(names ...string) {
	for _, name := range names {
		s.uploadText(name, "id,item\n1,bolt\n2,nut\n")
	}
}

func (s *site) uploadText(name, content string) {
	draft, old := filepath.Join(s.remote, "draft"), time.Now().Add(-25*time.Hour)
	must(s.T, os.WriteFile(draft, []byte(content), 0o666))
	must(s.T, os.Chtimes(draft, old, old))
	must(s.T, os.Rename(draft, filepath.Join(s.remote, name)))
}

// run runs a command line, checks its status, and checks that stdout has each of the texts.
func (s *site) run(status int, line string, texts ...string) realbinary.Result {
	s.Helper()
	result := s.Shell.Run(s.T, status, strings.Fields(line)...)
	s.seen += result.Output()
	has(s.T, result.Stdout, texts...)
	return result
}

// refused checks that a command fails with one line on stderr, which has each of the texts.
func (s *site) refused(status int, line string, texts ...string) string {
	s.Helper()
	result := s.run(status, line+" --log-level warn")
	if strings.Count(result.Stderr, "\n") != 1 {
		s.Errorf("flowrun %s: want one message, got:\n%s", line, result.Stderr)
	}
	has(s.T, result.Stderr, texts...)
	return result.Stderr
}

func (s *site) start(line string) *realbinary.Process {
	return s.Start(s.T, strings.Fields(line)...)
}

// holds checks the names of all the files below a folder.
func (s *site) holds(dir string, want ...string) {
	s.Helper()
	if got := slices.Sorted(maps.Keys(contents(s.T, dir))); !slices.Equal(got, want) {
		s.Errorf("%s holds %q, want %q", dir, got, want)
	}
}

// keptSecrets checks everything printed and stored so far.
func (s *site) keptSecrets() {
	s.Helper()
	all := contents(s.T, s.path("data"))
	all["the output"] = s.seen
	for name, content := range all {
		if text := name + content; strings.Contains(text, user) || strings.Contains(text, "w0rd") {
			s.Errorf("a secret shows in %s", name)
		}
	}
}

// contents reads the files below a folder, which need not exist.
func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if os.IsNotExist(err) || err == nil && !entry.Type().IsRegular() {
			return nil
		} else if err != nil {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(content)
		return err
	}))
	return files
}

func has(t *testing.T, output string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(output, text) {
			t.Errorf("%q is missing from:\n%s", text, output)
		}
	}
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
