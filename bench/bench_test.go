package main

import (
	"bufio"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/test/realserver"
)

func TestEveryFlowIsValid(t *testing.T) {
	for _, w := range workloads() {
		l := &lab{options: options{scale: 0.001}, dir: t.TempDir(), postgres: &realserver.Postgres{Port: 5432, Password: "password"}}
		l.server = server{location: settings{"UserName": "bench"}, peers: func(direction, string) []contestant { return nil }}
		flow, problems := runner.Load("flow.json", w.plan(l).flow.json(), runner.Options{Registry: nodes.Builtin(), Options: host.Options{DataDir: l.dir}})
		if flow == nil {
			t.Errorf("%s: %v", w.name, problems)
		}
	}
}

func TestWrongFilesAreNoticed(t *testing.T) {
	set := tree(5)(&lab{options: options{scale: 1}})
	for name, spoil := range map[string]func(dir string) error{
		"missing": func(dir string) error { return os.Remove(filepath.Join(dir, "d1", "a.bin")) },
		"cut off": func(dir string) error { return os.Truncate(filepath.Join(dir, "a.bin"), 4095) },
		"extra":   func(dir string) error { return os.WriteFile(filepath.Join(dir, "a.tmp"), nil, 0o600) },
	} {
		dir := t.TempDir()
		if err := inOrder(func() error { return set.writeTo(dir) }, func() error { return set.isIn(dir) }, func() error { return spoil(dir) }); err != nil {
			t.Fatal(err)
		}
		if set.isIn(dir) == nil {
			t.Errorf("a file that is %s passed", name)
		}
	}
}

func TestWrongRowsAreNoticed(t *testing.T) {
	var text strings.Builder
	w := bufio.NewWriter(&text)
	if err := inOrder(func() error { return writeJSON("", "\n", "\n")(w, 3) }, w.Flush); err != nil {
		t.Fatal(err)
	}
	right := text.String()
	first, rest, _ := strings.Cut(right, "\n")
	for name, content := range map[string]string{
		"right": right, "missing": rest, "repeated": right + first, "cut off": right[:len(right)-2],
		"changed": strings.Replace(right, "SKU", "sku", 1),
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "all.jsonl"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := allOrders(3).isIn(dir); (err == nil) != (name == "right") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestRelayDelaysAndPassesAHalfCloseOn(t *testing.T) {
	listen := func() net.Listener {
		listener, err := net.Listen("tcp", near+":0")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { listener.Close() })
		return listener
	}
	const roundTrip = 20 * time.Millisecond
	back, front := listen(), listen()
	go newRelay(back.Addr().String(), roundTrip).serve(front)
	go func() {
		if c, err := back.Accept(); err == nil {
			defer c.Close()
			request, _ := io.ReadAll(c)
			_, _ = c.Write(request)
		}
	}()
	start := time.Now()
	c, err := net.Dial("tcp", front.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	_, _ = io.WriteString(c, "echo")
	_ = c.(*net.TCPConn).CloseWrite()
	if reply, err := io.ReadAll(c); string(reply) != "echo" || time.Since(start) < 2*roundTrip {
		t.Errorf("got %q, %v after %v; want the echo after a handshake and a round trip", reply, err, time.Since(start))
	}
}
