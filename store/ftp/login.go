package ftp

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/internal/socket"
)

// batchTimeout is how long the later replies to the first batch of commands may lag behind the
// first, before the server is taken to have lost the commands.
const batchTimeout = 2 * time.Second

var errLockstep = errors.New("the server takes one command at a time")

// busyError is a server's word that it takes no more connections for now.
type busyError struct{ error }

func (e busyError) Unwrap() error { return e.error }

// connect is the pool's Connect. A server may go on counting a connection for a moment after it was
// dropped, here or by the last run, so a busy one is asked again if there is no other connection.
func (d *driver) connect(ctx context.Context, first bool) (*conn, error) {
	const askAgainFor, pause = 2 * time.Second, 100 * time.Millisecond
	for giveUp := time.Now().Add(askAgainFor); ; {
		c, err := d.connectOnce(ctx)
		switch {
		case errors.Is(err, errLockstep):
			giveUp = time.Now().Add(askAgainFor)
		case first && errors.As(err, new(busyError)) && time.Now().Before(giveUp):
			time.Sleep(pause)
		default:
			return c, err
		}
	}
}

// connectOnce opens a connection and logs in. Its errors are ConnectErrors, except for errLockstep.
func (d *driver) connectOnce(ctx context.Context) (*conn, error) {
	s, err := socket.Dial(ctx, d.location, d.address)
	if err != nil {
		return nil, err
	}
	c := &conn{driver: d, socket: s}
	c.wire, c.replies = c.socket, bufio.NewReaderSize(c.socket, maxLine)
	if err = c.start(); err == nil {
		return c, nil
	}
	c.Close()
	var r reply
	login := errors.As(err, &r) && (r.verb == "USER" || r.verb == "PASS")
	// "Too many failed attempts" must not pass for a busy server, which is asked again.
	refused := login && r.says(badLoginWords)
	switch {
	case errors.Is(err, errLockstep):
		d.server.lockstep.Store(true)
		return nil, err
	case errors.As(err, new(*store.ConnectError)):
		return nil, err
	case !refused && (r.code == 421 || r.says(busyWords)):
		return nil, busyError{store.Transient(store.ConnectErrorf("%s takes no connection now: %s", d.address, d.quote(r)))}
	case refused, login && r.code >= 430:
		remedy := "check UserName and Password"
		if d.tls == nil && r.says("tls|ssl|encrypt") {
			remedy = "set TransferProtocol to FTPS"
		}
		return nil, store.ConnectErrorf("%s refused the login of %q: %s; %s", d.address, d.user(), d.quote(r), remedy)
	case store.IsTransient(err):
		return nil, store.Transient(store.ConnectErrorf("cannot log in to %s: %v", d.address, err))
	}
	return nil, store.ConnectErrorf("cannot log in to %s: %v", d.address, err)
}

func (d *driver) user() string { return cmp.Or(d.location.UserName, "anonymous") }

// quote shows a reply from the login, in which a server may repeat the password.
func (d *driver) quote(r reply) string {
	if d.location.Password != "" {
		r.text = strings.ReplaceAll(r.text, d.location.Password, "***")
	}
	return fmt.Sprintf("%q", fmt.Sprint(r.code, " ", r.text))
}

func (c *conn) start() error {
	implicit := c.tls != nil && c.location.ImplicitTLS
	if implicit {
		if err := c.secure(); err != nil {
			return err
		}
	}
	greeting, err := c.receive("connecting")
	for err == nil && greeting.code < 200 {
		greeting, err = c.receive("connecting")
	}
	if err = cmp.Or(err, greeting.err()); err != nil {
		if greeting.code == 0 {
			return fmt.Errorf("%w; check TransferProtocol, Port and ImplicitTls", err)
		}
		return err
	}
	if c.tls != nil && !implicit {
		if r, err := c.askOne("AUTH TLS"); err != nil {
			return err
		} else if r.code != 234 {
			return store.ConnectErrorf("%s offers no TLS: %s; ask its owner to turn it on, or set TransferProtocol to FTP", c.address, c.quote(r))
		}
		if err := c.secure(); err != nil {
			return err
		}
	}
	c.server.altersNames.CompareAndSwap(false, greeting.says("pure-ftpd"))
	logIn, setUp := c.logIn, func() error { return c.suggestBasic(c.setUp(greeting)) }
	if c.location.FTPClient == store.BasicFTP {
		logIn, setUp = c.startBasic, c.setUpBasic
	}
	if err := logIn(); err != nil {
		return err
	}
	if err := c.sendSiteCommands(); err != nil {
		return err
	}
	return setUp()
}

