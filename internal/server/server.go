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
	"github.com/flowrun/flowrun/internal/accounts"
	"github.com/flowrun/flowrun/internal/document"
	"github.com/flowrun/flowrun/internal/scheduler"
	"github.com/flowrun/flowrun/internal/server/draft"
	"github.com/flowrun/flowrun/internal/versions"
	"github.com/flowrun/flowrun/state/datafile"
)

//go:embed openapi.json
var description string

// TokenSecret names the secret that gives the token, in place of a generated one.
const TokenSecret = accounts.ServeTokenName

// Config is what a server serves, and to whom.
type Config struct {
	FlowDir string
	Options runner.Options
	// Remote is the cluster that runs the flows, or nil. Options.Shared goes with it.
	Remote  scheduler.Remote
	Assets  fs.FS
	Version string
	// Token is the one that counts while the secret TokenSecret is not set.
	Token string
	// Hosts is the names under which browsers may reach the server, besides localhost and IP addresses.
	Hosts     []string
	MaxUpload int64
}

// Server is an [http.Handler] with the running flows behind it.
type Server struct {
	config              Config
	scheduler           *scheduler.Scheduler
	vault               *document.Vault
	accounts            *accounts.Store
	versions            versions.Folder
	mux                 *http.ServeMux
	scratch             string
	testRuns            *semaphore.Weighted
	uploads             *semaphore.Weighted
	stopKeepingVersions func()
	// closing ends the requests that would otherwise go on for ever.
	closing context.Context
	close   context.CancelFunc
}

// New starts the flows of the folder, which it creates if need be. When ctx ends, their runs roll back.
func New(ctx context.Context, config Config) (*Server, error) {
	s := &Server{config: config, mux: http.NewServeMux(),
		scratch:  filepath.Join(config.Options.DataDir, ".flowrun", "scratch"),
		testRuns: semaphore.NewWeighted(maxTestRuns), uploads: semaphore.NewWeighted(maxUploads)}
	err := errors.Join(os.MkdirAll(config.FlowDir, 0o777), os.MkdirAll(filepath.Dir(s.scratch), 0o777), os.MkdirAll(s.scratch, 0o700))
	if err != nil {
		return nil, fmt.Errorf("%w; give a folder of flows and a --data folder that you can write to", err)
	}
	s.accounts = accounts.In(config.Options.DataDir)
	key, err := datafile.Key(config.Options.DataDir, "markers")
	if err != nil {
		config.Options.Log.Warn("an editor that is open at the next start will ask for the flow's passwords again", "error", err)
	}
	s.vault = document.NewVault(config.Options, key)
	s.cleanScratch()
	if s.scheduler, err = scheduler.Open(ctx, config.FlowDir, config.Options, config.Remote); err != nil {
		return nil, err
	}
	s.closing, s.close = context.WithCancel(ctx)
	s.versions = versions.Folder{FlowDir: config.FlowDir, DataDir: config.Options.DataDir}
	s.stopKeepingVersions = s.versions.Watch(config.Options.Log)
	s.addRoutes()
	return s, nil
}

// Close ends event streams and test runs, lets each current file commit, and releases the flows.
func (s *Server) Close() error {
	s.close()
	defer s.stopKeepingVersions()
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
