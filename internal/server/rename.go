package server

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/internal/document"
	"github.com/flowrun/flowrun/internal/scheduler"
)

// renameFlow gives a flow's file another name. Its state, its versions and the flows that run it follow.
func (s *Server) renameFlow(x *exchange, f *scheduler.Flow) error {
	var request struct {
		ID string `json:"Id"`
	}
	if err := x.decode(maxSmallBody, &request); err != nil {
		return err
	}
	id, err := newID(request.ID)
	if err != nil {
		return err
	}
	x.entry.Detail = "to=" + id
	if _, err := s.scheduler.OfFile(id); err == nil || strings.EqualFold(id, f.File) {
		return failf(http.StatusConflict, "there is a flow %q already; choose another name", id)
	}
	if err := s.amend(x, f, func(flow *flows.Value) { ensureName(flow, f.File) }); err != nil {
		return err
	}
	from, to, callers := s.fileName(f.File), s.fileName(id), s.callersOf(f)
	err = s.versions.Rename(from, to, authorOf(x), func() (err error) {
		f, err = f.Rename(id)
		return err
	})
	if err != nil {
		return err
	}
	for _, caller := range callers {
		if failed := s.amend(x, caller, func(flow *flows.Value) { document.Redirect(flow, from, to) }); failed != nil {
			err = errors.Join(err, fmt.Errorf("the flow is renamed, but %s still runs %s: %w", caller.File, from, failed))
		}
	}
	if err != nil {
		return err
	}
	return s.readFlow(x, f)
}

// ensureName writes down the Name that a flow without one has from its file.
func ensureName(flow *flows.Value, id string) {
	if strings.TrimSpace(flow.Member("Name").Text) == "" {
		flow.Delete("Name")
		flow.Members = append(flow.Members, flows.Member{Key: "Name", Value: &flows.Value{Kind: flows.String, Text: strings.TrimSuffix(id, ".jsonc")}})
	}
}

// amend changes a flow's file as it is now.
func (s *Server) amend(x *exchange, f *scheduler.Flow, change func(flow *flows.Value)) error {
	_, revision := f.Read()
	return s.changeFile(x, f.File, func() error {
		return f.Save(revision, func(content []byte) ([]byte, error) {
			if err := wellFormed(content); err != nil { // rewriting would drop what it does not know
				return nil, err
			}
			edited := s.parse(content).Root
			change(edited)
			return s.parse(content).Rewrite(edited, nil), nil
		})
	})
}

// callersOf returns a flow of each other file that runs f's.
func (s *Server) callersOf(f *scheduler.Flow) (callers []*scheduler.Flow) {
	seen := map[string]bool{f.File: true}
	for _, other := range s.scheduler.Flows() {
		if seen[other.File] {
			continue
		}
		seen[other.File] = true
		content, _ := other.Read()
		if doc := s.parse(content); doc != nil && len(document.CallsOf(doc.Root, s.fileName(f.File))) > 0 {
			callers = append(callers, other)
		}
	}
	return callers
}

func (s *Server) listCallers(x *exchange, f *scheduler.Flow) error {
	var files []string
	for _, caller := range s.callersOf(f) {
		files = append(files, caller.File)
	}
	return x.reply(files)
}
