package server

import (
	"fmt"
	"net/http"
	"reflect"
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
		x.entry = audit.Entry{From: clientAddress(x.Request), Action: action, Flow: x.PathValue("id")}
		if x.caller.Name != "" { // a sign-in's query holds its proof
			x.entry.Detail = parameters(x)
		}
		s.record(x, audit.Started)
		err := handle(x)
		switch status := statusOf(err); {
		case err == nil:
			s.record(x, audit.Done)
		case status == http.StatusUnauthorized, status == http.StatusForbidden:
			s.record(x, audit.Refused)
		default:
			s.record(x, audit.Failed)
		}
		return err
	}
}

// record leaves out a request that names nobody, so that strangers cannot fill the disk. It only
// logs a failure, since a full disk must not keep anyone from pausing a flow.
func (s *Server) record(x *exchange, outcome audit.Outcome) {
	if x.caller.Name == "" {
		return
	}
	e := &x.entry
	e.Who, e.Via, e.Outcome = x.caller.Name, x.caller.Via, outcome
	if err := audit.In(s.config.Options.DataDir).Record(e); err != nil {
		s.config.Options.Log.Error(err.Error(), "who", e.Who, "action", e.Action, "flow", e.Flow, "detail", e.Detail, "outcome", outcome)
	}
}

// parameters lists what a request's URL says besides its flow. It leaves out those of the query that only say
// how to go about it, such as wait and revision.
func parameters(x *exchange) string {
	var words []string
	for part := range strings.SplitSeq(x.Pattern, "/") {
		if name := strings.Trim(part, "{.}"); strings.HasPrefix(part, "{") && name != "id" {
			words = append(words, name+"="+x.PathValue(name))
		}
	}
	for _, name := range []string{"abort", "replace"} {
		if x.flag(name) {
			words = append(words, name+"=true")
		}
	}
	for _, name := range []string{"node", "name"} {
		if x.query(name) != "" {
			words = append(words, name+"="+x.query(name))
		}
	}
	return strings.Join(words, " ")
}

// givenFields lists the fields of a request's body that are set, in the form of [parameters].
func givenFields(body any) string {
	var words []string
	for field, value := range reflect.ValueOf(body).Fields() {
		if !value.IsZero() {
			words = append(words, fmt.Sprintf("%s=%v", strings.ToLower(field.Name), value))
		}
	}
	return strings.Join(words, " ")
}

func (s *Server) readAudit(x *exchange) error {
	limit, err := x.number("limit", 100, 1000)
	if err != nil {
		return err
	}
	query := audit.Query{Who: x.query("who"), Action: x.query("action"), Flow: x.query("flow"), Before: x.query("before"), Limit: limit}
	entries, more, err := audit.In(s.config.Options.DataDir).Find(query)
	if err != nil {
		return err
	}
	return x.reply(map[string]any{"Entries": entries, "More": more})
}
