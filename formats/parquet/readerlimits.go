package parquet

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// The library allocates what a file announces, so the announcements are checked first.
const (
	maxFooterBytes = 64 << 20
	maxPageBytes   = 512 << 20 // of the largest pages of all columns together
	maxReadColumns = 10_000
	maxNesting     = 100

	errLongRow    = refusal("the row has more than 16 MiB of text, which is the limit; ask for smaller values")
	errLargePages = refusal("its pages need more than 512 MiB at once, which is the limit; ask for it with smaller pages or row groups")
)

func checkFooter(content *io.SectionReader) error {
	var head [4]byte
	var tail [8]byte
	_, headErr := content.ReadAt(head[:], 0)
	_, tailErr := content.ReadAt(tail[:], max(content.Size()-int64(len(tail)), 0))
	switch err := errors.Join(headErr, tailErr); {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case string(head[:]) == "PARE":
		return refusal("it is encrypted; ask for a copy that is not, sent with PGP if it is confidential")
	case string(head[:]) != "PAR1":
		return refusal("it is no Parquet file; read it with AutoDecoder, and put Unzip or Decrypt first if it is packed or encrypted")
	case string(tail[4:]) != "PAR1", int64(binary.LittleEndian.Uint32(tail[:])) > content.Size():
		return errors.New("its footer is missing")
	case binary.LittleEndian.Uint32(tail[:]) > maxFooterBytes:
		return refusal("its footer is larger than 64 MiB, which is the limit; ask for it in parts")
	}
	return nil
}

// checkPages walks the page headers of a row group, and adds up the memory that reading it takes.
func checkPages(content *io.SectionReader, group *format.RowGroup) error {
	const valueBytes = 8 // once decoded, with its levels
	var total int64
	buffered := bufio.NewReaderSize(nil, 512)
	for _, chunk := range group.Columns {
		at := chunk.MetaData.DataPageOffset
		if chunk.MetaData.DictionaryPageOffset != 0 {
			at = chunk.MetaData.DictionaryPageOffset
		}
		var dictionary, largest int64
		for end := at + chunk.MetaData.TotalCompressedSize; at < end; {
			section := io.NewSectionReader(content, at, end-at)
			buffered.Reset(section)
			var page format.PageHeader
			if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(buffered)).Decode(&page); err != nil {
				return err
			}
			read, _ := section.Seek(0, io.SeekCurrent)
			at += read - int64(buffered.Buffered()) + int64(page.CompressedPageSize)
			if page.CompressedPageSize < 0 || at > min(end, content.Size()) {
				return errors.New("a page lies outside its column")
			}
			values := max(page.DataPageHeader.V.NumValues, page.DataPageHeaderV2.V.NumValues, page.DictionaryPageHeader.V.NumValues)
			size := max(int64(page.UncompressedPageSize), int64(page.CompressedPageSize), valueBytes*int64(values))
			if page.Type == format.DictionaryPage {
				dictionary += size
			} else {
				largest = max(largest, size)
			}
		}
		total += dictionary + largest
	}
	if total > maxPageBytes {
		return errLargePages
	}
	return nil
}
