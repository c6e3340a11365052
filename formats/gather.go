package formats

// gatherBytes is how much text is sorted into blocks at a time.
const gatherBytes = 4 * blockBytes

// Gathered is [Lines] for a format whose kinds of row alternate and can be joined again by a column.
// It keeps the file's order only among the rows under one header, and so gives large blocks.
type Gathered struct {
	*Lines
	ready []*Block // in the order of their first lines
}

// Next implements Reader.
func (g *Gathered) Next(b *Block) error {
	if len(g.ready) == 0 {
		if err := g.gather(); err != nil {
			return err
		}
	}
	first := g.ready[0]
	*b, *first, g.ready = *first, *b, g.ready[1:]
	blocks.Put(first)
	return nil
}

func (g *Gathered) gather() error {
	byHeader := map[*Header]*Block{}
	for size := 0; size < gatherBytes; {
		more, err := g.advance()
		if err != nil {
			return err
		}
		if !more {
			last := newBlock()
			g.ready = append(g.ready, last)
			return g.end(last)
		}
		b := byHeader[g.header]
		if b == nil {
			b = newBlock()
			byHeader[g.header], g.ready = b, append(g.ready, b)
		}
		g.take(b)
		size += len(g.scanner.Bytes()) + len(g.header.Names)
	}
	return nil
}
