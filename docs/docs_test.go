package docs

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func pages(t *testing.T) map[string]string {
	texts := map[string]string{}
	for _, pattern := range []string{"../*.md", "*.md", "*/*.md", "*/*/*.md"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			texts[path] = read(t, path)
		}
	}
	return texts
}

func blocks(text, language string) (found []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func TestLinksLeadSomewhere(t *testing.T) {
	code := regexp.MustCompile("(?s)```.*?```")
	link := regexp.MustCompile(`\]\(([^):#]+)(#[^)]*)?\)`)
	for path, text := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), match[1])); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}

// The examples have their own tests, beside them.
func TestTheGuideShowsTheTestedExamples(t *testing.T) {
	for _, example := range []string{"example-records/mask.go", "example-sink/post.go"} {
		if !slices.Contains(blocks(read(t, "writing-nodes.md"), "go"), read(t, example)) {
			t.Errorf("writing-nodes.md does not show %s", example)
		}
	}
}

func TestTheGuidesNodeBuildsInAnotherModule(t *testing.T) {
	code := blocks(read(t, "writing-nodes.md"), "go")
	if code[0] != read(t, "example-node/main.go") || code[len(code)-1] != read(t, "example-node/main_test.go") {
		t.Fatal("writing-nodes.md does not show the code in example-node")
	}
	root, _ := filepath.Abs("..")
	dir := t.TempDir()
	write := func(name, content string) error {
		return os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666)
	}
	output, err := []byte(nil), write("main.go", code[0])
	for line := range strings.Lines(blocks(read(t, "writing-nodes.md"), "sh")[0]) {
		if err != nil {
			break
		}
		if line == "go mod tidy\n" { // that needs the network; requiring what flowrun does needs none
			_, requirements, _ := strings.Cut(read(t, "../go.mod"), "\nrequire")
			module := read(t, filepath.Join(dir, "go.mod")) + "require github.com/flowrun/flowrun v0.0.0\nrequire" + requirements
			err = errors.Join(write("go.mod", module), write("go.sum", read(t, "../go.sum")))
			continue
		}
		args := strings.Fields(line)[1:]
		args[len(args)-1] = strings.Replace(args[len(args)-1], "../flowrun", root, 1)
		command := exec.Command("go", args...)
		command.Dir = dir
		output, err = command.CombinedOutput()
	}
	if err != nil || !strings.Contains(string(output), "MinBytes") {
		t.Errorf("%v:\n%s", err, output)
	}
}
