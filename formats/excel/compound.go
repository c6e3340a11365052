package excel

import (
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"unicode/utf16"
)

// Where the header and a directory entry of a compound file ([MS-CFB]) keep their fields.
const (
	headerSize, entrySize = 512, 128

	atSectorShift, atTableSectors, atDirectory, atMiniTable, atTableList, atFirstTableSectors = 30, 44, 48, 60, 68, 76
	atNameSize, atLeft, atRight, atChild, atStart, atSize                                     = 64, 68, 72, 76, 116, 120

	lastSector     = 0xFFFFFFF9 // higher numbers are marks, such as the end of a chain
	miniSectorSize = 64
	miniStreamSize = 4096 // smaller streams lie in mini sectors
)

var errChain = errors.New("a chain of sectors is broken")

// chain is a stream that lies in sectors of another one. It is safe for concurrent use.
type chain struct {
	in         io.ReaderAt
	sectorSize int64
	sectors    []uint32
	size       int64
}

// follow returns the chain that starts at a sector, given the table of each sector's successor.
func follow(in io.ReaderAt, sectorSize int64, table []byte, sector uint32) (*chain, error) {
	c := &chain{in: in, sectorSize: sectorSize}
	for ; sector <= lastSector; sector = uint32At(table, 4*int(sector)) {
		if int64(sector) >= int64(len(table)/4) || len(c.sectors) >= len(table)/4 {
			return nil, errChain
		}
		c.sectors, c.size = append(c.sectors, sector), c.size+sectorSize
	}
	return c, nil
}

func (c *chain) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		if offset >= c.size {
			return n, io.EOF
		}
		first := offset / c.sectorSize
		end, last := min(offset+int64(len(p)-n), c.size), first
		for (last+1)*c.sectorSize < end && c.sectors[last+1] == c.sectors[last]+1 { // neighbours take one read
			last++
		}
		piece := p[n:][:min(end, (last+1)*c.sectorSize)-offset]
		if got, _ := c.in.ReadAt(piece, int64(c.sectors[first])*c.sectorSize+offset%c.sectorSize); got < len(piece) {
			return n, io.ErrUnexpectedEOF
		}
		n, offset = n+len(piece), offset+int64(len(piece))
	}
	return n, nil
}

func (c *chain) bytes() ([]byte, error) {
	data := make([]byte, c.size)
	_, err := c.ReadAt(data, 0)
	return data, err
}

func uint32At(data []byte, at int) uint32 { return binary.LittleEndian.Uint32(data[at:]) }

// compound is the container of an .xls: a small file system.
type compound struct {
	header     []byte
	body       *io.SectionReader
	sectorSize int64
	table      []byte
}

// workbookStream finds the stream that holds a workbook's records.
func workbookStream(content *source) (*chain, error) {
	c := compound{header: make([]byte, headerSize)}
	if n, _ := content.ReadAt(c.header, 0); n < headerSize {
		return nil, io.ErrUnexpectedEOF
	}
	c.sectorSize = 1 << c.header[atSectorShift]
	if c.sectorSize != 512 && c.sectorSize != 4096 {
		return nil, errors.New("its sectors have an unknown size")
	}
	c.body = io.NewSectionReader(content, c.sectorSize, max(content.size-c.sectorSize, 0))
	if err := c.readTable(); err != nil {
		return nil, err
	}
	directory, err := c.read(uint32At(c.header, atDirectory))
	if err != nil || len(directory) == 0 {
		return nil, errors.Join(errors.New("its directory is unreadable"), err)
	}
	switch entries := topEntries(directory); {
	case entries["workbook"] != nil:
		return c.open(directory, entries["workbook"])
	case entries["encryptedpackage"] != nil:
		return nil, errEncrypted
	case entries["book"] != nil:
		return c.open(directory, entries["book"])
	}
	return nil, errOtherDocument
}

// readTable reads the table of successors, whose own sectors are listed in the header and beyond.
func (c *compound) readTable() error {
	count, sectors := int64(uint32At(c.header, atTableSectors)), (c.body.Size()+c.sectorSize-1)/c.sectorSize
	count = min(count, sectors*4/c.sectorSize+1) // more would describe sectors beyond the file's end
	table := &chain{in: c.body, sectorSize: c.sectorSize, size: count * c.sectorSize}
	list, next := c.header[atFirstTableSectors:], uint32At(c.header, atTableList)
	for range count {
		if len(list) == 0 {
			list = make([]byte, c.sectorSize)
			if n, _ := c.body.ReadAt(list, int64(next)*c.sectorSize); n < len(list) {
				return io.ErrUnexpectedEOF
			}
			list, next = list[:len(list)-4], uint32At(list, len(list)-4)
		}
		table.sectors, list = append(table.sectors, uint32At(list, 0)), list[4:]
	}
	var err error
	c.table, err = table.bytes()
	return err
}

func (c *compound) read(start uint32) ([]byte, error) {
	stream, err := follow(c.body, c.sectorSize, c.table, start)
	if err != nil {
		return nil, err
	}
	return stream.bytes()
}

// topEntries returns the entries of the root folder, by their names in lower case. Deeper ones
// belong to embedded documents.
func topEntries(directory []byte) map[string][]byte {
	entries, seen := map[string][]byte{}, map[uint32]bool{}
	for pending := []uint32{uint32At(directory, atChild)}; len(pending) > 0; pending = pending[1:] {
		id := pending[0]
		if seen[id] || int64(id) >= int64(len(directory)/entrySize) {
			continue
		}
		entry := directory[id*entrySize:][:entrySize]
		var name []uint16
		for at := 0; at < atNameSize && entry[at]|entry[at+1] != 0; at += 2 {
			name = append(name, binary.LittleEndian.Uint16(entry[at:]))
		}
		seen[id], entries[strings.ToLower(string(utf16.Decode(name)))] = true, entry
		pending = append(pending, uint32At(entry, atLeft), uint32At(entry, atRight))
	}
	return entries
}

func (c *compound) open(root, entry []byte) (*chain, error) {
	var in io.ReaderAt = c.body
	size, sectorSize, table := int64(uint32At(entry, atSize)), c.sectorSize, c.table
	var err error
	if size < miniStreamSize {
		if in, err = follow(c.body, c.sectorSize, c.table, uint32At(root, atStart)); err != nil {
			return nil, err
		}
		if table, err = c.read(uint32At(c.header, atMiniTable)); err != nil {
			return nil, err
		}
		sectorSize = miniSectorSize
	}
	stream, err := follow(in, sectorSize, table, uint32At(entry, atStart))
	if err != nil || stream.size < size {
		return nil, errChain
	}
	stream.size = size
	return stream, nil
}
