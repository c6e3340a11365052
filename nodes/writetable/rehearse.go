package writetable

import (
	"fmt"

	"github.com/flowrun/flowrun/engine"
	rowkit "github.com/flowrun/flowrun/nodes/kit/rows"
	"github.com/flowrun/flowrun/pins"
)

// Rehearse implements engine.Rehearser. It also warns of a key that does not tell the rows apart.
func (n *node) Rehearse(c *engine.Call, block *pins.Records) error {
	staged, _, err := n.stageAlone(c, block)
	if err != nil || n.Mode != Upsert {
		return err
	}
	keys := map[string]bool{}
	for row := range block.Len() {
		keys[string(rowkit.AppendKey(nil, block, row, staged.keys))] = true
	}
	if len(keys) < block.Len() {
		c.Log().Warn(fmt.Sprintf("only %d of %d rows would be kept, since the others share their key with a later one; check KeyColumns", len(keys), block.Len()))
	}
	return nil
}
