package output

import (
	"path"
	"strings"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/nodes/kit/placement"
	"github.com/flowrun/flowrun/state"
)

// sequenceTable has the last number of each writer, under the writer's StateID.
const sequenceTable state.Table = "sequences"

// numbering is what a file needs to get its name once it has its number.
type numbering struct {
	template expr.Template
	names    expr.Names
}

// takeNumber fills in %SEQUENCE%. It is called when the file is whole, so that a discarded one takes no number.
func (f *File) takeNumber() (err error) {
	if f.target.numbered == nil {
		return nil
	}
	f.names.Sequence, err = f.call.Ledger().Next(sequenceTable, strings.ToLower(f.call.StateID()))
	if err != nil {
		return err
	}
	f.target.Path, err = f.target.clean(f.template.Expand(f.names))
	return err
}

func (d *Destination) checkSequence(c *engine.Checker) {
	if !d.Path.IsNumbered() {
		if d.DoneFile.IsNumbered() && c.Known("Path") {
			c.Errorf("DoneFile", "the files have no number; put %%SEQUENCE%% in Path too")
		}
		return
	}
	if path.Dir(d.Path.Expand(expr.Names{Sequence: 1})) != path.Dir(d.Path.Expand(expr.Names{Sequence: 2})) {
		c.Errorf("Path", "%%SEQUENCE%% numbers files, not folders; move it into the file's name")
	}
	if d.IfExists == placement.Skip || d.IfExists == placement.ReplaceIfNewer {
		c.Errorf("IfExists", "a file that is left out would be a gap in %%SEQUENCE%%; choose KeepBoth, Fail or Replace")
	}
	c.RefuseInPartitions("", true, "%SEQUENCE% needs one order of all files, and partitions commit side by side")
}

// Remembers implements engine.Rememberer, so that the numbers go on when the node is renamed or its Path is edited.
func (d *Destination) Remembers(engine.Reach) engine.Memory {
	if !d.Path.IsNumbered() && !d.computed {
		return engine.Memory{}
	}
	return engine.Memory{Kind: "sequence numbers", Series: "Path", Afresh: "give this writer another Path", Exists: sequenceTable.HasKeys}
}
