package sendhttp_test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
)

type request struct {
	http.Header
	body string
	at   time.Time
}

// service records its requests, and answers each as the test says.
type service struct {
	url      string
	mu       sync.Mutex
	requests []request
}

func newService(t *testing.T, answer func(w http.ResponseWriter, r request, number int)) *service {
	s := &service{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.requests = append(s.requests, request{r.Header, strings.ReplaceAll(string(body), "\n", ""), time.Now()})
		answer(w, s.requests[len(s.requests)-1], len(s.requests))
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// each lists a header of each request, or with no name its body.
func (s *service) each(header string) (values []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.requests {
		if header == "" {
			values = append(values, r.body)
		} else {
			values = append(values, r.Get(header))
		}
	}
	return values
}

func (s *service) expect(t *testing.T, header string, want ...string) {
	t.Helper()
	if got := s.each(header); !slices.Equal(got, want) {
		t.Errorf("the requests have %s %q, want %q", header, got, want)
	}
}

func newRig(t *testing.T, s *service, more Settings, between ...FlowNode) *Rig {
	settings := Settings{"Url": s.url + "/in", "RetryIntervalSeconds": 0}
	maps.Copy(settings, more)
	rig := New(t, nodes.Builtin())
	chain := []FlowNode{rig.Collect(Settings{"RemotePostProc": "Delete", "OnFileError": "Continue"}), Node("ReadFile", nil)}
	rig.Chain("timer", slices.Concat(chain, between, []FlowNode{Node("SendHttp", settings)})...)
	return rig
}

func accept(http.ResponseWriter, request, int) {}

func TestRowsGoInBatches(t *testing.T) {
	s := newService(t, accept)
	rig := newRig(t, s, Settings{"RowsPerRequest": 2, "Headers": Settings{"x-api-key": "opensesame"}}, Node("CsvDecoder", nil))
	rig.Put("a.csv", "id\n1\n2\n3\n")
	rig.MustRun()
	s.expect(t, "", `[{"id":"1"},{"id":"2"}]`, `[{"id":"3"}]`)
	s.expect(t, "Content-Type", "application/json", "application/json")
	s.expect(t, "X-Api-Key", "opensesame", "opensesame")
	if keys := s.each("Idempotency-Key"); keys[0] == keys[1] {
		t.Errorf("two batches have the key %q", keys[0])
	}
}

func TestARefusalFailsItsFileAndBlocksNoOther(t *testing.T) {
	s := newService(t, func(w http.ResponseWriter, r request, _ int) {
		if r.body == "bad" {
			http.Error(w, "no such customer", http.StatusConflict)
		}
	})
	rig := newRig(t, s, nil)
	rig.Put("a.csv", "bad\n")
	rig.Put("b ü.bin", "good\n")
	rig.MustFail("a.csv", "409", "no such customer")
	s.expect(t, "", "bad", "good")
	s.expect(t, "Content-Type", "text/csv", "application/octet-stream")
	s.expect(t, "Content-Disposition", "attachment; filename=a.csv", "attachment; filename*=utf-8''b%20%C3%BC.bin")
	rig.Expect(rig.In, map[string]string{"a.csv": "bad\n"})
}

func TestARepeatHasTheSameKeyAlsoInTheNextRun(t *testing.T) {
	s := newService(t, func(w http.ResponseWriter, _ request, number int) {
		switch number {
		case 1:
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		case 2:
			panic(http.ErrAbortHandler) // the reply is lost
		case 3:
			w.WriteHeader(http.StatusConflict) // the second is still under way
		case 4:
			w.WriteHeader(http.StatusBadGateway)
		}
	})
	rig := newRig(t, s, nil)
	rig.Put("a.csv", "one\n")
	rig.MustFail("409", "may already have")
	rig.MustRun()
	s.expect(t, "", slices.Repeat([]string{"one"}, 5)...)
	if keys := slices.Compact(s.each("Idempotency-Key")); len(keys) != 1 || keys[0] == "" {
		t.Errorf("the keys are %q", keys)
	}
	if pause := s.requests[1].at.Sub(s.requests[0].at); pause < time.Second {
		t.Errorf("the retry came after %s", pause)
	}
	rig.Expect(rig.In, nil)
}

func TestWhatIsNotTheFilesFaultStopsTheRun(t *testing.T) {
	for code, want := range map[int]string{401: "check the credentials", 302: "final address", 503: "no request before"} {
		s := newService(t, func(w http.ResponseWriter, _ request, _ int) {
			w.Header().Set("Retry-After", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat))
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(code)
		})
		rig := newRig(t, s, nil)
		rig.Put("a.csv", "one\n")
		rig.Put("b.csv", "two\n")
		rig.MustFail(want)
		s.expect(t, "", "one")
		rig.Expect(rig.In, map[string]string{"a.csv": "one\n", "b.csv": "two\n"})
	}
}

func TestOAuthKeepsItsTokenUntilThatIsRefused(t *testing.T) {
	tokens := newService(t, func(w http.ResponseWriter, r request, number int) {
		w.Header().Set("Content-Type", "application/json")
		if id, secret, _ := (&http.Request{Header: r.Header}).BasicAuth(); id != "flow" || secret != "right-secret" {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprint(w, `{"error": "invalid_client"}`)
			return
		}
		fmt.Fprintf(w, `{"access_token": "token-%d", "token_type": "bearer", "expires_in": 3600}`, number)
	})
	s := newService(t, func(w http.ResponseWriter, _ request, number int) {
		if number == 3 {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	login := Settings{"TokenUrl": tokens.url, "ClientId": "flow", "ClientSecret": "right-secret", "Scopes": "write", "Params": Settings{"audience": "orders"}}
	rig := newRig(t, s, Settings{"OAuth": login, "RowsPerRequest": 1, "Format": "JsonLines"}, Node("CsvDecoder", nil))
	rig.Put("a.csv", "id\n1\n2\n3\n")
	rig.MustRun()
	s.expect(t, "Authorization", "Bearer token-1", "Bearer token-1", "Bearer token-1", "Bearer token-2")
	tokens.expect(t, "", slices.Repeat([]string{"audience=orders&grant_type=client_credentials&scope=write"}, 2)...)

	login["ClientSecret"] = "wrong-secret"
	rig.Put("b.csv", "id\n4\n")
	if run := rig.MustFail("invalid_client", "check TokenUrl"); strings.Contains(run.Error+rig.Log(), "wrong-secret") {
		t.Error("the secret shows")
	}
	rig.Expect(rig.In, map[string]string{"b.csv": "id\n4\n"})
}
