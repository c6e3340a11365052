package notify

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/mail"
	"net/textproto"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	gomail "github.com/wneessen/go-mail"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/web"
	"github.com/flowrun/flowrun/store"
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

func (e *email) send(ctx context.Context, network *web.Network, subject, text string) error {
	from, fromErr := mail.ParseAddress(e.From)
	to, toErr := e.recipients()
	config, tlsErr := network.TLS()
	if err := errors.Join(fromErr, toErr, tlsErr); err != nil {
		return err
	}
	if e.Security == noTLS && e.UserName != "" && !e.isLocal() {
		return errors.New("the password is not sent without TLS; set Security to StartTls or Tls")
	}
	config.ServerName = e.SMTPHost
	oneLine := []rune(strings.Join(strings.Fields(subject), " "))

	message := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	message.FromMailAddress(from)
	message.ToMailAddress(to...)
	message.Subject(string(oneLine[:min(len(oneLine), maxSubject)]))
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	message.SetBodyString(gomail.TypeTextPlain, text)
	hostname, _ := os.Hostname() // helloName does without it
	return network.Retry(ctx, func() error {
		return classify(e.deliver(ctx, network, config, helloName(hostname, from.Address), message))
	})
}

// helloName is the name for EHLO: this machine's, or the sender's domain if it has no proper one.
// Gmail's relay hangs up on "localhost".
func helloName(hostname, sender string) string {
	valid, _ := regexp.MatchString(`^[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*$`, hostname)
	if valid && !strings.HasPrefix(strings.ToLower(hostname), "localhost") {
		return hostname
	}
	return sender[strings.LastIndex(sender, "@")+1:]
}

func (e *email) deliver(ctx context.Context, network *web.Network, config *tls.Config, hello string, message *gomail.Msg) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp() // the library leaves the connection open when a login fails
	implicit := e.Security == implicitTLS || e.Security == auto && e.SMTPPort == implicitPort
	dial := func(_ context.Context, _, address string) (net.Conn, error) {
		conn, err := network.Dialer().DialContext(ctx, "tcp", address)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { conn.Close() })
		if implicit {
			return tls.Client(idleTimeoutConn{conn, network.Timeout()}, config), nil
		}
		return idleTimeoutConn{conn, network.Timeout()}, nil
	}
	options := []gomail.Option{gomail.WithPort(e.SMTPPort), gomail.WithDialContextFunc(dial), gomail.WithTLSConfig(config),
		gomail.WithHELO(hello), gomail.WithoutNoop(), gomail.WithoutRset()}
	if implicit || e.Security == noTLS || e.Security == auto && e.isLocal() {
		options = append(options, gomail.WithTLSPolicy(gomail.NoTLS)) // which means no STARTTLS
	}
	if e.UserName != "" {
		options = append(options, gomail.WithUsername(e.UserName), gomail.WithPassword(e.Password),
			gomail.WithOpportunisticSMTPAuth(gomail.SMTPAuthPlain, gomail.SMTPAuthLogin))
	}
	client, err := gomail.NewClient(e.SMTPHost, options...)
	if err != nil {
		return err
	}
	err = client.DialAndSendWithContext(ctx, message)
	if message.IsDelivered() {
		return nil // a failed QUIT must not send it again
	}
	return err
}

// classify marks the errors that another attempt may cure: those of the network, and replies below 500.
func classify(err error) error {
	if err == nil {
		return nil
	}
	if strings.Contains(err.Error(), "does not support STARTTLS") { // the library has no type for it
		return errors.New("the server offers no STARTTLS; use a port that does or, with no password, set Security to None")
	}
	reply, isReply := errors.AsType[*textproto.Error](err)
	transient := isReply && reply.Code < 500 || errors.Is(err, io.EOF) || errors.As(err, new(net.Error))
	if sending, ok := errors.AsType[*gomail.SendError](err); ok {
		err, transient = sending, sending.ErrorCode() < 500 // whatever became of the QUIT after it
	}
	if transient || errors.As(err, new(*store.ConnectError)) || errors.As(err, new(*tls.CertificateVerificationError)) {
		return web.Fault(err)
	}
	return fmt.Errorf("%w; check Security, UserName, Password, From and To", err)
}

// idleTimeoutConn is a connection on which each read and write has to end in time. The library's
// own deadline covers a whole conversation, however well that moves.
type idleTimeoutConn struct {
	net.Conn
	timeout time.Duration
}

func (c idleTimeoutConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout)) // the read reports a closed connection
	return c.Conn.Read(p)
}

func (c idleTimeoutConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout)) // likewise
	return c.Conn.Write(p)
}
