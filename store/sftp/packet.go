package sftp

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/bits"
	"strings"
	"sync"
	"time"

	"github.com/flowrun/flowrun/store"
)

// Packet types of SFTP version 3 (draft-ietf-secsh-filexfer-02).
const (
	fxpInit          = 1
	fxpVersion       = 2
	fxpOpen          = 3
	fxpClose         = 4
	fxpRead          = 5
	fxpWrite         = 6
	fxpLstat         = 7
	fxpFstat         = 8
	fxpOpendir       = 11
	fxpReaddir       = 12
	fxpRemove        = 13
	fxpMkdir         = 14
	fxpRealpath      = 16
	fxpStat          = 17
	fxpRename        = 18
	fxpStatus        = 101
	fxpHandle        = 102
	fxpData          = 103
	fxpName          = 104
	fxpAttrs         = 105
	fxpExtended      = 200
	fxpExtendedReply = 201
)

// Status codes. The last is from a later draft, and some version 3 servers send it too.
const (
	statusOK             = 0
	statusEOF            = 1
	statusNoSuchFile     = 2
	statusDenied         = 3
	statusNoConnection   = 6
	statusConnectionLost = 7
	statusUnsupported    = 8
	statusNoSuchPath     = 10
)

const (
	openRead     uint32 = 0x01
	openWrite    uint32 = 0x02
	openCreate   uint32 = 0x08
	openTruncate uint32 = 0x10
	noAttrs      uint32 = 0
)

const (
	attrSize     = 0x01
	attrOwner    = 0x02
	attrMode     = 0x04
	attrTimes    = 0x08
	attrExtended = 0x80000000
)

// maxPacket is the longest reply accepted: four times what OpenSSH sends.
const maxPacket = 1 << 20

var errMalformed = errors.New("the server sent a reply that is not valid SFTP; tell its owner")

// appendPacket encodes a packet whose fields are uint32, int64, string or []byte.
func appendPacket(b []byte, kind byte, id uint32, fields ...any) []byte {
	start := len(b)
	b = binary.BigEndian.AppendUint32(append(b, 0, 0, 0, 0, kind), id)
	for _, field := range fields {
		switch v := field.(type) {
		case uint32:
			b = binary.BigEndian.AppendUint32(b, v)
		case int64:
			b = binary.BigEndian.AppendUint64(b, uint64(v))
		case string:
			b = append(binary.BigEndian.AppendUint32(b, uint32(len(v))), v...)
		case []byte:
			b = append(binary.BigEndian.AppendUint32(b, uint32(len(v))), v...)
		default:
			panic("sftp: a field of no wire type")
		}
	}
	binary.BigEndian.PutUint32(b[start:], uint32(len(b)-start-4))
	return b
}

// packetSize is at least the length of the packet with these fields.
func packetSize(fields []any) int {
	size := 9 + 8*len(fields)
	for _, field := range fields {
		switch v := field.(type) {
		case string:
			size += len(v)
		case []byte:
			size += len(v)
		}
	}
	return size
}

// decoder reads fields. Past the end it gives zeros, and sets err.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) uint32() uint32 {
	if len(d.rest) < 4 {
		d.rest, d.err = nil, errMalformed
		return 0
	}
	v := binary.BigEndian.Uint32(d.rest)
	d.rest = d.rest[4:]
	return v
}

func (d *decoder) uint64() uint64 { return uint64(d.uint32())<<32 | uint64(d.uint32()) }

func (d *decoder) bytes() []byte {
	n := d.uint32()
	if uint64(n) > uint64(len(d.rest)) {
		d.rest, d.err = nil, errMalformed
		return nil
	}
	v := d.rest[:n]
	d.rest = d.rest[n:]
	return v
}

