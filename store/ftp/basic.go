package ftp

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/textproto"
	"os"
	"strconv"
	"strings"

	"github.com/jlaffaye/ftp"

	"github.com/flowrun/flowrun/store"
)

// maxListing bounds a listing, in bytes, which the library reads whole.
const maxListing = 1 << 30

// basicClient is FtpClient "Basic". The library logs in and makes every transfer and listing, in its own
// way: PASV, then the connection, then the command. Nothing is sent ahead, and the server's make plays no part.
//
// It is the control connection as the library sees it, which is how it learns what the library keeps to itself.
type basicClient struct {
	net.Conn
	conn    *conn
	library *ftp.ServerConn

	greeting io.Reader    // a stand-in for the real one, which has been read
	sent     string       // the last command
	received bytes.Buffer // since then
	data     *libraryData // of the transfer under way
}

// startBasic logs in. The connection has been greeted and, for FTPS, secured.
func (c *conn) startBasic() (err error) {
	b := &basicClient{Conn: c.wire, conn: c, greeting: strings.NewReader("220 Ready.\r\n")}
	c.basic = b
	ipv6 := strings.Contains(c.dataHost(), ":") // for which there is no PASV
	b.library, err = ftp.Dial(c.address, ftp.DialWithDialFunc(b.dial), ftp.DialWithTLS(c.dataTLS),
		ftp.DialWithDisabledEPSV(!ipv6))
	if err == nil {
		err = b.library.Login(c.user(), c.location.Password)
	}
	if err != nil {
		return b.explain(err)
	}
	return nil
}

func (c *conn) setUpBasic() error {
	replies, err := c.ask(c.transferType(), "PWD")
	if err != nil {
		return err
	}
	c.keepHome(replies[1])
	return replies[0].err()
}

func (b *basicClient) Write(command []byte) (int, error) {
	b.sent = strings.TrimRight(string(command), "\r\n")
	b.received.Reset()
	return b.Conn.Write(command)
}

func (b *basicClient) Read(p []byte) (int, error) {
	if n, _ := b.greeting.Read(p); n > 0 {
		return n, nil
	} else if b.received.Len() > maxReply {
		return 0, fmt.Errorf("the reply is over the limit of %d bytes", maxReply)
	}
	n, err := b.conn.replies.Read(p)
	b.received.Write(p[:n])
	b.conn.answered = b.conn.answered || n > 0 && !bytes.HasPrefix(b.received.Bytes(), []byte("421"))
	return n, err
}

// lastReply returns the server's last words, of which the library shows only some.
func (b *basicClient) lastReply() (r reply) {
	r.verb, r.argument, _ = strings.Cut(b.sent, " ")
	if r.verb == "PASS" {
		r.argument = ""
	}
	lines := strings.TrimSpace(b.received.String())
	last := lines[strings.LastIndexByte(lines, '\n')+1:]
	code := last[:min(3, len(last))]
	r.code, _ = strconv.Atoi(code)
	_, text, _ := strings.Cut("\n"+lines, "\n"+code)
	r.text = strings.TrimLeft(text, " -")
	return r
}

// explain turns an error of the library into the server's refusal, or else gives the connection up.
func (b *basicClient) explain(err error) error {
	switch r := b.lastReply(); {
	case !b.conn.Alive() && store.IsTransient(err):
		return err
	case r.code >= 400 && r.code != 421:
		return r.err()
	case r.code == 421:
		b.conn.Close()
		return r.err()
	case errors.As(err, new(*textproto.Error)):
		b.conn.Close()
		return fmt.Errorf("%w, which was not expected; set FtpClient to Fast", r)
	default:
		return b.conn.lost("waiting for the reply to "+r.verb, err)
	}
}

// dial gives the library the control connection first, and then data connections.
func (b *basicClient) dial(_, address string) (net.Conn, error) {
	if b.library == nil {
		return b, nil
	}
	_, port, _ := net.SplitHostPort(address)
	data, err := b.conn.startData(net.JoinHostPort(b.conn.dataHost(), port), nil)
	if err != nil {
		return nil, err
	}
	b.data.Conn, b.data.stream = data.socket, dataStream{b.conn, data}
	return b.data, nil
}

