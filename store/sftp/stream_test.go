package sftp

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"math"
	"net"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/internal/socket"
)

const firstOwnID = math.MaxUint32 - 1

func packet(kind byte, id uint32, fields any) []byte {
	body := append(binary.BigEndian.AppendUint32([]byte{kind}, id), ssh.Marshal(fields)...)
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
}

// replay gives wire to a stream that waits for a listing, and returns what the library and the listing get.
func replay(t *testing.T, wire []byte) (passedOn []byte, entries []store.Entry) {
	near, _ := net.Pipe()
	conn := socket.Multiplex(socket.New(context.WithoutCancel(t.Context()), near, time.Hour))
	defer conn.Close()
	s := newStream(struct {
		io.ReadCloser
		io.Writer
	}{io.NopCloser(bytes.NewReader(wire)), io.Discard}, conn)
	reply := make(chan []byte, 1)
	s.ownReplies.Store(uint32(firstOwnID), reply)
	passedOn, _ = io.ReadAll(s)
	if len(reply) > 0 {
		if names, err := decode(<-reply, fxpName); err == nil {
			entries, _ = names.appendNames(nil)
		}
	}
	return passedOn, entries
}

func TestAReplyOfNoBytesIsTheEnd(t *testing.T) {
	got, _ := replay(t, packet(fxpData, 1, struct{ Data string }{}))
	if want := packet(fxpStatus, 1, struct{ Code uint32 }{statusEOF}); !bytes.Equal(got, want) {
		t.Errorf("the library gets %x, want %x", got, want)
	}
}

func TestAListingWithoutAttributes(t *testing.T) {
	type bare struct {
		Count      uint32
		Name, Line string
		Flags      uint32
	}
	_, entries := replay(t, packet(fxpName, firstOwnID, bare{1, "in", "drwxr-xr-x 2 a b 0 Jan 1 2020 in", 0}))
	if want := (store.Entry{Name: "in", Size: -1, Kind: store.Folder}); len(entries) != 1 || entries[0] != want {
		t.Errorf("listed %+v", entries)
	}
}

func FuzzReply(f *testing.F) {
	type names struct {
		Count                    uint32
		Name, Line               string
		Flags                    uint32
		Size                     uint64
		Mode, Accessed, Modified uint32
	}
	f.Add(packet(fxpStatus, firstOwnID, struct {
		Code           uint32
		Text, Language string
	}{statusDenied, "no", "en"}))
	f.Add(packet(fxpData, 1, struct{ Data string }{"bytes"}))
	f.Add(packet(fxpName, firstOwnID, names{Count: 1, Name: "a", Flags: attrExtended, Size: math.MaxUint64}))
	f.Add(packet(fxpName, firstOwnID, names{1, "a", "-rw a", attrSize | attrMode | attrTimes, math.MaxUint64 - 1, 0o100644, 1, 2}))
	f.Add(packet(fxpName, firstOwnID, struct{ Count uint32 }{math.MaxUint32}))
	f.Add([]byte("Welcome to the server\n"))
	f.Fuzz(func(t *testing.T, wire []byte) {
		data, entries := replay(t, wire)
		if len(data) > len(wire) || len(entries) > len(wire)/8 {
			t.Errorf("%d bytes and %d entries out of %d bytes", len(data), len(entries), len(wire))
		}
		for _, e := range entries {
			if e.Size < -1 || e.Name == "." || e.Name == ".." {
				t.Errorf("decoded %+v", e)
			}
		}
	})
}
