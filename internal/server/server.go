// Package server is the HTTP side of `flowrun serve`: the editor's page, the API that openapi.json
// describes, live events and metrics.
package server

import (
	"context"
	_ "embed" // for the API's description
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/internal/document"
	"github.com/flowrun/flowrun/internal/scheduler"
	"github.com/flowrun/flowrun/internal/server/draft"
)

//go:embed openapi.json
var description string

// TokenSecret names the secret that gives the token, in place of a generated one.
const TokenSecret = "ServeToken"

// Config is what a server serves, and to whom.
type Config struct {
	FlowDir string
	Options runner.Options
	// Remote is the cluster that runs the flows, or nil. Options.Shared goes with it.
	Remote  scheduler.Remote
	Assets  fs.FS
	Version string
	Token   string
	// Hosts is the names under which browsers may reach the server, besides localhost and IP addresses.
	Hosts     []string
	MaxUpload int64
}

// Server is an [http.Handler] with the running flows behind it.
type Server struct {
	config    Config
	scheduler *scheduler.Scheduler
	vault     *document.Vault
	sessions  sessions
	mux       *http.ServeMux
	scratch   string
	testRuns  *semaphore.Weighted
	uploads   *semaphore.Weighted
	// closing ends the requests that would otherwise go on for ever.
	closing context.Context
	close   context.CancelFunc
}

// New starts the flows of the folder, which it creates if need be. When ctx ends, their runs roll back.
func New(ctx context.Context, config Config) (*Server, error) {
	s := &Server{config: config, vault: document.NewVault(config.Options), mux: http.NewServeMux(),
		scratch:  filepath.Join(config.Options.DataDir, ".flowrun", "scratch"),
		testRuns: semaphore.NewWeighted(maxTestRuns), uploads: semaphore.NewWeighted(maxUploads)}
	err := errors.Join(os.MkdirAll(config.FlowDir, 0o777), os.MkdirAll(filepath.Dir(s.scratch), 0o777), os.MkdirAll(s.scratch, 0o700))
	if err != nil {
		return nil, fmt.Errorf("%w; give a folder of flows and a --data folder that you can write to", err)
	}
	s.cleanScratch()
	if s.scheduler, err = scheduler.Open(ctx, config.FlowDir, config.Options, config.Remote); err != nil {
		return nil, err
	}
	s.closing, s.close = context.WithCancel(ctx)
	for pattern, handle := range s.routes() {
		s.mux.Handle(pattern, handle)
	}
	return s, nil
}

// Close ends event streams and test runs, lets each current file commit, and releases the flows.
func (s *Server) Close() error {
	s.close()
	return s.scheduler.Close()
}

// cleanScratch removes what a crash has left. Another server may be using the younger entries.
func (s *Server) cleanScratch() {
	entries, _ := os.ReadDir(s.scratch)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > 24*time.Hour {
			os.RemoveAll(filepath.Join(s.scratch, entry.Name()))
		}
	}
}

func (s *Server) routes() map[string]handler {
	return map[string]handler{
		"GET /healthz":          health,
		"GET /metrics":          s.metrics,
		"GET /api/openapi.json": describe,
		"POST /api/session":     s.logIn,
		"DELETE /api/session":   s.logOut,
		"GET /api/server":       s.about,
		"GET /api/catalog":      s.catalog,
		"GET /api/events":       s.events,

		"GET /api/flows":              s.listFlows,
		"POST /api/flows":             s.createFlow,
		"GET /api/flows/{id}":         s.onFlow(s.readFlow),
		"PUT /api/flows/{id}":         s.onFlow(s.saveFlow),
		"DELETE /api/flows/{id}":      s.onFlow(deleteFlow),
		"POST /api/flows/{id}/pause":  s.onFlow(setPaused(true)),
		"POST /api/flows/{id}/resume": s.onFlow(setPaused(false)),
		"POST /api/flows/{id}/run":    s.onFlow(runFlow),
		"POST /api/flows/{id}/stop":   s.onFlow(stopFlow),
		"POST /api/flows/{id}/upload": s.onFlow(s.upload),

		"POST /api/validate": onDraft(s, validate),
		"POST /api/connect":  onDraft(s, connect),
		"POST /api/browse":   onDraft(s, browse),
		"POST /api/test":     onDraft(s, s.testRun),

		"GET /api/flows/{id}/runs":                           s.onFlow(listRuns),
		"GET /api/flows/{id}/runs/{run}/files":               s.onFlow(listFiles),
		"GET /api/flows/{id}/runs/{run}/files/{seq}":         s.onFlow(traceFile),
		"POST /api/flows/{id}/runs/{run}/files/{seq}/forget": s.onFlow(forgetFile),
		"GET /api/flows/{id}/pending":                        s.onFlow(listPending),
		"DELETE /api/flows/{id}/pending/{commit}":            s.onFlow(abandonCommit),
		"PUT /api/flows/{id}/host-key":                       s.onFlow(acceptHostKey),
		"GET /api/files":                                     s.searchFiles,
		"GET /api/totals":                                    s.totals,
	}
}

func health(x *exchange) error { return x.send("text/plain; charset=utf-8", []byte("ok\n")) }

func describe(x *exchange) error { return x.send("application/json", []byte(description)) }

func (s *Server) catalog(x *exchange) error {
	return x.reply(draft.NewCatalog(s.config.Options.Registry))
}

func (s *Server) about(x *exchange) error {
	c := s.config
	absolute := func(dir string) string {
		full, _ := filepath.Abs(dir) // it has been created
		return full
	}
	return x.reply(map[string]any{
		"Version": c.Version, "FlowDir": absolute(c.FlowDir), "DataDir": absolute(c.Options.DataDir), "MaxUploadBytes": c.MaxUpload,
		"Secrets": slices.DeleteFunc(c.Options.Secrets.Names(), func(name string) bool { return strings.EqualFold(name, TokenSecret) }),
	})
}
