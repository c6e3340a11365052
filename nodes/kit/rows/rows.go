// Package rows is what the nodes on rows share: it picks rows out of a block, compares them, keeps those of
// a whole batch, and assembles new blocks.
package rows

import "github.com/flowrun/flowrun/pins"

// Picked is some of the rows of one block. It reuses its memory from block to block.
type Picked struct {
	from  *pins.Records
	cells []pins.Cell
	view  pins.Records
}

// Reset starts with none of a block's rows.
func (p *Picked) Reset(from *pins.Records) { p.from, p.cells = from, p.cells[:0] }

// Add picks a row.
func (p *Picked) Add(row int) { p.cells = append(p.cells, p.from.Row(row)...) }

// Records returns the picked rows. Pass them on even if there are none, so that writers give their output.
func (p *Picked) Records() *pins.Records {
	p.view = pins.View(p.from.Schema, p.from.Data(), p.cells)
	return &p.view
}