// secure starts TLS on the control connection. What was sent in the clear and not read yet is dropped.
func (c *conn) secure() error {
	config := c.tls.Clone()
	config.ClientSessionCache = new(session)
	secured := tls.Client(c.socket, config)
	err := secured.Handshake()
	var alert *net.OpError
	switch {
	case err == nil:
		c.wire, c.dataTLS = secured, config.Clone()
		// Offering the curve that the server has chosen saves each data connection a round trip.
		if state := secured.ConnectionState(); state.Version == tls.VersionTLS13 {
			c.dataTLS.CurvePreferences = []tls.CurveID{state.CurveID}
		}
		c.replies.Reset(secured)
		return nil
	case errors.As(err, new(*store.ConnectError)):
		return err
	case errors.As(err, new(tls.RecordHeaderError)):
		return store.ConnectErrorf("%s does not speak TLS here; check Port and ImplicitTls", c.address)
	case errors.As(err, &alert) && alert.Op == "remote error", strings.HasPrefix(err.Error(), "tls: "):
		return store.ConnectErrorf("no TLS session with %s: %v; an old server needs LegacyAlgorithms, and some need ClientCredentials", c.address, err)
	}
	return c.lost("starting TLS", err)
}

// logIn holds the password back until the server asks for it, as it may want TLS first.
func (c *conn) logIn() error {
	r, err := c.askOne("USER " + c.user())
	if err == nil && r.code == 331 {
		r, err = c.askOne("PASS " + c.location.Password)
	}
	// TLS 1.3 reports a refused client certificate only after the handshake.
	var alert *net.OpError
	switch {
	case errors.As(err, &alert) && alert.Op == "remote error":
		return store.ConnectErrorf("%s ended the TLS session: %v; check ClientCredentials", c.address, alert.Err)
	case err == nil && r.code/100 == 3:
		return store.ConnectErrorf("%s wants more than a user and a password: %s", c.address, c.quote(r))
	}
	return cmp.Or(err, r.err())
}

// setUp prepares the session for transfers. The first one also finds out what the server is.
func (c *conn) setUp(greeting reply) error {
	commands := []string{"OPTS UTF8 ON", c.transferType()}
	if c.tls != nil {
		commands = append(commands, "PBSZ 0", "PROT P")
	}
	first := !c.server.known.Load()
	if first {
		commands = append(commands, "FEAT", "STAT", "PWD")
	}
	ask := c.ask
	if first && !c.server.lockstep.Load() {
		ask = c.tryBatch
	}
	replies, err := ask(append(commands, c.passiveCommand())...)
	if err != nil {
		return err
	}
	for _, r := range replies {
		switch r.verb {
		case "TYPE":
			if !r.ok() {
				return r.err()
			}
		case "PROT":
			if !r.ok() {
				return store.ConnectErrorf("%s will not encrypt data connections: %s; ask its owner to turn that on", c.address, c.quote(r))
			}
		case "FEAT":
			c.server.mlst.Store(r.ok() && r.says("mlst|mlsd"))
		case "STAT":
			// Only vsftpd is known for it: ProFTPD and Pure-FTPd refuse what arrives during a transfer.
			c.server.queues.Store(!c.server.lockstep.Load() && (greeting.says("vsftpd") || r.says("vsftpd")))
			c.server.altersNames.CompareAndSwap(false, r.says("pureftpd"))
		case "PWD":
			c.keepHome(r)
		case "EPSV", "PASV":
			c.keepPort(r)
		}
	}
	c.server.known.Store(true)
	return nil
}

// tryBatch is ask for a server that may lose commands sent ahead. These ones change no file.
func (c *conn) tryBatch(commands ...string) ([]reply, error) {
	if err := c.send(commands...); err != nil {
		return nil, err
	}
	defer func() { c.socket.Timeout = c.location.Timeout() }()
	replies := make([]reply, len(commands))
	for i, command := range commands {
		var err error
		if replies[i], err = c.receive(command); err != nil {
			if i > 0 && isTimeout(err) {
				return nil, errLockstep
			}
			return nil, err
		}
		c.socket.Timeout = min(c.socket.Timeout, batchTimeout)
	}
	return replies, nil
}

func (c *conn) transferType() string {
	if c.location.TransferMode == store.ASCII {
		return "TYPE A"
	}
	return "TYPE I"
}
