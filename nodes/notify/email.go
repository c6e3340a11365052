package notify

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/mail"
	"net/smtp"
	"net/textproto"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/web"
)

type security int

const (
	auto security = iota + 1
	startTLS
	implicitTLS
	noTLS
)

func (security) Choices() []string { return []string{"Auto", "StartTls", "Tls", "None"} }

const (
	implicitPort = 465
	// maxSubject keeps the header within SMTP's line length, also when every letter is encoded.
	maxSubject = 200
)

type email struct {
	SMTPHost string   `name:"SmtpHost" doc:"For an e-mail: the mail server's name or address."`
	SMTPPort int      `name:"SmtpPort" default:"587" min:"1" max:"65535" doc:"The mail server's port."`
	Security security `default:"Auto" doc:"Auto is Tls on port 465, None for a server on this machine, and otherwise StartTls, which then has to succeed. No password is sent to another machine without TLS."`
	UserName string   `doc:"The account on the mail server, if it wants one."`
	Password string   `secret:"true" doc:"The account's password, best given as =Secrets.Name."`
	From     string   `doc:"The sender, such as flowrun@example.com."`
	To       []string `doc:"The recipient, or a list of them."`
	Subject  string   `doc:"The subject, of at most 200 characters. Without it, the flow's name and the start of the text."`
}

func (e *email) isLocal() bool {
	return slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, e.SMTPHost)
}

func (e *email) check(c *engine.Checker) {
	if e.SMTPHost == "" || strings.ContainsAny(e.SMTPHost, "/@ :") && net.ParseIP(e.SMTPHost) == nil {
		c.Errorf("SmtpHost", "give only the mail server's name here, and its port in SmtpPort")
	}
	if _, err := mail.ParseAddress(e.From); err != nil {
		c.Errorf("From", "%q is no e-mail address; write it as name@example.com", e.From)
	}
	if _, err := e.recipients(); err != nil {
		c.Errorf("To", "%v", err)
	}
	if e.Password != "" && e.UserName == "" {
		c.Errorf("UserName", "Password needs its account; give it here")
	}
	if e.Security == noTLS && c.Given("UserName") && !e.isLocal() && c.Known("SmtpHost") {
		c.Errorf("Security", "None would send the password in the clear; use StartTls or Tls")
	}
}

func (e *email) recipients() ([]*mail.Address, error) {
	given := strings.Trim(strings.ReplaceAll(strings.Join(e.To, ","), ";", ","), ", ")
	list, err := mail.ParseAddressList(given)
	if err != nil {
		return nil, fmt.Errorf("%q is no list of e-mail addresses; write each as name@example.com", given)
	}
	return list, nil
}

func (e *email) send(c *engine.Call, network *web.Network, text string) error {
	from, fromErr := mail.ParseAddress(e.From)
	to, toErr := e.recipients()
	config, tlsErr := network.TLS()
	if err := errors.Join(fromErr, toErr, tlsErr); err != nil {
		return err
	}
	config.ServerName = e.SMTPHost
	subject := c.Redact(e.Subject)
	if subject == "" {
		subject = c.FlowName() + ": " + text
	}
	message := compose(from, to, subject, text)
	return network.Retry(c, func() error {
		err := e.deliver(c, config, network.Timeout(), from, to, message)
		if reply, ok := errors.AsType[*textproto.Error](err); err == nil || ok && reply.Code >= 500 || errors.As(err, new(refusal)) {
			return err
		}
		return web.Fault(err)
	})
}

// compose encodes every text, so that none can add a header.
func compose(from *mail.Address, to []*mail.Address, subject, text string) []byte {
	var message bytes.Buffer
	var recipients []string
	for _, address := range to {
		recipients = append(recipients, address.String())
	}
	line := []rune(strings.Join(strings.Fields(subject), " "))
	subject = mime.QEncoding.Encode("utf-8", string(line[:min(len(line), maxSubject)]))
	fmt.Fprintf(&message, "From: %s\r\nTo: %s\r\nSubject: %s\r\nDate: %s\r\nMessage-ID: <%s@flowrun>\r\n", from, strings.Join(recipients, ",\r\n "),
		strings.ReplaceAll(subject, "?= =?", "?=\r\n =?"), time.Now().Format(time.RFC1123Z), rand.Text())
	message.WriteString("Auto-Submitted: auto-generated\r\nMIME-Version: 1.0\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n")
	body := quotedprintable.NewWriter(&message)
	_, _ = body.Write([]byte(text)) // a buffer takes everything
	_ = body.Close()
	return message.Bytes()
}

// refusal is a fault that another try would meet again.
type refusal struct{ error }

func (e *email) deliver(ctx context.Context, config *tls.Config, timeout time.Duration, from *mail.Address, to []*mail.Address, message []byte) error {
	raw, err := (&net.Dialer{Timeout: timeout}).DialContext(ctx, "tcp", net.JoinHostPort(e.SMTPHost, strconv.Itoa(e.SMTPPort)))
	if err != nil {
		return err
	}
	defer raw.Close()
	defer context.AfterFunc(ctx, func() { raw.Close() })()
	var conn net.Conn = impatient{raw, timeout}
	implicit := e.Security == implicitTLS || e.Security == auto && e.SMTPPort == implicitPort
	if implicit {
		conn = tls.Client(conn, config)
	}
	client, err := smtp.NewClient(conn, e.SMTPHost)
	if err == nil {
		err = client.Hello("localhost")
	}
	if err == nil && !implicit && (e.Security == startTLS || e.Security == auto && !e.isLocal()) {
		if offered, _ := client.Extension("STARTTLS"); !offered {
			return refusal{errors.New("the server offers no STARTTLS; use a port that does or, with no password, set Security to None")}
		}
		err = client.StartTLS(config)
	}
	if err == nil && e.UserName != "" {
		err = client.Auth(&login{email: e})
	}
	if err == nil {
		err = client.Mail(from.Address)
	}
	for i := 0; err == nil && i < len(to); i++ {
		err = client.Rcpt(to[i].Address)
	}
	if err != nil {
		return err
	}
	data, err := client.Data()
	if err != nil {
		return err
	}
	if _, err = data.Write(message); err != nil {
		return err
	}
	if err = data.Close(); err == nil {
		_ = client.Quit() // the server has taken the message
	}
	return err
}

// login is AUTH PLAIN, or AUTH LOGIN where a server has only that.
type login struct {
	*email
	answers []string
}

func (l *login) Start(server *smtp.ServerInfo) (string, []byte, error) {
	switch {
	case !server.TLS && !l.isLocal():
		return "", nil, refusal{errors.New("the password is not sent without TLS; set Security to StartTls or Tls")}
	case slices.Contains(server.Auth, "PLAIN") || !slices.Contains(server.Auth, "LOGIN"):
		return "PLAIN", []byte("\x00" + l.UserName + "\x00" + l.Password), nil
	}
	l.answers = []string{l.UserName, l.Password}
	return "LOGIN", nil, nil
}

func (l *login) Next(_ []byte, more bool) ([]byte, error) {
	if !more {
		return nil, nil
	}
	if len(l.answers) == 0 {
		return nil, refusal{errors.New("the server asks for more than a name and a password; use an account that needs no more")}
	}
	answer := l.answers[0]
	l.answers = l.answers[1:]
	return []byte(answer), nil
}

// impatient is a connection on which each read and write has to end in time.
type impatient struct {
	net.Conn
	timeout time.Duration
}

func (c impatient) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout)) // the read reports a closed connection
	return c.Conn.Read(p)
}

func (c impatient) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout)) // likewise
	return c.Conn.Write(p)
}