// run is [conn.run] by way of the library.
func (b *basicClient) run(t transfer) (checked reply, err error) {
	c := b.conn
	verb, argument, _ := strings.Cut(t.command, " ")
	if _, err := c.spellCommand(t.command); err != nil {
		return checked, err
	}
	if t.prelude != "" && t.offset == 0 {
		if err := c.must(t.prelude); err != nil {
			return checked, err
		}
	}
	b.data = &libraryData{upload: t.upload}
	var moveErr error
	move := func(stream io.ReadWriter) error {
		moveErr = c.moveData(t, b.data.stream.data, stream)
		if moveErr != nil {
			c.Close()
		}
		return moveErr
	}
	switch verb {
	case "RETR":
		var response *ftp.Response
		if response, err = b.library.RetrFrom(c.spell(argument), uint64(t.offset)); err == nil {
			_ = move(readWriter{Reader: response})
			err = response.Close()
		}
	case "STOR":
		err = b.library.Stor(c.spell(argument), uploader(move))
	default:
		// The library drops the lines that it cannot read, so we read them all from a copy.
		b.data.listing = new(bytes.Buffer)
		if verb == "NLST" {
			_, err = b.library.NameList(argument)
		} else {
			_, err = b.library.List(argument)
		}
		moveErr = cmp.Or(t.move(b.data.listing), b.data.fault)
		if moveErr != nil {
			c.Close()
		}
	}
	data, final := b.data.stream.data, b.lastReply()
	if data != nil {
		defer data.discard()
	}
	switch began := bytes.HasPrefix(b.received.Bytes(), []byte("1")); {
	case moveErr != nil:
		return checked, moveErr
	case final.code < 200 || final.verb != verb || !began && !final.ok():
		return checked, b.explain(err)
	case began:
		if err := c.checkFinal(t, data, final); err != nil {
			return checked, err
		}
	}
	if err = final.outcome(); err == nil && t.check != "" {
		return c.askOne(t.check)
	}
	return checked, err
}

type readWriter struct {
	io.Reader
	io.Writer
}

// uploader is the source of an upload. The library's io.Copy calls only its WriteTo.
type uploader func(io.ReadWriter) error

func (uploader) Read([]byte) (int, error)             { return 0, errors.ErrUnsupported }
func (u uploader) WriteTo(w io.Writer) (int64, error) { return 0, u(readWriter{Writer: w}) }

// libraryData is a data connection as the library sees it.
type libraryData struct {
	net.Conn
	stream  dataStream
	upload  bool
	listing *bytes.Buffer // gets a copy of what is read
	fault   error
}

func (d *libraryData) Write(p []byte) (int, error) { return d.stream.Write(p) }

func (d *libraryData) Read(p []byte) (int, error) {
	<-d.stream.data.ready
	if d.stream.data.err != nil {
		return 0, io.EOF // the final reply tells a fault from a server that starts no TLS for no data
	}
	n, err := d.stream.Read(p)
	if d.listing != nil {
		d.listing.Write(p[:n])
		if d.listing.Len() > maxListing {
			err = store.ErrTooManyNames
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		d.fault = err
		d.stream.control.Close()
	}
	return n, err
}

// Close leaves an upload's socket open until the final reply, for the reason that [dataConn.finish] gives.
func (d *libraryData) Close() error {
	select {
	case <-d.stream.data.ready:
		if !d.upload {
			_ = d.stream.data.Close()
		}
	default:
	}
	return nil
}

// suggestBasic adds a remedy to the faults that come of a server which cannot follow our own client.
func (d *driver) suggestBasic(err error) error {
	var r reply
	confused := errors.As(err, &r) && (r.code == 425 || r.code >= 500 && r.code <= 504)
	if d.location.FTPClient == store.BasicFTP || !confused && !errors.Is(err, os.ErrDeadlineExceeded) && !errors.Is(err, errNotFTP) {
		return err
	}
	return fmt.Errorf("%w; if this server does that every time, set FtpClient to Basic", err)
}
