package parquet

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/flowrun/flowrun/pins"
)

// page is a data page. Plain values in pages of version 1, with Snappy, are what every reader takes.
type page struct {
	content      []byte // the header, and the compressed body
	uncompressed int    // the size that content would have without compression
	rows, nulls  int
	bounds
}

// pageEncoder keeps its buffers from one page to the next.
type pageEncoder struct {
	runs, body, compressed []byte
}

// encodePage makes a page of a column's definition levels, and of its values, which point into data.
func (e *pageEncoder) encodePage(plain plainEncoding, levels, data []byte, values []pins.Cell) (_ page, err error) {
	if e.runs, err = levelEncoding.EncodeLevels(e.runs, levels); err != nil {
		return page{}, err
	}
	p := page{rows: len(levels), nulls: len(levels) - len(values)}
	e.body = append(binary.LittleEndian.AppendUint32(e.body[:0], uint32(len(e.runs))), e.runs...)
	if len(values) > 0 {
		e.body, p.bounds = plain(e.body, data, values)
	}
	e.compressed = s2.EncodeSnappy(e.compressed[:cap(e.compressed)], e.body)
	header, err := thrift.Marshal(new(thrift.CompactProtocol), &format.PageHeader{
		Type:                 format.DataPage,
		UncompressedPageSize: int32(len(e.body)),
		CompressedPageSize:   int32(len(e.compressed)),
		CRC:                  int32(crc32.ChecksumIEEE(e.compressed)),
		DataPageHeader: thrift.New(format.DataPageHeader{
			NumValues:               int32(p.rows),
			Encoding:                format.Plain,
			DefinitionLevelEncoding: format.RLE,
			RepetitionLevelEncoding: format.RLE,
			Statistics:              format.Statistics{NullCount: int64(p.nulls)},
		}),
	})
	p.content, p.uncompressed = slices.Concat(header, e.compressed), len(header)+len(e.body)
	return p, err
}

var levelEncoding = rle.Encoding{BitWidth: 1}

// bounds are the least and the greatest of some values, by which readers skip row groups. Without values, both are null.
type bounds struct{ least, greatest parquet.Value }

// widen takes in the bounds of other values of the type.
func (b *bounds) widen(other bounds, t parquet.Type) {
	if other.least.IsNull() {
		return
	}
	if b.least.IsNull() || t.Compare(other.least, b.least) < 0 {
		b.least = other.least
	}
	if b.greatest.IsNull() || t.Compare(other.greatest, b.greatest) > 0 {
		b.greatest = other.greatest
	}
}
