package server

import (
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/flowrun/flowrun/internal/accounts"
	"github.com/flowrun/flowrun/internal/audit"
	"github.com/flowrun/flowrun/internal/scheduler"
	"github.com/flowrun/flowrun/internal/versions"
)

const (
	// maxBody has room for the largest flow and a sample upload.
	maxBody = 12 << 20
	// ioTimeout is how long a client may take to send or to take the next part of a body.
	ioTimeout = 30 * time.Second
)

// exchange is a request, with the means to answer it.
type exchange struct {
	*http.Request
	w      http.ResponseWriter
	status int
	caller accounts.Caller // the zero value on a public route, until someone signs in
	// entry is what the audit log will say of the request, if its route has an action.
	entry audit.Entry
}

// handler answers a request, or returns the error to answer with.
type handler func(*exchange) error

// failure is an error with its status.
type failure struct {
	status int
	error
}

func failf(status int, format string, args ...any) error {
	return failure{status, fmt.Errorf(format, args...)}
}

// unprocessable is for a request that is well formed and cannot be carried out as it is.
func unprocessable(err error) error {
	if err == nil {
		return nil
	}
	return failure{http.StatusUnprocessableEntity, err}
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := &exchange{Request: r, w: w, status: http.StatusOK}
	if err := h(x); err != nil {
		if w.Header().Get("Location") != "" { // a page is going to tell of the error
			w.WriteHeader(http.StatusSeeOther)
			return
		}
		x.status = statusOf(err)
		_ = x.reply(map[string]string{"Error": err.Error()}) // text always encodes
	}
}

func statusOf(err error) int {
	failed, hasStatus := errors.AsType[failure](err)
	switch {
	case hasStatus:
		return failed.status
	case errors.Is(err, scheduler.ErrNotFound), errors.Is(err, accounts.ErrNotFound), errors.Is(err, versions.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, scheduler.ErrConflict), errors.Is(err, accounts.ErrConflict):
		return http.StatusConflict
	case errors.Is(err, accounts.ErrInvalid):
		return http.StatusUnprocessableEntity
	case errors.Is(err, accounts.ErrUnknownCaller):
		return http.StatusUnauthorized
	case errors.Is(err, accounts.ErrTooManyGuesses):
		return http.StatusTooManyRequests
	}
	return http.StatusInternalServerError
}

func (s *Server) onFlow(handle func(*exchange, *scheduler.Flow) error) handler {
	return func(x *exchange) error {
		f, err := s.scheduler.Flow(x.PathValue("id"))
		if err != nil {
			return err
		}
		return handle(x, f)
	}
}

// encode writes nil lists and maps as empty ones, and repairs the names that are not UTF-8.
func encode(value any) ([]byte, error) {
	return json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

func (x *exchange) reply(value any) error {
	body, err := encode(value)
	if err != nil {
		return err
	}
	return x.send("application/json", append(body, '\n'))
}

func (x *exchange) send(contentType string, body []byte) error {
	x.w.Header().Set("Content-Type", contentType)
	x.w.WriteHeader(x.status)
	x.write(body)
	return nil
}

// write reports whether the client is still there.
func (x *exchange) write(body []byte) bool {
	control := http.NewResponseController(x.w)
	_ = control.SetWriteDeadline(time.Now().Add(ioTimeout)) // every real connection has deadlines
	defer control.SetWriteDeadline(time.Time{})             //nolint:errcheck // likewise
	_, err := x.w.Write(body)
	return err == nil && control.Flush() == nil
}

func (x *exchange) done() error {
	x.w.WriteHeader(http.StatusNoContent)
	return nil
}

func (x *exchange) mediaType() string {
	mediaType, _, _ := mime.ParseMediaType(x.Header.Get("Content-Type")) // a bad one matches nothing
	return mediaType
}

// decode reads a JSON body of at most limit bytes.
func (x *exchange) decode(limit int64, target any) error {
	if x.mediaType() != "application/json" {
		return failf(http.StatusUnsupportedMediaType, "this route takes JSON; send Content-Type: application/json")
	}
	body, err := io.ReadAll(http.MaxBytesReader(x.w, x.Body, limit))
	if errors.As(err, new(*http.MaxBytesError)) {
		return failf(http.StatusRequestEntityTooLarge, "the request is larger than %d bytes, the limit for this route", limit)
	}
	if err == nil {
		err = json.Unmarshal(body, target, json.RejectUnknownMembers(true), json.MatchCaseInsensitiveNames(true))
	}
	if err != nil {
		return failf(http.StatusBadRequest, "cannot read the request: %v; /api/openapi.json describes it", err)
	}
	return nil
}

func (x *exchange) query(name string) string { return x.URL.Query().Get(name) }

// flag reads a query parameter that is on when it is given with no value.
func (x *exchange) flag(name string) bool {
	on, _ := strconv.ParseBool(x.query(name))
	return on || x.URL.Query().Has(name) && x.query(name) == ""
}

// number reads a query parameter that counts from 1, and lowers it to most.
func (x *exchange) number(name string, usual, most int) (int, error) {
	if x.query(name) == "" {
		return usual, nil
	}
	n, err := strconv.Atoi(x.query(name))
	if err != nil || n < min(usual, 1) {
		return 0, failf(http.StatusBadRequest, "%s has to be a whole number from %d up", name, min(usual, 1))
	}
	return min(n, most), nil
}
