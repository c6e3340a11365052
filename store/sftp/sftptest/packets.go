package sftptest

import (
	"encoding/binary"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
)

const (
	packetVersion       = 2
	packetClose         = 4
	packetRead          = 5
	packetWrite         = 6
	packetReaddir       = 12
	packetStatus        = 101
	packetExtended      = 200
	packetExtendedReply = 201

	maxData   = 255 << 10
	maxPacket = 256 << 10
)

func requestName(packet []byte) string {
	if packet[4] == packetExtended {
		var request struct {
			Name string
			Rest []byte `ssh:"rest"`
		}
		if ssh.Unmarshal(packet[9:], &request) == nil {
			return request.Name
		}
	}
	names := [...]string{1: "init", 3: "open", "close", "read", "write", "lstat", "fstat", "setstat", "fsetstat",
		"opendir", "readdir", "remove", "mkdir", "rmdir", "realpath", "stat", "rename", "readlink", "symlink", 255: ""}
	return names[packet[4]]
}

// serveSFTP stands between the client and the library's server, for what that has no hooks for.
func (s *Server) serveSFTP(channel ssh.Channel) {
	near, far := net.Pipe()
	handlers := sftp.Handlers{FileGet: s.files, FilePut: s.files, FileCmd: s.files, FileList: s.files}
	server := sftp.NewRequestServer(far, handlers, sftp.WithRSMaxTxPacket(maxData))
	var sending sync.Mutex
	send := func(packet []byte) {
		sending.Lock()
		defer sending.Unlock()
		_, _ = channel.Write(packet) // a lost client shows when reading
	}
	s.running.Go(func() {
		defer channel.Close()
		defer server.Close()
		_ = server.Serve() // ends with the client
	})
	s.running.Go(func() {
		for packet := range packets(near) {
			if packet[4] == packetVersion {
				packet = s.version(packet)
			}
			send(packet)
		}
	})
	defer near.Close()
	requests := packets(channel)
	if s.config.ReverseListings {
		requests = reverseListings(requests)
	}
	if s.config.WritesAtClose {
		requests = delayWrites(requests)
	}
	offsets := map[string]uint64{}
	for packet := range requests {
		var at struct {
			Handle string
			Offset uint64
			Rest   []byte `ssh:"rest"`
		}
		if (packet[4] == packetRead || packet[4] == packetWrite) && ssh.Unmarshal(packet[9:], &at) == nil {
			if at.Offset < offsets[at.Handle] {
				s.seeks.Add(1)
			}
			offsets[at.Handle] = at.Offset
		}
		name := requestName(packet)
		s.config.OnRequest(name)
		if reply := s.answerExtension(name, packet); reply != nil {
			send(reply)
			continue
		}
		if length := packet[len(packet)-4:]; packet[4] == packetRead && s.config.MaxRead > 0 {
			binary.BigEndian.PutUint32(length, min(binary.BigEndian.Uint32(length), uint32(s.config.MaxRead)))
		}
		_, _ = near.Write(packet) // a server that has ended closes the channel
	}
}

// packets delivers whole packets, each with its length, until r ends.
func packets(r io.Reader) <-chan []byte {
	out := make(chan []byte)
	go func() {
		defer close(out)
		for {
			var length uint32
			if binary.Read(r, binary.BigEndian, &length) != nil || length < 5 || length > maxPacket {
				return
			}
			packet := make([]byte, 4+length)
			binary.BigEndian.PutUint32(packet, length)
			if _, err := io.ReadFull(r, packet[4:]); err != nil {
				return
			}
			out <- packet
		}
	}()
	return out
}

func reverseListings(in <-chan []byte) <-chan []byte {
	out := make(chan []byte)
	go func() {
		defer close(out)
		var held [][]byte
		for {
			select {
			case packet, ok := <-in:
				if !ok {
					return
				} else if packet[4] == packetReaddir {
					held = append(held, packet)
				} else {
					out <- packet
				}
			case <-time.After(5 * time.Millisecond):
				for _, packet := range slices.Backward(held) {
					out <- packet
				}
				held = nil
			}
		}
	}()
	return out
}

func delayWrites(in <-chan []byte) <-chan []byte {
	out := make(chan []byte)
	go func() {
		defer close(out)
		var delayed [][]byte
		for packet := range in {
			delayed = append(delayed, packet)
			if delayed[0][4] == packetWrite && packet[4] != packetClose {
				continue
			}
			for _, packet := range delayed {
				out <- packet
			}
			delayed = nil
		}
	}()
	return out
}

func frame(parts ...[]byte) []byte {
	body := slices.Concat(parts...)
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
}

func (s *Server) version(packet []byte) []byte {
	switch {
	case s.config.NoExtensions:
		return frame(packet[4:9])
	case s.config.OpenSSH:
		return frame(packet[4:], ssh.Marshal(struct{ A, B, C, D string }{"limits@openssh.com", "1", "fsync@openssh.com", "1"}))
	}
	return packet
}

func (s *Server) answerExtension(name string, request []byte) []byte {
	id := request[5:9]
	switch {
	case s.config.OpenSSH && name == "limits@openssh.com":
		return frame([]byte{packetExtendedReply}, id, ssh.Marshal(struct{ Packet, Read, Write, Handles uint64 }{maxPacket, maxData, maxData, 0}))
	case s.config.OpenSSH && name == "fsync@openssh.com":
		return frame([]byte{packetStatus}, id, make([]byte, 12))
	}
	return nil
}