// attrs reads a file's attributes. Kind stands if they do not say what the file is.
func (d *decoder) attrs(kind store.Kind) store.Entry {
	e := store.Entry{Size: -1, Kind: kind}
	flags := d.uint32()
	if flags&attrSize != 0 {
		if size := d.uint64(); size <= math.MaxInt64 {
			e.Size = int64(size)
		}
	}
	if flags&attrOwner != 0 {
		d.uint64()
	}
	if flags&attrMode != 0 {
		switch d.uint32() & 0o170000 {
		case 0:
		case 0o100000:
			e.Kind = store.File
		case 0o040000:
			e.Kind = store.Folder
		case 0o120000:
			e.Kind = store.Link
		default:
			e.Kind = store.Other
		}
	}
	if flags&attrTimes != 0 {
		e.Accessed = int64(d.uint32())
		e.Modified = time.Unix(int64(d.uint32()), 0)
	}
	if flags&attrExtended != 0 {
		for n := d.uint32(); n > 0 && d.err == nil; n-- {
			d.bytes()
			d.bytes()
		}
	}
	return e
}

// names appends the entries of a NAME reply, less "." and "..".
func (d *decoder) names(entries []store.Entry) []store.Entry {
	for n := d.uint32(); n > 0 && d.err == nil; n-- {
		name, line, kind := d.bytes(), d.bytes(), store.File
		if len(line) > len(name)+10 && line[0] == 'd' { // as ls -l shows a folder
			kind = store.Folder
		}
		e := d.attrs(kind)
		if e.Name = string(name); d.err == nil && e.Name != "." && e.Name != ".." {
			entries = append(entries, e)
		}
	}
	return entries
}

// statusError is a server's refusal.
type statusError struct {
	code uint32
	text string
}

func (e *statusError) Error() string {
	return fmt.Sprintf("the server answered %q (SFTP status %d)", e.text, e.code)
}

func (e *statusError) Is(target error) bool {
	return target == fs.ErrNotExist && (e.code == statusNoSuchFile || e.code == statusNoSuchPath) ||
		target == fs.ErrPermission && e.code == statusDenied
}

func hasStatus(err error, code uint32) bool {
	status, ok := errors.AsType[*statusError](err)
	return ok && status.code == code
}

// unexplained reports whether err is a refusal for which the protocol has no code: that is how servers
// report a taken name, or too many open files.
func unexplained(err error) bool {
	return errors.As(err, new(*statusError)) && !store.IsTransient(err) &&
		!errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission)
}

// reply is a server's answer, or the reason why none will come.
type reply struct {
	kind byte
	body *[]byte // what follows the id, from buffers
	err  error
}

// decode hands the body to use if the reply is of the wanted kind, and frees it. A nil use reads nothing.
func (r reply) decode(want byte, use func(*decoder)) error {
	if r.err != nil {
		return r.err
	}
	defer putBuffer(r.body)
	d := decoder{rest: *r.body}
	if r.kind == fxpStatus {
		code := d.uint32()
		if d.err == nil && code != statusOK {
			text := d.bytes() // the oldest servers send none
			err := &statusError{code, strings.TrimSpace(string(text[:min(len(text), 500)]))}
			if code == statusNoConnection || code == statusConnectionLost {
				return store.Transient(err)
			}
			return err
		}
	}
	if r.kind != want {
		return errMalformed
	}
	if use != nil {
		use(&d)
	}
	return d.err
}

// buffers holds free buffers by size: a power of two, and room for a packet's header.
var buffers [22]sync.Pool

const headerRoom = 64

func bufferClass(size int) int { return bits.Len(uint(max(size-headerRoom, 64) - 1)) }

func getBuffer(size int) *[]byte {
	class := bufferClass(size)
	if class < len(buffers) {
		if b, ok := buffers[class].Get().(*[]byte); ok {
			*b = (*b)[:size]
			return b
		}
	}
	b := make([]byte, size, 1<<class+headerRoom)
	return &b
}

func putBuffer(b *[]byte) {
	if class := bufferClass(cap(*b)); class < len(buffers) {
		buffers[class].Put(b)
	}
}
