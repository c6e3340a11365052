package source

import (
	"slices"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/memory"
	"github.com/flowrun/flowrun/nodes/kit/selection"
	"github.com/flowrun/flowrun/store"
)

// PartitionCount implements engine.Partitioned.
func (s *Source) PartitionCount() int { return s.Partitions }

// checkPartitions refuses the settings that compare one file with another.
func (s *Source) checkPartitions(c *engine.Checker) {
	if s.Partitions < 2 {
		return
	}
	for setting, spans := range map[string]bool{
		"MaxFiles": s.MaxFiles > 0, "MinFiles": s.MinFiles > 0, "OrderBy": s.OrderBy != selection.ByName, "Descending": s.Descending,
		"DeduplicateBy": s.Needs(memory.ByName) || s.Needs(memory.ByContent),
	} {
		c.RefuseInPartitions(setting, spans, "this needs all of a run's files, and a partition has only some")
	}
}

// share keeps the files of the run's partition.
func (s *Scan) share(files []store.Entry) []store.Entry {
	if own := s.Call.Partition(); own.Of > 0 {
		return slices.DeleteFunc(files, func(e store.Entry) bool { return !own.Has(s.At.FullPath(e.Name)) })
	}
	return files
}
