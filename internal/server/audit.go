package server

import (
	"net"
	"net/http"
	"strings"

	"github.com/flowrun/flowrun/internal/audit"
)

// audited records a request before and after it is handled. The flow is the path's {id}, and the
// detail is the rest of the path and the query. A handler may put better ones in x.entry.
func (s *Server) audited(action string, handle handler) handler {
	if action == reads {
		return handle
	}
	return func(x *exchange) error {
		from, _, _ := net.SplitHostPort(x.RemoteAddr)
		x.entry = audit.Entry{Who: TokenSecret, Via: "token", From: from, Action: action, Flow: x.PathValue("id"), Detail: parameters(x)}
		s.record(&x.entry, audit.Started)
		err := handle(x)
		switch status := statusOf(err); {
		case err == nil:
			s.record(&x.entry, audit.Done)
		case status == http.StatusUnauthorized, status == http.StatusForbidden:
			s.record(&x.entry, audit.Refused)
		default:
			s.record(&x.entry, audit.Failed)
		}
		return err
	}
}

// record only logs a failure, since a full disk must not keep anyone from pausing a flow.
func (s *Server) record(e *audit.Entry, outcome audit.Outcome) {
	e.Outcome = outcome
	if err := audit.In(s.config.Options.DataDir).Record(e); err != nil {
		s.config.Options.Log.Error(err.Error(), "who", e.Who, "action", e.Action, "flow", e.Flow, "detail", e.Detail, "outcome", outcome)
	}
}

// parameters lists what a request's URL says besides its flow.
func parameters(x *exchange) string {
	var words []string
	for part := range strings.SplitSeq(x.Pattern, "/") {
		if name := strings.Trim(part, "{.}"); strings.HasPrefix(part, "{") && name != "id" {
			words = append(words, name+"="+x.PathValue(name))
		}
	}
	return strings.TrimSpace(strings.Join(append(words, x.URL.RawQuery), " "))
}
