package bookmark

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/pins"
)

const digestSize = 16

// digest stands for a row, whatever file it came in and however that orders and spells its columns.
type digest [digestSize]byte

func (d digest) compare(other digest) int { return bytes.Compare(d[:], other[:]) }

type digester struct {
	schema  *pins.Schema
	columns []namedColumn // by name
	buffer  []byte
}

type namedColumn struct {
	name     string
	position int
}

func (d *digester) of(block *pins.Records, row int) digest {
	if block.Schema != d.schema {
		d.schema, d.columns = block.Schema, d.columns[:0]
		for i, column := range block.Schema.Columns {
			if column.Name != "_file" && column.Name != "_row" {
				d.columns = append(d.columns, namedColumn{strings.ToLower(column.Name), i})
			}
		}
		slices.SortStableFunc(d.columns, func(a, b namedColumn) int { return strings.Compare(a.name, b.name) })
	}
	d.buffer = d.buffer[:0]
	for _, column := range d.columns {
		if _, text := block.Value(row, column.position); len(text) > 0 {
			d.buffer = append(binary.AppendUvarint(d.buffer, uint64(len(column.name))), column.name...)
			d.buffer = append(binary.AppendUvarint(d.buffer, uint64(len(text))), text...)
		}
	}
	return digestOf(d.buffer)
}

func digestOf(text []byte) digest {
	sum := sha256.Sum256(text)
	return digest(sum[:digestSize])
}
