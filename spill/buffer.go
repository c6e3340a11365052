package spill

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/flowrun/flowrun/pins"
)

const (
	memoryBytes = 4 << 20   // the most that a buffer keeps without a file
	writeBytes  = 256 << 10 // once it has one, how much it gathers for a write
)

// Buffer is content that grows at its end, and can be read at any offset. End it with Discard.
// Its temporary file is encrypted, so rows on their way to Encrypt never lie on the disk in the clear.
type Buffer struct {
	ctx     context.Context
	temp    Files
	file    *encryptedFile
	onDisk  int64
	tail    bytes.Buffer // what follows the bytes on disk
	encoded []byte       // one block of records, on its way in or out
}

// NewBuffer returns an empty buffer. Once ctx has ended, Write and ReadBlock fail.
func NewBuffer(ctx context.Context, temp Files) *Buffer { return &Buffer{ctx: ctx, temp: temp} }

// Size returns how many bytes have been written.
func (b *Buffer) Size() int64 { return b.onDisk + int64(b.tail.Len()) }

// Err returns an error once the buffer's context has ended, for those who read it with ReadAt.
func (b *Buffer) Err() error { return b.ctx.Err() }

// Write implements io.Writer.
func (b *Buffer) Write(p []byte) (_ int, err error) {
	if err := b.ctx.Err(); err != nil {
		return 0, err
	}
	if size := b.tail.Len() + len(p); size <= writeBytes || b.file == nil && size <= memoryBytes {
		return b.tail.Write(p)
	}
	if b.file == nil {
		if b.file, err = newEncryptedFile(b.temp); err != nil {
			return 0, err
		}
		defer func() { b.tail = *bytes.NewBuffer(bytes.Clone(b.tail.Bytes())) }() // frees the large start
	}
	gathered, err := b.tail.WriteTo(b.file)
	b.onDisk += gathered
	if err != nil {
		return 0, err
	}
	n, err := b.file.Write(p)
	b.onDisk += int64(n)
	return n, err
}

// ReadAt implements io.ReaderAt. Several goroutines may call it, while none writes.
func (b *Buffer) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < b.onDisk {
		n, err = b.file.ReadAt(p[:min(int64(len(p)), b.onDisk-offset)], offset)
		if err != nil || n == len(p) {
			return n, err
		}
	}
	more, err := bytes.NewReader(b.tail.Bytes()).ReadAt(p[n:], offset+int64(n)-b.onDisk)
	return n + more, err
}

// File returns what has been written. Closing it discards the buffer.
func (b *Buffer) File() *File {
	return &File{io.NewSectionReader(b, 0, b.Size()), func() error { b.Discard(); return nil }}
}

// Section returns what has been written from an offset on. It lasts as long as the buffer.
func (b *Buffer) Section(start int64) *File {
	return &File{io.NewSectionReader(b, start, b.Size()-start), func() error { return nil }}
}

// Discard removes the temporary file. In a flow, one that cannot be removed now is cleared by the next run.
func (b *Buffer) Discard() {
	if b.file != nil {
		b.file.remove()
	}
}

// Block says where a block of records lies in a buffer.
type Block struct {
	offset     int64
	size       int
	passedOver *pins.PassedOver // kept as a pointer, since its footer comes later
}

// WriteBlock appends a copy of a block.
func (b *Buffer) WriteBlock(records *pins.Records) (_ Block, err error) {
	if b.encoded, err = records.AppendBinary(b.encoded[:0]); err != nil {
		return Block{}, err
	}
	at := Block{b.Size(), len(b.encoded), records.Schema.PassedOver}
	_, err = b.Write(b.encoded)
	return at, err
}

// ReadBlock replaces records with a block that was written, and reuses their memory.
func (b *Buffer) ReadBlock(at Block, records *pins.Records) error {
	if err := b.ctx.Err(); err != nil {
		return err
	}
	b.encoded = slices.Grow(b.encoded[:0], at.size)[:at.size]
	if _, err := b.ReadAt(b.encoded, at.offset); err != nil {
		return err
	}
	if err := records.UnmarshalBinary(b.encoded); err != nil {
		return err
	}
	if records.Schema.PassedOver != at.passedOver {
		records.Schema = new(*records.Schema)
		records.Schema.PassedOver = at.passedOver
	}
	return nil
}
