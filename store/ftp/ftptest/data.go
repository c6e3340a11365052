package ftptest

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"strings"
	"time"
)

// acceptPatience is how long a transfer waits for a client that may have left.
const acceptPatience = 2 * time.Second

func (c *session) listen(verb string) string {
	c.closePassive()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return "425 " + err.Error()
	}
	c.passive, c.closePassive = listener, c.track(listener)
	if c.fault.Stray != "" {
		stray, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			return "425 " + err.Error()
		}
		_, _ = io.WriteString(stray, c.fault.Stray) // a test that expects it shows the fault
		stray.Close()
	}
	port := listener.Addr().(*net.TCPAddr).Port
	if verb == "PASV" {
		return fmt.Sprintf("227 Entering Passive Mode (%s,%d,%d).", cmp.Or(c.config.PassiveHost, "127,0,0,1"), port>>8, port&0xff)
	}
	if c.config.ClosedEPSV {
		c.closePassive()
	}
	return fmt.Sprintf("229 Entering Extended Passive Mode (|||%d|)", port)
}

// transfer copies over the data connection, which takes the place of whichever end is nil.
func (c *session) transfer(to io.Writer, from io.Reader, empty bool) string {
	if c.passive == nil {
		return "425 Use PASV first."
	}
	if c.tls != nil && !c.private {
		return "522 Data connections must be encrypted."
	}
	c.reply("150 Opening the data connection.")
	_ = c.passive.SetDeadline(time.Now().Add(acceptPatience)) // fails only where Accept will
	socket, err := c.passive.Accept()
	if c.closePassive(); err != nil {
		return "425 No data connection."
	}
	release := c.track(socket)
	data := socket
	if c.private && (!empty || !c.config.NoTLSWhenEmpty) {
		secured := tls.Server(socket, c.dataTLS)
		if data = secured; secured.Handshake() != nil || !secured.ConnectionState().DidResume {
			release()
			return "522 The TLS session must be reused."
		}
	}
	if to == nil {
		if to = data; c.config.NoHalfClose && halfClosed(socket) {
			from = strings.NewReader("")
		}
	} else {
		from = data
	}
	if c.fault.Midway {
		from = io.LimitReader(from, c.fault.Bytes)
	}
	n, err := io.Copy(to, from)
	if c.fault.Stall && n == c.fault.Bytes {
		_, _ = io.Copy(io.Discard, c.lines) // until the client gives up
	}
	c.hangUp(data, socket, release, to == io.Writer(data))
	if err != nil {
		return "426 The transfer failed."
	}
	return cmp.Or(c.fault.Reply, "226 Done.")
}

func halfClosed(socket net.Conn) bool {
	_ = socket.SetReadDeadline(time.Now().Add(20 * time.Millisecond)) // fails only where Read will
	_, err := socket.Read(make([]byte, 1))
	return errors.Is(err, io.EOF)
}

// hangUp ends a data connection. After a download it waits for the client's end in the background,
// since closing a socket with unread bytes would reset it.
func (c *session) hangUp(data, socket net.Conn, release func(), download bool) {
	if !download {
		release()
		return
	}
	if secured, ok := data.(*tls.Conn); ok {
		_ = secured.CloseWrite()
	}
	_ = socket.(*net.TCPConn).CloseWrite()
	c.running.Go(func() {
		_, _ = io.Copy(io.Discard, socket)
		release()
	})
}

func (c *session) retrieve(name string) string {
	file, err := c.root.Open(name)
	if err != nil {
		return c.refuse(err)
	}
	defer func() {
		if file.Close(); c.config.ReadOnce {
			_ = c.root.Remove(name) // another session may have been first
		}
	}()
	info, err := file.Stat()
	if err != nil {
		return c.refuse(err)
	}
	offset := c.restart
	c.restart = 0
	return c.transfer(nil, io.NewSectionReader(file, offset, info.Size()), info.Size() == 0)
}

func (c *session) store(name string) string {
	file, err := c.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return c.refuse(err)
	}
	defer file.Close()
	return c.transfer(file, nil, false)
}

func (c *session) list(verb, options string) string {
	if options != "" && c.config.NoListOptions {
		return c.refuse(fs.ErrNotExist)
	}
	var entries []fs.DirEntry
	dir, err := c.root.Open(c.resolve("."))
	if err == nil {
		entries, err = dir.ReadDir(-1)
		dir.Close()
	}
	if err != nil && !c.config.EntersAnything {
		return c.refuse(err)
	}
	if len(entries) == 0 && c.config.RefusesEmpty {
		return "550 No files found."
	}
	line := map[string]func(fs.FileInfo) string{"MLSD": facts, "NLST": fs.FileInfo.Name, "LIST": unixLine}[verb]
	if verb == "LIST" && c.config.ListLine != nil {
		line = c.config.ListLine
	}
	var text strings.Builder
	for _, entry := range entries {
		hidden := entry.Name()[0] == '.' && verb != "MLSD" && options != "-a"
		if info, err := entry.Info(); err == nil && !hidden {
			text.WriteString(line(info) + "\r\n")
		}
	}
	return c.transfer(nil, strings.NewReader(text.String()), text.Len() == 0)
}

func timestamp(info fs.FileInfo) string { return info.ModTime().UTC().Format("20060102150405") }

func facts(info fs.FileInfo) string {
	kind := "file"
	if info.IsDir() {
		kind = "dir"
	} else if info.Mode()&fs.ModeSymlink != 0 {
		kind = "OS.unix=symlink"
	}
	return fmt.Sprintf("type=%s;size=%d;modify=%s; %s", kind, info.Size(), timestamp(info), info.Name())
}

func unixLine(info fs.FileInfo) string {
	layout := "Jan _2 15:04"
	if time.Since(info.ModTime()).Abs() > 180*24*time.Hour {
		layout = "Jan _2  2006"
	}
	mode := strings.Replace(info.Mode().String(), "L", "l", 1)
	return fmt.Sprintf("%s 1 owner group %8d %s %s", mode, info.Size(), info.ModTime().UTC().Format(layout), info.Name())
}
