package docs

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/flowrun/flowrun/test/tablesuite"
)

// TestTheTutorialShowsRealOutput saves each block that names a file, and compares what each command prints.
func TestTheTutorialShowsRealOutput(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var events []string
	chat := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		events = append(events, regexp.MustCompile(`"event":"(opened|closed)"`).FindString(string(body)))
	}))
	defer chat.Close()
	d := newDesk(t)
	d.Env = []string{"FLOWRUN_SECRET_WEBHOOK=" + chat.URL}
	d.must(os.RemoveAll(filepath.Join(d.Dir, "flows")))

	for _, block := range regexp.MustCompile("(?s)```\\w+ ?(\\S*)\n(.*?)```").FindAllStringSubmatch(read(t, "tutorial.md"), -1) {
		switch file, text := block[1], block[2]; {
		case file == "":
			for _, step := range strings.Split("\n"+text, "\n$ ")[1:] {
				command, shown, _ := strings.Cut(step, "\n")
				if got := d.outputOf(command); !outputPattern(shown).MatchString(got) {
					t.Errorf("`%s` prints:\n%s\nand the tutorial shows:\n%s", command, got, shown)
				}
			}
		case strings.HasPrefix(text, `  "Connections"`):
			d.write(file, regexp.MustCompile(`(?s)  "Connections".*?\n  },\n`).ReplaceAllLiteralString(read(t, filepath.Join(d.Dir, file)), d.aim(text)))
		default:
			d.write(file, text)
		}
	}
	mu.Lock()
	defer mu.Unlock()
	if got := strings.Join(events, ""); !strings.HasPrefix(got, `"event":"opened""event":"closed"`) {
		t.Errorf("the chat has got %s, and not one notice and its all-clear", got)
	}
}

// outputOf runs a command of the tutorial, and returns what a terminal would show.
func (d *desk) outputOf(command string) string {
	switch words := strings.Fields(command); {
	case words[0] == "export": // the desk has set the secrets
		return ""
	case words[0] == "sqlite3":
		rows, err := tablesuite.SQLite(d.Dir, words[1]).Query(strings.Split(command, "'")[1])
		d.must(err)
		return rows
	case words[1] == "serve":
		p := d.Start(d, append(words[1:], "--listen", "127.0.0.1:0")...)
		defer p.Wait()
		defer p.Signal(os.Interrupt)
		return p.Await("Open http://")
	default:
		result := d.Start(d, words[1:]...).Wait()
		return strings.ReplaceAll(result.Stderr+result.Stdout, d.server.Location().Address(), "sftp.example.com:22")
	}
}

// outputPattern matches an output with any times and ports, and with anything in the place of "…".
func outputPattern(shown string) *regexp.Regexp {
	varying := regexp.MustCompile(`\d+ms|7070|\d{4}-\d\d-\d\d \d\d:\d\d:\d\d`)
	pattern := varying.ReplaceAllString(regexp.QuoteMeta(strings.TrimSpace(shown)), `.*`)
	return regexp.MustCompile(`^` + strings.ReplaceAll(pattern, "…", `(?s:.*)`) + `\s*$`)
}
