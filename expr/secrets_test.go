package expr

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantSecrets(t *testing.T, environ []string, path string, want map[string]string) {
	t.Helper()
	secrets, err := LoadSecrets(environ, path)
	if err != nil {
		t.Fatal(err)
	}
	for name, value := range want {
		if got, err := secrets.Lookup(name); got != value || err != nil {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, value)
		}
	}
}

func TestDotEnv(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), ".env"), "\ufeff# comment\r\n\r\n"+`Plain=pa$HOME#x=\n
export FLOWRUN_SECRET_PREFIXED = 'a #b\n' # comment
Double="$X\"\d\n"
Key='one
two'
Empty=
Both=file`)
	wantSecrets(t, []string{"flowrun_secret_Var=a=b", "FLOWRUN_SECRET_BOTH=variable"}, path, map[string]string{
		"plain": `pa$HOME#x=\n`, "Prefixed": `a #b\n`, "Double": "$X\"\\d\n", "Key": "one\ntwo", "Empty": "", "VAR": "a=b", "Both": "file",
	})
	for _, line := range []string{"hunter2", "A=hunter2 #1", `A="hunter2`, `A='hunter2'x`, `A='hunter2'#x`} {
		_, err := LoadSecrets(nil, write(t, path, "B=1\n"+line+"\nC=2"))
		wantError(t, err, ".env:2: ")
	}
}

func TestSecretsFolder(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "..data", "Linked"), "a\n\n")
	write(t, filepath.Join(dir, "windows"), " b \r\n")
	if err := os.Symlink(filepath.Join("..data", "Linked"), filepath.Join(dir, "Linked")); err != nil {
		t.Fatal(err)
	}
	wantSecrets(t, nil, dir, map[string]string{"linked": "a\n", "Windows": " b "})
	_, err := LoadSecrets(nil, filepath.Join(dir, "missing"))
	wantError(t, err, "give --secrets")
}

func TestLookupErrors(t *testing.T) {
	_, err := (*Secrets)(nil).Lookup("Pw")
	wantError(t, err, "the secret Pw is not set; set the variable FLOWRUN_SECRET_PW, give --secrets")
	secrets, _ := LoadSecrets([]string{"FLOWRUN_SECRET_pw=hunter2", "FLOWRUN_SECRET_PW=other"}, "")
	_, err = secrets.Lookup("Pw")
	wantError(t, err, "set twice")
}

func TestRedactor(t *testing.T) {
	const odd = `p@ss "w/rd"`
	var r Redactor
	for _, secret := range []string{"", odd, "abcd", "cdef", "eu"} {
		r.Add(secret)
	}
	for text, want := range map[string]string{
		"x" + odd + "x":        "x***x",
		fmt.Sprintf("%q", odd): `"***"`,
		url.QueryEscape(odd):   "***",
		url.PathEscape(odd):    "***",
		"abcdef":               "***",
		"queue /eu/ euro eu":   "queue /***/ euro ***",
		(&url.URL{Scheme: "ftp", Host: "h", User: url.UserPassword("u", odd)}).String(): "ftp://u:***@h",
	} {
		same(t, r.String(text), want)
	}
	err := r.Error(fmt.Errorf("abcd: %w", fs.ErrNotExist))
	same(t, []any{err.Error(), errors.Is(err, fs.ErrNotExist), r.Error(nil)}, []any{"***: file does not exist", true, nil})
	same(t, testing.AllocsPerRun(10, func() { r.String("nothing to hide") }), 0)
}

func TestRedactingHandler(t *testing.T) {
	var r Redactor
	var out strings.Builder
	log := slog.New(r.Handler(slog.NewJSONHandler(&out, nil))).With("early", "hunter2").WithGroup("g")
	log.Debug("dropped")
	secret := "hunter2"
	r.Add(secret)
	log.Info("a hunter2", "err", errors.New(secret), slog.Group("in", "s", secret), "bytes", []byte(secret),
		"deep", struct{ P *string }{&secret}, "n", 1)
	_, got, _ := strings.Cut(out.String(), `"msg"`)
	same(t, got, `:"a ***","early":"***","g":{"err":"***","in":{"s":"***"},"bytes":"***","deep":"{\"P\":\"***\"}","n":1}}`+"\n")
}
