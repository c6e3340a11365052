package writetable

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/pins"
)

// sink is the loads of one batch.
type sink struct {
	node   *node
	call   *engine.Call
	stages []*stage // in the order in which they began
	buffer []byte
}

func (s *sink) Add(block *pins.Records) error {
	if s.node.Mode == Replace {
		if err := refuseFailedExport(s.call, block); err != nil {
			return err
		}
	}
	staged, err := s.stage()
	if err != nil {
		return err
	}
	staged.noteReplayed(s.call)
	source := sourceName(s.call)
	s.buffer, err = staged.encode(s.buffer[:0], block, source, s.node.fingerprint(s.call, staged.Table, source))
	if err != nil || len(s.buffer) == 0 {
		return err
	}
	return s.write(staged.load)
}

// sourceName returns the path of the current file and, in an archive, the name of its entry.
func sourceName(c *engine.Call) string {
	names, file := c.Names(), c.File()
	switch {
	case file == nil:
		return c.Redact(names.File)
	case names.File != names.Source:
		return c.Redact(file.RelativePath + "/" + names.File)
	}
	return c.Redact(file.RelativePath)
}

// stage returns the stage for the current block.
func (s *sink) stage() (*stage, error) {
	n := s.node
	name, keys := tableName(n.Database.Dialect, n.Table.Expand(s.call.Names())), columnNames(n.Database.Dialect, n.KeyColumns)
	for _, staged := range slices.Backward(s.stages) {
		if strings.EqualFold(staged.Table, name) && staged.Mode == n.Mode && staged.Update == n.SchemaUpdate && slices.Equal(staged.Keys, keys) {
			return staged, nil
		}
	}
	staged, err := n.newStage(s.call)
	if err == nil {
		s.stages = append(s.stages, staged)
	}
	return staged, err
}

// write appends the buffer to a load's file, which does not stay open: a batch may have thousands.
func (s *sink) write(l *load) (err error) {
	var file *os.File
	if ledger := s.call.Ledger(); l.File == "" {
		var path string
		file, path, err = ledger.Scratch()
		l.File = batch.Path(path)
	} else {
		file, err = os.OpenFile(paths.OnDisk(ledger.Data, string(l.File)), os.O_WRONLY|os.O_APPEND, 0)
	}
	if err != nil {
		return err
	}
	_, err = file.Write(s.buffer)
	return errors.Join(err, file.Close())
}

func (s *sink) Finish() error {
	ledger, database := s.call.Ledger(), s.call.Service().(*session)
	if s.node.Mode == Replace && ledger.InUnit() { // BatchScope makes a load of each file, and none may commit alone
		ledger.CommitWith(ledger.Outermost())
	}
	for _, staged := range s.stages {
		l := staged.finish()
		if done, err := skipOrphans(s.call, database, l); err != nil {
			return err
		} else if !done {
			s.replaceOnce(l)
		}
		staged.supersedeOnce(s.call)
		ledger.Undo(func() {
			database.forget(l)
			l.discard(ledger.Data)
		})
		_, bytes := l.size()
		if database.shouldPublishFirst(bytes) {
			if err := ledger.Flush(); err != nil {
				return err
			}
		}
		if bytes > largeLoad {
			syncInBackground(ledger, l)
		}
		if err := database.try(s.call, l); err != nil {
			return err
		}
		if l.File != "" {
			ledger.Sync(ledger.Data, string(l.File), bytes)
		}
		if file := s.node.Database.File; file != "" { // SQLite syncs its files, but their folders may be new
			ledger.Sync(ledger.Data, paths.Dir(file), 0)
		}
		ledger.Add(batch.Publish, l)
	}
	return nil
}

// syncInBackground lets the disk work while the database does.
func syncInBackground(ledger *batch.Ledger, l *load) {
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		var file *os.File
		if file, err = os.OpenFile(paths.OnDisk(ledger.Data, string(l.File)), os.O_WRONLY, 0); err == nil {
			err = errors.Join(file.Sync(), file.Close())
		}
	}()
	ledger.Await(func() error { <-done; return err })
	ledger.Undo(func() { <-done })
}

// replaced is the tables that a run has replaced with rows, by database and name.
type replaced map[[2]string]bool

// replaceOnce keeps a Replace from wiping out the rows of an earlier one of the run.
func (s *sink) replaceOnce(l *load) {
	tables, key := engine.PerRunMap[replaced](s.call), [2]string{l.Ref, strings.ToLower(l.Table)}
	switch {
	case l.Mode != Replace:
	case tables[key]:
		l.Mode = Append
		if l.Update == Recreate {
			l.Update = AddColumns
		}
	case l.File != "":
		tables[key] = true
		s.call.Ledger().Undo(func() { delete(tables, key) })
	}
}

func (s *sink) Abort() {
	for _, staged := range s.stages {
		staged.discard(s.call.Ledger().Data)
	}
}
