package server

import (
	"errors"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/internal/scheduler"
	"github.com/flowrun/flowrun/internal/versions"
)

// fileName returns the name of the file that a flow or an instance has, had or would have.
func (s *Server) fileName(id string) string {
	if f, err := s.scheduler.Flow(id); err == nil {
		id = f.File
	}
	return filepath.Base(s.scheduler.Path(id))
}

// changeFile calls write, and keeps the flow's file as a version by the request's caller.
func (s *Server) changeFile(x *exchange, id string, write func() error) error {
	return s.versions.Change(s.fileName(id), authorOf(x), write)
}

func authorOf(x *exchange) versions.Author {
	return versions.Author{Who: x.caller.Name, Via: x.caller.Via}
}

// earlier returns the version of a flow's file that had a revision, or nothing.
func (s *Server) earlier(id, revision string) []*flows.Document {
	if revision == "" {
		return nil
	}
	for content := range s.versions.Contents(s.fileName(id)) {
		if s.scheduler.Revision(content) == revision && wellFormed(content) == nil {
			return []*flows.Document{s.parse(content)}
		}
	}
	return nil
}

// recallSecrets has the vault learn the markers that a flow got before the server's start. They come
// from a version of its own file or, if they were pasted, from another flow.
func (s *Server) recallSecrets(id string, flow *flows.Value) {
	if s.vault.Knows(flow) {
		return
	}
	name := s.fileName(id)
	for content := range s.versions.Contents(name) {
		if s.vault.Open(strings.TrimSuffix(name, ".json"), content); s.vault.Knows(flow) {
			return
		}
	}
	opened := map[string]bool{}
	for _, f := range s.scheduler.Flows() {
		if !opened[f.File] {
			opened[f.File] = true
			content, _ := f.Read()
			s.vault.Open(f.File, content)
		}
	}
}

func (s *Server) listVersions(x *exchange) error {
	all, err := s.versions.List(s.fileName(x.PathValue("id")))
	if err != nil {
		return err
	}
	return x.reply(all)
}

func (s *Server) versionOf(x *exchange) (versions.Version, []byte, error) {
	number, _ := strconv.Atoi(x.PathValue("version")) // no version has the number 0
	return s.versions.Read(s.fileName(x.PathValue("id")), number)
}

func (s *Server) readVersion(x *exchange) error {
	version, content, err := s.versionOf(x)
	if err != nil {
		return err
	}
	answer := map[string]any{"Version": version}
	if flow := s.openVersion(s.fileName(x.PathValue("id")), content); flow != nil {
		answer["Flow"] = flow
	}
	return x.reply(answer)
}

func (s *Server) diffVersions(x *exchange) error {
	to, _, err := s.versionOf(x)
	if err != nil {
		return err
	}
	from, err := strconv.Atoi(x.query("from"))
	if err != nil {
		return failf(http.StatusBadRequest, "from has to be the number of a version, or 0 for the empty file")
	}
	diff, err := s.versions.Diff(s.openVersion, s.fileName(x.PathValue("id")), from, to.Number)
	if err != nil {
		return unprocessable(err)
	}
	return x.reply(map[string]string{"Diff": diff})
}

func (s *Server) openVersion(name string, content []byte) *flows.Value {
	return s.vault.Open(strings.TrimSuffix(name, ".json"), content)
}

// restoreVersion also brings back a flow that was deleted, paused like any new one.
func (s *Server) restoreVersion(x *exchange) error {
	_, content, err := s.versionOf(x)
	if err != nil {
		return err
	}
	if wellFormed(content) != nil { // its error may quote a password
		return unprocessable(errors.New("that version is not a well-formed flow; choose another"))
	}
	id := filepath.Base(x.PathValue("id"))
	chosen, missing := s.scheduler.OfFile(id)
	var f *scheduler.Flow
	err = s.changeFile(x, id, func() (err error) {
		if missing != nil {
			f, err = s.scheduler.Create(id, content)
			return err
		}
		f = chosen[0]
		revision := x.query("revision")
		if revision == "" {
			_, revision = f.Read()
		}
		return f.Save(revision, func([]byte) ([]byte, error) { return content, nil })
	})
	if err != nil {
		return err
	}
	return s.readFlow(x, f)
}
