package docs

import (
	"bytes"
	"cmp"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// runLine is as much of a shell as the pages use, so that the tests need only Go.
func (d *desk) runLine(line string) {
	var words []string
	for _, word := range regexp.MustCompile(`(?:[^\s;'"]|'[^']*'|"[^"]*")+|;`).FindAllString(line, -1) {
		if strings.HasPrefix(word, "#") {
			break
		} else if word == ";" {
			d.runWords(words)
			words = nil
			continue
		}
		words = append(words, os.Expand(strings.NewReplacer(`"`, "", "'", "").Replace(word), func(name string) string { return d.variables[name] }))
	}
	d.runWords(words)
}

func (d *desk) runWords(words []string) {
	line := strings.Join(words, " ")
	switch {
	case line == "", line == "go test ./...": // that is running
	case words[0] == "flowrun":
		d.flowrun(words[1:])
	case strings.HasPrefix(line, "go run ./cmd/flowrun "):
		d.flowrun(words[3:])
	case words[0] == "curl":
		d.curl(words[1:])
	case strings.HasPrefix(line, "export FLOWRUN_SECRET_") && strings.HasSuffix(line, "=..."):
		d.Env = append(d.Env, strings.TrimSuffix(words[1], "...")+d.server.Location().Password)
	case len(words) == 1 && strings.Contains(line, "="):
		name, value, _ := strings.Cut(line, "=")
		d.variables[name] = value
	case len(words) == 3 && strings.HasPrefix(line, "mkdir -p ") && filepath.IsLocal(words[2]):
		d.must(os.MkdirAll(filepath.Join(d.Dir, words[2]), 0o777))
	case len(words) == 4 && words[0] == "printf" && words[2] == ">" && filepath.IsLocal(words[3]):
		d.write(words[3], strings.ReplaceAll(words[1], `\n`, "\n"))
	default:
		d.Errorf("this test does not know how to run `%s`; teach it, or have an interop test claim the block", line)
	}
}

// flowrun runs a command. A server stays up for the rest of the page, and a flow is stopped after one run.
func (d *desk) flowrun(args []string) {
	if file, redirected := strings.CutPrefix(args[len(args)-1], "<"); redirected {
		d.Stdin, args = read(d.T, d.Dir+"/"+file), args[:len(args)-1]
		defer func() { d.Stdin = "" }()
	}
	for i := range args {
		args[i] = d.aim(args[i])
	}
	if args[0] == "backup" { // which needs state
		d.Shell.Run(d, 0, "run", "orders.json", "--once")
	}
	switch has := func(arg string) bool { return slices.Contains(args, arg) }; {
	case has("worker"):
		d.Errorf("`flowrun %s` needs real servers; have an interop test claim the block", strings.Join(args, " "))
	case has("serve") || has("--serve"):
		p := d.Start(d, append(args, "--listen", "127.0.0.1:0")...)
		d.served = regexp.MustCompile(`Open http://([\d.:]+)`).FindStringSubmatch(p.Await("Open http://"))[1]
		d.Cleanup(func() { // so that the demo clears up
			p.Signal(os.Interrupt)
			p.Wait()
		})
	case has("run") && len(args) > 1 && !has("--once") && !has("--dry-run"):
		p := d.Start(d, args...)
		p.Await("1 file")
		p.Signal(os.Interrupt)
		p.Expect(0)
	default:
		if result := d.Shell.Run(d, 0, args...); result.Stdout == "" {
			d.Errorf("`flowrun %s` gave no result", strings.Join(args, " "))
		}
	}
}

func (d *desk) curl(args []string) {
	var method, url string
	var body bytes.Buffer
	header := http.Header{}
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; arg {
		case "-N":
		case "-X":
			i++
			method = args[i]
		case "-H":
			i++
			name, value, _ := strings.Cut(args[i], ": ")
			header.Set(name, value)
		case "-F":
			i++
			field, file, _ := strings.Cut(args[i], "=@")
			form := multipart.NewWriter(&body)
			part, err := form.CreateFormFile(field, file)
			d.must(err)
			_, err = io.WriteString(part, read(d.T, filepath.Join(d.Dir, file)))
			d.must(cmp.Or(err, form.Close()))
			header.Set("Content-Type", form.FormDataContentType())
			method = http.MethodPost
		default:
			path, ok := strings.CutPrefix(arg, "http://127.0.0.1:7070/")
			if !ok || d.served == "" {
				d.Fatalf("this test knows no curl %s, or the page has started no server", arg)
			}
			url = "http://" + d.served + "/" + path
		}
	}
	// A served flow's timer starts a run at once, and "run now" is refused until that has ended.
	status, answer := d.send(method, url, header, body.Bytes())
	for start := time.Now(); status == http.StatusConflict && time.Since(start) < time.Minute; {
		time.Sleep(10 * time.Millisecond)
		status, answer = d.send(method, url, header, body.Bytes())
	}
	if status != http.StatusOK {
		d.Errorf("curl %q: %d: %s", args, status, answer)
	}
}

// send returns the answer only with a failure, since a stream of events never ends.
func (d *desk) send(method, url string, header http.Header, body []byte) (status int, answer []byte) {
	request, err := http.NewRequestWithContext(d.Context(), method, url, bytes.NewReader(body))
	d.must(err)
	request.Header = header
	response, err := http.DefaultClient.Do(request)
	d.must(err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		answer, _ = io.ReadAll(response.Body)
	}
	return response.StatusCode, answer
}
