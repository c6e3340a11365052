package server

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/internal/document"
	"github.com/flowrun/flowrun/internal/scheduler"
	"github.com/flowrun/flowrun/state"
)

func (s *Server) statuses() (all []scheduler.Status) {
	for _, f := range s.scheduler.Loaded() {
		all = append(all, f.Status())
	}
	return all
}

func (s *Server) listFlows(x *exchange) error { return x.reply(s.statuses()) }

func (s *Server) readFlow(x *exchange, f *scheduler.Flow) error {
	if err := f.Missing(); err != nil {
		return err
	}
	content, revision := f.Read()
	f = s.successorOf(f)
	file := map[string]any{"Id": f.ID, "Revision": revision, "Status": f.Status()}
	if flow := s.vault.Open(f.File, content); flow != nil {
		file["Flow"] = flow
	}
	return x.reply(file)
}

// received is a flow from a request, with its secrets put back.
type received struct {
	flow    *flows.Value
	renamed map[string]string
	refused []document.Problem
}

// receive takes a flow that was read from the file with this id, if from any.
func (s *Server) receive(id string, text jsontext.Value) (received, error) {
	if len(text) == 0 {
		return received{}, failf(http.StatusBadRequest, "the request has no Flow")
	}
	doc, problems := flows.ParseDocument("", text)
	if doc == nil {
		return received{}, unprocessable(errors.New(problems[0].Message))
	}
	document.Respell(doc.Root, s.config.Options.Registry)
	s.recallSecrets(id, doc.Root)
	return received{doc.Root, document.TakeRenames(doc.Root), s.vault.Reveal(doc.Root)}, nil
}

// receiveToSave refuses a flow that would lose a secret, or that could not be opened again.
func (s *Server) receiveToSave(id string, text jsontext.Value) (received, error) {
	r, err := s.receive(id, text)
	if err != nil {
		return r, err
	}
	if len(r.refused) > 0 {
		p := r.refused[0]
		return r, unprocessable(errors.New(flows.Problem{Instance: p.Instance, Node: p.Node, Setting: strings.TrimPrefix(p.Connection+"."+p.Setting, "."), Message: p.Message}.String()))
	}
	content, _ := r.flow.MarshalJSON()
	return r, wellFormed(content)
}

// parse returns a flow's file with the declared spelling, or nil if it is no JSON.
func (s *Server) parse(content []byte) *flows.Document {
	doc, _ := flows.ParseDocument("", content)
	if doc != nil {
		document.Respell(doc.Root, s.config.Options.Registry)
	}
	return doc
}

func wellFormed(content []byte) error {
	if _, problems := flows.Parse("", content); len(problems) > 0 {
		return unprocessable(errors.New(flows.Problem{Node: problems[0].Node, Message: problems[0].Message}.String()))
	}
	return nil
}

func isID(id string) bool {
	first, _ := utf8.DecodeRuneInString(id)
	plain := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	return plain(first) && len(id) <= 100 && !strings.ContainsFunc(id, func(r rune) bool { return !plain(r) && !strings.ContainsRune("-_. ", r) })
}

// newID returns the id of a file that is to have this name.
func newID(name string) (string, error) {
	id := strings.TrimSuffix(strings.TrimSpace(name), ".json")
	if !isID(id) {
		return id, unprocessable(fmt.Errorf("%q cannot name a flow's file; start with a letter or a digit, and use at most 100 of those, spaces, dots, - and _", id))
	}
	return id, nil
}

func (s *Server) createFlow(x *exchange) error {
	var request struct {
		ID   string `json:"Id"`
		Flow jsontext.Value
		From struct {
			ID       string `json:"Id"`
			Revision string
		}
	}
	if err := x.decode(maxBody, &request); err != nil {
		return err
	}
	id, err := newID(request.ID)
	x.entry.Flow = id
	if err != nil {
		return err
	}
	if request.Flow, err = s.storeTyped(x, id, request.Flow); err != nil {
		return err
	}
	r, err := s.receiveToSave(request.From.ID, request.Flow)
	if err != nil {
		return err
	}
	content := flows.Format(r.flow)
	if original := s.earlier(request.From.ID, request.From.Revision); len(original) > 0 {
		content = original[0].Rewrite(r.flow, r.renamed)
	}
	if err := wellFormed(content); err != nil {
		return err
	}
	var f *scheduler.Flow
	err = s.changeFile(x, id, func() (err error) {
		f, err = s.scheduler.Create(id, content)
		return err
	})
	if err != nil {
		return err
	}
	x.status = http.StatusCreated
	return s.readFlow(x, f)
}

func (s *Server) saveFlow(x *exchange, f *scheduler.Flow) error {
	var request struct {
		Revision, Earlier string
		Flow              jsontext.Value
	}
	if err := x.decode(maxBody, &request); err != nil {
		return err
	}
	text, err := s.storeTyped(x, f.File, request.Flow)
	if err != nil {
		return err
	}
	r, err := s.receiveToSave(f.File, text)
	if err != nil {
		return err
	}
	earlier := s.earlier(f.File, request.Earlier)
	rewrite := func(content []byte) ([]byte, error) {
		doc, problems := flows.ParseDocument(f.ID, content)
		if doc == nil {
			return nil, failf(http.StatusConflict, "%v; put that right in a text editor first", problems[0])
		}
		document.Respell(doc.Root, s.config.Options.Registry)
		content = doc.Rewrite(r.flow, r.renamed, earlier...)
		return content, wellFormed(content)
	}
	if err := s.changeFile(x, f.File, func() error { return f.Save(request.Revision, rewrite) }); err != nil {
		return err
	}
	return s.readFlow(x, f)
}

func (s *Server) deleteFlow(x *exchange, f *scheduler.Flow) error {
	if f.Instance != "" && x.PathValue("id") == f.ID {
		return failf(http.StatusConflict, "%s is an instance; save the flow without it, or delete %q to remove the file with all its instances", f.ID, f.File)
	}
	if err := s.changeFile(x, f.File, func() error { return f.Delete(x.query("revision")) }); err != nil {
		return err
	}
	return x.done()
}

// setPaused takes the id of a file for all its instances, and then answers with the first one's status.
func (s *Server) setPaused(paused bool) handler {
	return func(x *exchange) error {
		chosen, err := s.scheduler.OfFile(x.PathValue("id"))
		if err != nil {
			return err
		}
		for _, f := range chosen {
			if err := f.SetPaused(paused); err != nil {
				return err
			}
		}
		return x.reply(chosen[0].Status())
	}
}

func runFlow(x *exchange, f *scheduler.Flow) error {
	ended, err := f.RunSaved(x.Context(), x.query("saved"))
	if err != nil {
		return err
	}
	var result struct{ Runs []state.Run }
	if x.flag("wait") {
		select {
		case result.Runs = <-ended:
		case <-x.Context().Done():
		}
	}
	return x.reply(result)
}

func stopFlow(x *exchange, f *scheduler.Flow) error {
	if err := f.Stop(x.flag("abort")); err != nil {
		return err
	}
	return x.reply(f.Status())
}
