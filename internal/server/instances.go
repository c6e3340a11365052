package server

import (
	"cmp"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/internal/scheduler"
)

// onFile is onFlow for a route that concerns a flow's file. It also takes the id of a file that has
// Instances, and then handles the first of them.
func (s *Server) onFile(handle func(*exchange, *scheduler.Flow) error) handler {
	return func(x *exchange) error {
		chosen, err := s.scheduler.OfFile(x.PathValue("id"))
		if err != nil {
			return err
		}
		return handle(x, chosen[0])
	}
}

// successorOf returns f or, if an edit of its file has taken it out, the first flow that the file has now.
func (s *Server) successorOf(f *scheduler.Flow) *scheduler.Flow {
	for _, id := range []string{f.ID, f.File} {
		if found, err := s.scheduler.OfFile(id); err == nil {
			return found[0]
		}
	}
	return f
}

// locateDraft returns the id of a draft's file, and the instance to try: the one that is asked for, or
// else that of the request's Id, or else the first.
func (s *Server) locateDraft(request draftRequest, flow *flows.Value) (file, instance string) {
	file, instance, _ = strings.Cut(request.ID, flows.InstanceSeparator)
	if f, err := s.scheduler.Flow(request.ID); err == nil {
		file, instance = f.File, f.Instance
	}
	wanted, all := cmp.Or(request.Instance, instance), flow.Member("Instances").Members
	if i := slices.IndexFunc(all, func(m flows.Member) bool { return strings.EqualFold(m.Key, wanted) }); i >= 0 {
		return file, all[i].Key
	} else if request.Instance == "" && len(all) > 0 {
		return file, all[0].Key
	}
	return file, request.Instance
}
