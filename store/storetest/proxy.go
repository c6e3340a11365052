package storetest

import (
	"bufio"
	"context"
	"encoding/base64"
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"testing"
)

// ProxiedHost is a name for 127.0.0.1 that only a [Proxy] knows, so a test that reaches it has used one.
const ProxiedHost = "behind-the-proxy.invalid"

const proxyUser, proxyPassword = "proxy-user", "proxy-secret"

// Proxy is a SOCKS5 or HTTP CONNECT proxy on loopback. It wants a login, and connects only to loopback.
type Proxy struct {
	// URL is the Proxy setting that reaches it.
	URL string

	mu      sync.Mutex
	targets []string
}

// NewProxy starts a proxy whose scheme is "socks5" or "http". It stops when the test ends.
func NewProxy(t testing.TB, scheme string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	p := &Proxy{URL: scheme + "://" + proxyUser + ":" + proxyPassword + "@" + listener.Addr().String()}
	handshake := map[string]func(*bufio.Reader, io.Writer) net.Conn{"socks5": p.socks, "http": p.connect}[scheme]
	var running sync.WaitGroup
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() {
				defer client.Close()
				defer context.AfterFunc(t.Context(), func() { client.Close() })()
				in := bufio.NewReader(client)
				if server := handshake(in, client); server != nil {
					defer server.Close()
					defer context.AfterFunc(t.Context(), func() { server.Close() })()
					var both sync.WaitGroup
					both.Go(func() { pass(server, in) })
					pass(client, server)
					both.Wait()
				}
			})
		}
	})
	t.Cleanup(func() {
		listener.Close()
		running.Wait()
	})
	return p
}

func pass(to net.Conn, from io.Reader) {
	_, _ = io.Copy(to, from) // either end sees a fault as the end of the stream
	_ = to.(*net.TCPConn).CloseWrite()
}

// Targets lists each "host:port" that the proxy was asked for.
func (p *Proxy) Targets() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.targets)
}

func (p *Proxy) dial(host, port string) (server net.Conn, allowed bool) {
	if port == "0" { // the client left during the handshake
		return nil, false
	}
	p.mu.Lock()
	p.targets = append(p.targets, net.JoinHostPort(host, port))
	p.mu.Unlock()
	if host != ProxiedHost && host != "127.0.0.1" {
		return nil, false
	}
	server, _ = net.Dial("tcp", "127.0.0.1:"+port) // nil says enough
	return server, true
}

func (p *Proxy) connect(in *bufio.Reader, out io.Writer) (server net.Conn) {
	request, err := http.ReadRequest(in)
	if err != nil {
		return nil
	}
	status := "407 Proxy Authentication Required"
	if request.Header.Get("Proxy-Authorization") == "Basic "+base64.StdEncoding.EncodeToString([]byte(proxyUser+":"+proxyPassword)) {
		var allowed bool
		switch server, allowed = p.dial(request.URL.Hostname(), request.URL.Port()); {
		case !allowed:
			status = "403 Forbidden"
		case server == nil:
			status = "502 Bad Gateway"
		default:
			status = "200 Connection established"
		}
	}
	_, _ = io.WriteString(out, "HTTP/1.1 "+status+"\r\n\r\n")
	return server
}

// socks follows RFC 1928 and, for the login, RFC 1929.
func (p *Proxy) socks(in *bufio.Reader, out io.Writer) net.Conn {
	read := func(n int) []byte {
		b := make([]byte, n)
		_, _ = io.ReadFull(in, b) // zeros fail the next check
		return b
	}
	counted := func() string { return string(read(int(read(1)[0]))) }
	reply := func(b ...byte) { _, _ = out.Write(b) }

	read(1)
	if !slices.Contains([]byte(counted()), 2) {
		reply(5, 0xFF)
		return nil
	}
	reply(5, 2)
	read(1)
	if counted() != proxyUser || counted() != proxyPassword {
		reply(1, 1)
		return nil
	}
	reply(1, 0)
	var host string
	if read(4)[3] == 1 {
		host = net.IP(read(4)).String()
	} else {
		host = counted()
	}
	server, allowed := p.dial(host, strconv.Itoa(int(binary.BigEndian.Uint16(read(2)))))
	var status byte
	if !allowed {
		status = 2
	} else if server == nil {
		status = 5
	}
	reply(5, status, 0, 1, 0, 0, 0, 0, 0, 0)
	return server
}
