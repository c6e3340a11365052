package engine

import (
	"slices"

	"github.com/flowrun/flowrun/pins"
)

// oldRows keeps the rows at the start of a file that has grown from being passed on again.
type oldRows struct {
	// counting is set during the first pass, in which rows are counted and go no further.
	counting bool
	left     map[rowStream]int
}

// rowStream is the rows of one schema at one outlet of a decoder.
type rowStream struct {
	outlet *outlet
	schema string
}

// EmitNewRows emits a file that has grown. Decoders first read start, the part that was taken before,
// only to count its rows; they then leave out as many of the whole file. Streams get all of it.
func EmitNewRows(out Output[*pins.FileInfo], start, whole *pins.FileInfo) error {
	r, old := out.outlet.node.call.run, &oldRows{counting: true, left: map[rowStream]int{}}
	r.origin.old = old
	defer func() { r.origin.old = nil }()
	if err := out.Emit(start); err != nil {
		return err
	}
	old.counting = false
	return out.Emit(whole)
}

// filter returns what is to be passed on of a value, and to which nodes.
func (old *oldRows) filter(o *outlet, value pins.Value) (pins.Value, []*node) {
	block, isRows := value.(*pins.Records)
	switch {
	case old.counting && isRows:
		old.left[rowStream{o, block.Schema.Name}] += block.Len()
		return nil, nil
	case old.counting:
		return value, slices.DeleteFunc(slices.Clone(o.targets), func(n *node) bool { return o.AfterBatch || !n.leadsToDecoder() })
	case isRows && !o.node.takesRecords:
		stream := rowStream{o, block.Schema.Name}
		skip := min(old.left[stream], block.Len())
		old.left[stream] -= skip
		return block.From(skip), o.targets
	}
	return value, o.targets
}

func (n *node) leadsToDecoder() bool {
	return !n.kind.consumer && n.kind.inlet.Kind == pins.Input && slices.ContainsFunc(n.outlets, func(o *outlet) bool {
		return o.givesRows() || !o.AfterBatch && slices.ContainsFunc(o.targets, (*node).leadsToDecoder)
	})
}
