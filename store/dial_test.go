package store_test

import (
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/storetest"
)

// greeter listens on loopback, and says its greeting to one client after another.
func greeter(t *testing.T, greeting string) (port string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			_, _ = io.WriteString(client, greeting)
			_, _ = io.Copy(io.Discard, client)
			client.Close()
		}
	}()
	_, port, _ = net.SplitHostPort(listener.Addr().String())
	return port
}

func wantGreeting(t *testing.T, proxy, address string) {
	t.Helper()
	conn, err := store.Dialer{Proxy: proxy}.DialContext(t.Context(), "tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_ = conn.(*net.TCPConn).CloseWrite()
	if got, err := io.ReadAll(conn); string(got) != "hello" {
		t.Errorf("read %q, %v", got, err)
	}
}

func TestProxies(t *testing.T) {
	server := storetest.ProxiedHost + ":" + greeter(t, "hello")
	for _, scheme := range []string{"socks5", "http"} {
		good := storetest.NewProxy(t, scheme).URL
		wantGreeting(t, good, server)
		for _, c := range []struct {
			proxy, address, want string
			transient            bool
		}{
			{strings.Replace(good, "secret", "secret2", 1), server, "refused the login", false},
			{scheme + "://" + good[strings.Index(good, "@")+1:], server, "refused the login", false},
			{good, "elsewhere.invalid:22", "does not allow connections to elsewhere.invalid:22", false},
			{scheme + "://u:secret@127.0.0.1:" + greeter(t, ""), server, "TimeoutSeconds", true},
		} {
			dialer := store.Dialer{Proxy: c.proxy}
			if c.transient {
				dialer.Timeout = 100 * time.Millisecond
			}
			_, err := dialer.DialContext(t.Context(), "tcp", c.address)
			if !errors.As(err, new(*store.ConnectError)) || store.IsTransient(err) != c.transient ||
				!strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret") {
				t.Errorf("%s to %s gave %v, want %q", c.proxy, c.address, err, c.want)
			}
		}
	}
}

func TestAGreetingRightBehindTheProxysAnswerIsKept(t *testing.T) {
	wantGreeting(t, "http://127.0.0.1:"+greeter(t, "HTTP/1.0 200 OK\r\nVia: x\r\n\r\nhello"), "server.invalid:21")
}

func TestProxySetting(t *testing.T) {
	for setting, want := range map[string]string{
		" SOCKS5://gate ": "gate:1080", "http://u:p%2Fw@gate:3128/": "gate:3128", "socks5h://[::1]": "[::1]:1080",
		"gate:3128": "", "https://gate": "", "http://u:12/secret@gate": "", "http://u:sec#ret@gate": "",
	} {
		u, err := store.ParseProxy(setting)
		if want == "" && (err == nil || strings.Contains(err.Error(), "secret")) || want != "" && (err != nil || u.Host != want) {
			t.Errorf("%q gave %v, %v", setting, u, err)
		}
	}
}
