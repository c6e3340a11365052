package deliver

import (
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/state"
)

// progressTable has the number of rows and streams that a receiver has accepted of a file which has not
// committed yet. When the file is taken again, after a crash or a failure, those are not sent again.
const progressTable state.Table = "delivered"

// outbox holds the deliveries of one unit, from all nodes, and sends them as the unit's last work.
type outbox struct {
	file   *pins.FileInfo
	stages []*stage
	forget func()
}

func sendWithUnit(s *stage, file *pins.FileInfo) {
	outboxes, unit := engine.PerRunMap[map[*batch.Batch]*outbox](s.call), s.call.Ledger().Unit()
	box := outboxes[unit]
	if box == nil {
		box = &outbox{file: file, forget: func() { delete(outboxes, unit) }}
		outboxes[unit] = box
		unit.Join(math.MaxInt, box)
	}
	box.stages = append(box.stages, s)
	s.call.Ledger().Undo(func() { box.stages = slices.DeleteFunc(box.stages, func(other *stage) bool { return other == s }) })
}

func (o *outbox) Abort() { o.forget() }

func (o *outbox) Finish() error {
	defer o.forget()
	if len(o.stages) == 0 {
		return nil
	}
	c := o.stages[0].call
	version, err := identify(c, o.file)
	if err != nil {
		return c.Blame(err)
	}
	counts := map[string]int{}
	for _, s := range o.stages {
		node := strings.ToLower(s.step.Node)
		counts[node]++
		if err := s.sendNow(fmt.Sprintf("%s/%s/%d", version, node, counts[node])); err != nil {
			return s.call.Blame(err)
		}
	}
	return nil
}

// identify returns a digest of a file's address and content. Its size and time would not tell a
// file that is taken again from one that has replaced it.
func identify(c *engine.Call, file *pins.FileInfo) (string, error) {
	var digest string
	if receipt := c.Receipt(); receipt != nil {
		digest = receipt.Digest
	}
	if digest == "" { // the source has not read the file whole
		hash := sha256.New()
		if err := file.Open.CopyTo(c, hash); err != nil {
			return "", err
		}
		digest = fmt.Sprintf("%x", hash.Sum(nil))
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q%q%s", file.Url, file.RelativePath, digest))), nil
}

// sendNow journals and carries out the step in a commit of its own, and leaves the tidying up to the file's.
func (s *stage) sendNow(progressKey string) error {
	ledger, step := s.call.Ledger(), s.step
	progress, err := ledger.Get(progressTable, progressKey)
	if err == nil && progress != nil {
		step.Accepted, err = strconv.Atoi(string(progress))
		s.call.Log().Info("the receiver has accepted data of this file before, which is not sent again", "file", step.Name, "rowsOrStreams", step.Accepted)
	}
	if err != nil {
		return err
	}
	step.Progress = progressKey
	err = ledger.CommitSeparately(func() error {
		s.journal()
		return nil
	})
	if err != nil {
		return err
	}
	step.ended = true
	if step.refusal != nil {
		return step.refusal
	}
	ledger.Set(state.Change{Table: progressTable, Key: progressKey})
	ledger.Add(batch.Publish, &cleanUp{File: step.File, Receiver: step.Receiver})
	return nil
}
