package sftp

import (
	"bytes"
	"testing"

	"github.com/flowrun/flowrun/store"
)

func FuzzReply(f *testing.F) {
	f.Add(appendPacket(nil, fxpStatus, 1, uint32(statusDenied), "no", "en"))
	f.Add(appendPacket(nil, fxpData, 1, "bytes"))
	f.Add(appendPacket(nil, fxpAttrs, 1, uint32(attrExtended), ^uint32(0), "a", "b"))
	f.Add(appendPacket(nil, fxpName, 1, uint32(1), "a", "-rw a", uint32(attrSize|attrMode|attrTimes), int64(-2), uint32(0o100644), uint32(1), uint32(2)))
	f.Add(appendPacket(nil, fxpName, 1, ^uint32(0)))
	f.Add([]byte("Welcome to the server\n"))
	f.Fuzz(func(t *testing.T, wire []byte) {
		_, packet, err := readPacket(bytes.NewReader(wire), new([9]byte))
		if err != nil {
			return
		}
		var entries []store.Entry
		var data []byte
		_ = packet.decode(packet.kind, func(d *decoder) {
			switch packet.kind {
			case fxpName:
				entries = d.names(nil)
			case fxpAttrs:
				entries = append(entries, d.attrs(store.File))
			default:
				data = d.bytes()
			}
		})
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
