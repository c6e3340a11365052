package notify_test

import (
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"mime"
	"net"
	"net/http"
	"net/http/httptest"
	"net/mail"
	"net/textproto"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/store/storetest"
)

const awkward = "Grüße \"x\"\r\nBcc: other@example.com\r\n.\r\nend"

func notifying(t *testing.T, settings Settings) *Rig {
	r := New(t, nodes.Builtin())
	settings["RetryIntervalSeconds"] = 0
	r.Chain("timer", Node("Notify", settings))
	return r
}

func TestWebhook(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body map[string]string
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil || body["text"] != awkward || body["flow"] != "test" || body["channel"] != "ops" {
			t.Errorf("got %q, %v", body, err)
		}
		if calls.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	r := notifying(t, Settings{"Url": server.URL + "/hush", "Message": awkward, "Fields": Settings{"channel": "ops"}})
	r.MustRun()
	r.Options.Sandbox = host.DryRun()
	r.MustRun()
	if calls.Load() != 2 {
		t.Errorf("the webhook was called %d times", calls.Load())
	}
	server.Close()
	r.Options.Sandbox = nil
	if run := r.MustFail("call the webhook"); strings.Contains(run.Error+r.Log(), "hush") {
		t.Errorf("the address shows: %s", run.Error)
	}
}

// mailServer passes on its logins and messages. With no TLS settings, it offers no STARTTLS.
func mailServer(t *testing.T, config *tls.Config, implicit bool) (port int, got chan string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	got = make(chan string, 9)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			if implicit {
				conn = tls.Server(conn, config)
			}
			converse(conn, config, got)
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port, got
}

func converse(conn net.Conn, config *tls.Config, got chan string) {
	defer conn.Close()
	text := textproto.NewConn(conn)
	for reply := "220 hello"; text.PrintfLine("%s", reply) == nil; {
		line, err := text.ReadLine()
		switch reply = "250 ok"; {
		case err != nil:
			return
		case line == "EHLO localhost": // as Gmail's relay does
			_ = text.PrintfLine("421 4.7.0 Try again later, closing connection")
			return
		case strings.HasPrefix(line, "EHLO") && config != nil:
			reply = "250-hello\r\n250-STARTTLS\r\n250 AUTH PLAIN"
		case line == "STARTTLS":
			fmt.Fprint(conn, "220 go on\r\n")
			text = textproto.NewConn(tls.Server(conn, config))
			_, _ = text.ReadLine()
			reply = "250-hello\r\n250 AUTH PLAIN"
		case strings.HasPrefix(line, "AUTH"):
			got <- line
			reply = "235 welcome"
		case line == "DATA":
			_ = text.PrintfLine("354 go on")
			message, _ := text.ReadDotBytes()
			got <- string(message)
		}
	}
}

func mailTo(port int, more Settings) Settings {
	settings := Settings{"SmtpHost": "127.0.0.1", "SmtpPort": port, "From": "flow@example.com", "To": "a@example.com; B <b@example.com>",
		"UserName": "me", "Password": "hush", "Subject": awkward, "Message": awkward}
	maps.Copy(settings, more)
	return settings
}

