package server

import (
	"errors"
	"path/filepath"
	"strconv"
	"strings"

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
	return s.versions.Change(s.fileName(id), versions.Author{Who: x.caller.Name, Via: x.caller.Via}, write)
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
	if flow := s.vault.Open(strings.TrimSuffix(s.fileName(x.PathValue("id")), ".json"), content); flow != nil {
		answer["Flow"] = flow
	}
	return x.reply(answer)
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
