package scheduler

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/internal/alerts"
	"github.com/flowrun/flowrun/internal/document"
)

// noticePatience is how long Close waits for the last notices. The next start sends what is left.
const noticePatience = 5 * time.Second

// Alerts returns the alerts of the data folder.
func (s *Scheduler) Alerts() *alerts.Book { return s.monitor.Book }

func (s *Scheduler) watched() (all []alerts.Watched) {
	for _, f := range s.Loaded() {
		all = append(all, f.watched())
	}
	return all
}

func (f *Flow) watched() alerts.Watched {
	f.mu.Lock()
	defer f.mu.Unlock()
	w := alerts.Watched{ID: f.ID, Name: f.name, Paused: f.paused, Running: f.run != nil, Starting: f.changing || f.next != nil}
	if v := f.current; v != nil {
		w.Flow, w.History = v.flow, v.Store
	}
	if i := slices.IndexFunc(f.problems, func(p document.Problem) bool { return !p.Warning }); i >= 0 {
		p := f.problems[i]
		w.Problem = flows.Problem{File: fileOf(f.File), Pos: flows.Pos{Line: p.Line, Column: p.Column}, Node: p.Node, Setting: p.Setting, Message: p.Message}.String()
	}
	shown := f.deadline
	w.Show = func(now alerts.Standing) {
		if now != shown {
			f.change(func() { f.deadline = now })
		}
	}
	return w
}

// followSharedFile has every flow loaded again when the folder's shared file has changed. The caller holds folderLock.
func (s *Scheduler) followSharedFile() {
	content, _ := os.ReadFile(filepath.Join(s.dir, flows.SharedFile)) // loading reports why it cannot be read
	if revision := s.Revision(content); revision != s.sharedRevision {
		s.sharedRevision = revision
		for _, file := range s.files {
			file.seen, file.revision = nil, ""
		}
	}
}

// sharedDigest stands for the connections that a flow has from its folder, if any.
func sharedDigest(flow *runner.Flow) string {
	shared := flows.Value{Kind: flows.Object}
	for _, group := range flow.File().Connections.Members {
		if group.Pos.File != "" {
			shared.Members = append(shared.Members, group)
		}
	}
	if len(shared.Members) == 0 {
		return ""
	}
	content, _ := shared.MarshalJSON() // it has been parsed
	return fmt.Sprintf("%x", sha256.Sum256(content))
}
