package ftptest

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// session is one control connection.
type session struct {
	*Server
	control  net.Conn
	lines    *bufio.Reader
	dataTLS  *tls.Config
	fault    Fault
	user     string
	loggedIn bool
	private  bool // data connections use TLS
	cwd      string
	restart  int64
	renaming string

	passive      *net.TCPListener
	closePassive func()
}

func (s *Server) serve(client net.Conn) {
	defer s.track(client)()
	c := &session{Server: s, control: client, lines: bufio.NewReader(client), cwd: cmp.Or(s.config.Home, "/"), closePassive: func() {}}
	defer func() { c.closePassive() }()
	clients := s.count(1)
	defer s.count(-1)
	if s.config.Security == Implicit {
		c.secure()
	}
	if limit := s.config.MaxConnections; limit > 0 && clients > limit {
		c.reply("421 There are too many connections.")
		return
	}
	for verb, argument := "", ""; ; {
		c.fault = s.record(verb, argument)
		reply := c.fault.Reply
		if c.fault.Midway || c.fault == (Fault{}) {
			reply = c.obey(verb, argument)
		}
		if c.fault.Stall {
			_, _ = io.Copy(io.Discard, c.lines) // until the client gives up
		}
		if c.fault.Stall || c.fault.Cut {
			return
		}
		if s.config.DropsPipelined {
			_, _ = c.lines.Discard(c.lines.Buffered())
		}
		if c.reply(reply); strings.HasPrefix(reply, "234") {
			c.secure()
		}
		line, err := c.lines.ReadString('\n')
		if err != nil {
			return
		}
		verb, argument, _ = strings.Cut(strings.TrimRight(line, "\r\n"), " ")
	}
}

func (c *session) reply(text string) {
	time.Sleep(c.config.Delay)
	_, _ = io.WriteString(c.control, text+"\r\n") // a client that has left shows at the next read
}

// secure starts TLS with a ticket key of this session's own, so that no other's session can be resumed.
func (c *session) secure() {
	var key [32]byte
	rand.Read(key[:])
	c.dataTLS = c.tls.Clone()
	c.dataTLS.SetSessionTicketKeys([][32]byte{key})
	c.control = tls.Server(c.control, c.dataTLS)
	c.lines.Reset(c.control)
}

func (c *session) supports(verb string) bool {
	return !slices.Contains(c.config.Unsupported, strings.Replace(verb, "MLST", "MLSD", 1))
}

// obey carries out a command and returns its last reply.
func (c *session) obey(verb, argument string) string {
	switch {
	case verb == "":
		return "220 " + cmp.Or(c.config.Greeting, "Ready.")
	case !c.supports(verb):
		return "502 Not implemented."
	case verb == "AUTH" && c.config.Security == Explicit:
		return "234 Go ahead."
	case verb == "USER" && c.tls != nil && c.dataTLS == nil:
		return "530 Sessions must use encryption."
	case verb == "USER":
		c.user = argument
		return "331 Password, please."
	case verb == "PASS" && c.user == User && argument == Password:
		c.loggedIn = true
		return "230 Welcome."
	case !c.loggedIn:
		return "530 Login incorrect."
	}
	if c.config.Mainframe {
		if reply := c.obeyAsMainframe(verb, argument); reply != "" {
			return reply
		}
	}
	switch verb {
	case "TYPE", "OPTS", "PBSZ", "NOOP", "SITE":
		return "200 Fine."
	case "PWD":
		return `257 "` + c.cwd + `" is the current folder.`
	case "PROT":
		c.private = argument == "P"
		return "200 Fine."
	case "FEAT":
		if c.supports("MLSD") {
			return "211-Features:\r\n MLST type*;size*;modify*;\r\n211 End."
		}
		return "211 No features."
	case "REST":
		c.restart, _ = strconv.ParseInt(argument, 10, 64)
		return "350 Restarting."
	case "EPSV", "PASV":
		return c.listen(verb)
	case "LIST", "NLST", "MLSD":
		return c.list(verb, argument)
	}
	return c.obeyOnName(verb, c.resolve(argument))
}

// resolve turns a client's path into one under the root.
func (c *session) resolve(name string) string {
	if !path.IsAbs(name) {
		name = path.Join(c.cwd, name)
	}
	return cmp.Or(path.Clean(name)[1:], ".")
}

var (
	errNotFile   = errors.New("not a plain file")
	errNotFolder = errors.New("not a folder")
)

func (c *session) obeyOnName(verb, name string) string {
	info, err := c.root.Stat(name)
	if err == nil && info.IsDir() && slices.Contains([]string{"SIZE", "MDTM", "DELE", "RETR"}, verb) {
		err = errNotFile
	}
	switch verb {
	case "STOR":
		return c.store(name)
	case "MKD":
		return c.outcome("257 Created.", c.root.Mkdir(name, 0o777))
	case "RNTO":
		from := c.renaming
		if c.renaming = ""; from == "" {
			return "503 RNFR comes first."
		} else if err == nil && c.config.RefusesReplaces {
			return "550 That file already exists."
		}
		return c.outcome("250 Renamed.", c.root.Rename(from, name))
	case "CWD":
		if err == nil && !info.IsDir() {
			err = errNotFolder
		}
		if err != nil && !c.config.EntersAnything {
			return c.refuse(err)
		}
		c.cwd = path.Join("/", name)
		return "250 Entered."
	case "SIZE", "MDTM", "MLST", "DELE", "RNFR", "RETR":
		if err != nil {
			return c.refuse(err)
		}
	}
	switch verb {
	case "SIZE":
		return fmt.Sprint("213 ", info.Size())
	case "MDTM":
		return "213 " + timestamp(info)
	case "MLST":
		return "250-Facts:\r\n " + facts(info) + "\r\n250 End."
	case "DELE":
		return c.outcome("250 Deleted.", c.root.Remove(name))
	case "RNFR":
		c.renaming = name
		return "350 And the new name?"
	case "RETR":
		return c.retrieve(name)
	}
	return "502 Not implemented."
}

func (c *session) outcome(success string, err error) string {
	if err != nil {
		return c.refuse(err)
	}
	return success
}

func (c *session) refuse(err error) string {
	if errors.Is(err, fs.ErrNotExist) && !c.config.Vague {
		return "550 No such file or directory."
	}
	return "550 Failed."
}
