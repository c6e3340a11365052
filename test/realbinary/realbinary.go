// Package realbinary builds the flowrun binary, once for a package's tests, and runs it.
package realbinary

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	pathVariable = "FLOWRUN_TEST_BINARY"
	patience     = time.Minute
)

// Main is the TestMain of a package that uses the binary. It builds none when the variable
// FLOWRUN_TEST_BINARY names one.
func Main(m *testing.M) {
	if os.Getenv(pathVariable) != "" {
		m.Run()
		return
	}
	dir, err := os.MkdirTemp("", "flowrun-binary")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "flowrun.exe") // Windows needs the ending, and others do not mind it
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", path, "github.com/flowrun/flowrun/cmd/flowrun").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("cannot build flowrun: %v\n%s", err, out))
	}
	os.Setenv(pathVariable, path)
	m.Run()
}

// Path returns the binary's path.
func Path(t testing.TB) string {
	t.Helper()
	path := os.Getenv(pathVariable)
	if path == "" {
		t.Fatal("the package needs: func TestMain(m *testing.M) { realbinary.Main(m) }")
	}
	return path
}

// Shell is where commands run.
type Shell struct {
	Dir   string   // the working folder
	Env   []string // variables besides the test's own
	Stdin string
}

// Result is how a command ended. Status is -1 when a signal killed it.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Output returns both streams.
func (r Result) Output() string { return r.Stdout + r.Stderr }

// Run runs flowrun to its end, and fails the test unless it exits with this status.
func (s Shell) Run(t testing.TB, status int, args ...string) Result {
	t.Helper()
	return s.Start(t, args...).Expect(status)
}

// Process is a running flowrun. It is killed when the test ends.
type Process struct {
	t              testing.TB
	command        *exec.Cmd
	stdout, stderr buffer
	ended          chan struct{}
}

// Start starts flowrun.
func (s Shell) Start(t testing.TB, args ...string) *Process {
	t.Helper()
	p := &Process{t: t, command: exec.Command(Path(t), args...), ended: make(chan struct{})}
	p.command.Dir, p.command.Env = s.Dir, append(os.Environ(), s.Env...)
	if s.Stdin != "" {
		p.command.Stdin = strings.NewReader(s.Stdin)
	}
	p.command.Stdout, p.command.Stderr = &p.stdout, &p.stderr
	if err := p.command.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = p.command.Wait() // Wait reads the status from ProcessState
		close(p.ended)
	}()
	t.Cleanup(func() {
		p.Signal(os.Kill)
		<-p.ended
	})
	return p
}

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	select {
	case <-p.ended:
	default:
		if err := p.command.Process.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
			p.t.Error(err)
		}
	}
}

// Await waits until stdout or stderr has shown text, and returns both.
func (p *Process) Await(text string) string {
	p.t.Helper()
	for start, ended := time.Now(), false; ; {
		output := p.stdout.String() + p.stderr.String()
		if strings.Contains(output, text) {
			return output
		}
		if ended || time.Since(start) > patience {
			p.t.Fatalf("flowrun did not print %q:\n%s", text, output)
		}
		select {
		case <-p.ended:
			ended = true
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// Pid returns the process's id.
func (p *Process) Pid() int { return p.command.Process.Pid }

// Wait waits for the process to end.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(patience):
		p.t.Fatalf("flowrun %q did not end:\n%s%s", p.command.Args[1:], &p.stdout, &p.stderr)
	}
	return Result{p.stdout.String(), p.stderr.String(), p.command.ProcessState.ExitCode()}
}

// Expect is Wait, and fails the test unless the process exits with this status.
func (p *Process) Expect(status int) Result {
	p.t.Helper()
	result := p.Wait()
	if result.Status != status {
		p.t.Fatalf("flowrun %q exited with %d, want %d:\n%s", p.command.Args[1:], result.Status, status, result.Output())
	}
	return result
}

type buffer struct {
	mu      sync.Mutex
	content bytes.Buffer
}

func (b *buffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.content.Write(data)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.content.String()
}