func TestEmail(t *testing.T) {
	certified := httptest.NewTLSServer(nil)
	certified.Close()
	config := &tls.Config{Certificates: certified.TLS.Certificates}
	for _, security := range []string{"StartTls", "Tls"} {
		port, got := mailServer(t, config, security == "Tls")
		settings := mailTo(port, Settings{"Security": security})
		r := notifying(t, settings)
		if r.MustFail("certificate", "CaFile"); len(got) > 0 {
			t.Fatalf("an unknown server got %s", <-got)
		}
		r.Put("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certified.Certificate().Raw})))
		settings["CaFile"] = filepath.Join(r.In, "ca.pem")
		r.MustRun()
		if login := <-got; login != "AUTH PLAIN AG1lAGh1c2g=" {
			t.Errorf("the login is %s", login)
		}
		message, err := mail.ReadMessage(strings.NewReader(<-got))
		if err != nil {
			t.Fatal(err)
		}
		subject, _ := new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject"))
		if to, _ := message.Header.AddressList("To"); len(to) != 2 || message.Header.Get("Bcc") != "" || subject != `Grüße "x" Bcc: other@example.com . end` {
			t.Errorf("the header is %q", message.Header)
		}
	}
}

func TestNoPasswordInTheClear(t *testing.T) {
	port, got := mailServer(t, nil, false)
	if notifying(t, mailTo(port, Settings{"Security": "StartTls"})).MustFail("no STARTTLS"); len(got) > 0 {
		t.Errorf("the server got %s", <-got)
	}
	// Loading connects to nothing.
	flow, problems := notifying(t, mailTo(port, Settings{"Security": "None", "SmtpHost": "mail.example.com"})).Load()
	if flow != nil || !strings.Contains(fmt.Sprint(problems), "in the clear") {
		t.Errorf("got %v", problems)
	}
}

// scriptedMailServer answers a line with the first unused reply that the script has for it, or else with 250.
// The reply "" hangs up. It returns its port, and a function that gives all lines so far.
func scriptedMailServer(t *testing.T, script map[string][]string) (port int, heard func() string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	var lines atomic.Value
	lines.Store("")
	answer := func(text *textproto.Conn) string {
		line, err := text.ReadLine()
		if err != nil {
			return ""
		}
		lines.Store(fmt.Sprintln(lines.Load(), line))
		verb, _, _ := strings.Cut(line, " ")
		if replies := script[verb]; len(replies) > 0 {
			script[verb] = replies[1:]
			return replies[0]
		}
		if verb == "DATA" {
			_ = text.PrintfLine("354 go on")
			_, _ = text.ReadDotBytes()
		}
		return "250 ok"
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			text := textproto.NewConn(conn)
			for reply := "220 hello"; reply != ""; reply = answer(text) {
				_ = text.PrintfLine("%s", reply)
			}
			conn.Close()
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port, func() string { return lines.Load().(string) }
}

func TestEmailIsRetriedOnlyWhereThatHelps(t *testing.T) {
	const offersLogin = "250-hello\r\n250 AUTH NTLM LOGIN"
	for name, c := range map[string]struct {
		script                map[string][]string
		user, failure         string
		connections, messages int
	}{
		"greylisted":         {script: map[string][]string{"RCPT": {"451 later"}}, connections: 2, messages: 1},
		"cut off":            {script: map[string][]string{"MAIL": {""}}, connections: 2, messages: 1},
		"cut off at the end": {script: map[string][]string{"QUIT": {""}}, connections: 1, messages: 1},
		"unknown recipient":  {script: map[string][]string{"RCPT": {"550 nobody"}}, failure: "a@example.com", connections: 1},
		"wrong password":     {script: map[string][]string{"EHLO": {offersLogin}, "AUTH": {"535 no"}}, user: "me", failure: "Password", connections: 1},
		"AUTH LOGIN": {script: map[string][]string{"EHLO": {offersLogin}, "AUTH": {"334 VXNlcm5hbWU6"}, "bWU=": {"334 UGFzc3dvcmQ6"}, "aHVzaA==": {"235 welcome"}},
			user: "me", connections: 1, messages: 1},
	} {
		t.Run(name, func(t *testing.T) {
			port, heard := scriptedMailServer(t, c.script)
			settings := mailTo(port, nil)
			if c.user == "" {
				delete(settings, "UserName")
				delete(settings, "Password")
			}
			if c.failure == "" {
				notifying(t, settings).MustRun()
			} else {
				notifying(t, settings).MustFail(c.failure)
			}
			if got := heard(); strings.Count(got, "EHLO") != c.connections || strings.Count(got, "DATA") != c.messages || strings.Contains(got, "EHLO localhost") {
				t.Errorf("the server heard:\n%s", got)
			}
		})
	}
}

func TestProxy(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer server.Close()
	for i, scheme := range []string{"socks5", "http"} {
		proxy := storetest.NewProxy(t, scheme)
		notifying(t, Settings{"Url": server.URL, "Proxy": proxy.URL}).MustRun()
		port, heard := scriptedMailServer(t, nil)
		notifying(t, Settings{"SmtpHost": "127.0.0.1", "SmtpPort": port, "From": "flow@example.com", "To": "a@example.com", "Proxy": proxy.URL}).MustRun()
		if int(calls.Load()) != i+1 || !strings.Contains(heard(), "DATA") || len(proxy.Targets()) != 2 {
			t.Errorf("%s: the proxy saw %q, and the mail server %s", scheme, proxy.Targets(), heard())
		}
		r := notifying(t, Settings{"Url": server.URL, "Proxy": strings.Replace(proxy.URL, "secret", "hush", 1)})
		if run := r.MustFail("refused the login"); strings.Contains(run.Error, "tried") || strings.Contains(run.Error+r.Log(), "hush") {
			t.Errorf("%s: %s", scheme, run.Error)
		}
	}
	flow, problems := notifying(t, Settings{"Url": server.URL, "Proxy": "127.0.0.1:3128"}).Load()
	if flow != nil || !strings.Contains(fmt.Sprint(problems), "socks5://host:port") {
		t.Errorf("got %v", problems)
	}
}
