// Package enginetest tests a node as a tiny flow, on the real engine and real files.
//
//	rig := enginetest.New(t, nodes.Builtin().With(shout.Type))
//	rig.Put("a.txt", "hello")
//	rig.Chain("timer", rig.List(nil), enginetest.Node("ReadFile", nil), enginetest.Node("Shout", nil),
//		enginetest.Node("WriteFile", enginetest.Settings{"Path": "/out/%FILENAME%"}))
//	rig.MustRun()
//	rig.Expect("out", map[string]string{"a.txt": "HELLO"})
package enginetest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
)

// Settings are a node's settings, as in a flow file.
type Settings = map[string]any

// FlowNode is a node of the flow under test.
type FlowNode struct {
	ID       string `json:"Id"`
	Type     string
	Settings Settings `json:",omitempty"`
	Disabled bool     `json:",omitempty"`
}

// Node returns a node whose id is its type's name in lower case.
func Node(nodeType string, settings Settings) FlowNode {
	return FlowNode{ID: strings.ToLower(nodeType), Type: nodeType, Settings: settings}
}

// As returns the node with another id.
func (n FlowNode) As(id string) FlowNode {
	n.ID = id
	return n
}

// Connection returns the settings that reach a test server.
func Connection(l store.Location) Settings {
	if l.Bucket != "" {
		return Settings{"TransferProtocol": l.TransferProtocol.String(), "Endpoint": l.Endpoint, "Bucket": l.Bucket, "RemotePath": l.RemotePath,
			"AccessKeyId": l.AccessKeyID, "SecretAccessKey": l.SecretAccessKey, "UserName": l.UserName, "Password": l.Password, "SasUri": l.SasURI,
			"Retries": l.Retries, "RetryIntervalSeconds": l.RetryIntervalSeconds}
	}
	return Settings{"TransferProtocol": l.TransferProtocol.String(), "RemoteHost": l.RemoteHost, "Port": l.Port, "UserName": l.UserName,
		"Password": l.Password, "RemotePath": l.RemotePath, "CertificateFingerprint": l.CertificateFingerprint, "CaFile": l.CaFile}
}

// Rig is a flow under test. It starts with a Timer whose id is "timer". Each run loads and opens the
// flow afresh, as a new process would.
type Rig struct {
	// In is a folder for source files.
	In string
	// Options has the registry, the data folder and the log.
	Options runner.Options
	// Nodes and Connections are those of the flow, and may be changed between runs.
	Nodes       []FlowNode
	Connections map[string]Settings

	t     testing.TB
	wires []map[string]string
	log   lockedBuffer
}

// New returns a rig with empty folders. The registry needs the built-in Timer and the Local driver.
func New(t testing.TB, registry engine.Registry) *Rig {
	r := &Rig{In: t.TempDir(), t: t, Nodes: []FlowNode{Node("Timer", nil)}, Connections: map[string]Settings{}}
	r.Options = runner.Options{Registry: registry, Options: host.Options{DataDir: t.TempDir(), Log: slog.New(slog.NewTextHandler(&r.log, nil))}}
	return r
}

// Put writes a source file, dated last week so that no source waits for it to settle.
func (r *Rig) Put(name, content string) {
	r.t.Helper()
	path := filepath.Join(r.In, filepath.FromSlash(name))
	lastWeek := time.Now().AddDate(0, 0, -7)
	r.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666), os.Chtimes(path, lastWeek, lastWeek)))
}

// List returns a ListFiles node, with the id "list", on the source files.
func (r *Rig) List(more Settings) FlowNode { return r.source("ListFiles", Settings{}, more).As("list") }

// Collect returns a CollectFiles node, with the id "collect", that takes the source files to /inbound.
func (r *Rig) Collect(more Settings) FlowNode {
	return r.source("CollectFiles", Settings{"LocalFileGroup": "/inbound"}, more).As("collect")
}

func (r *Rig) source(nodeType string, settings, more Settings) FlowNode {
	if more["Connection"] == nil {
		settings["TransferProtocol"], settings["RemotePath"] = "Local", r.In
	}
	maps.Copy(settings, more)
	return Node(nodeType, settings)
}

// Chain adds nodes, each wired to the one before, and the first to from: an id, or "id.Pin".
func (r *Rig) Chain(from string, nodes ...FlowNode) {
	for _, n := range nodes {
		r.Nodes = append(r.Nodes, n)
		r.Wire(from, n.ID)
		from = n.ID
	}
}

// Wire adds a wire.
func (r *Rig) Wire(from, to string) {
	r.wires = append(r.wires, map[string]string{"From": from, "To": to})
}

// JSON returns the flow's file.
func (r *Rig) JSON() []byte {
	r.t.Helper()
	content, err := json.MarshalIndent(map[string]any{"Name": "test", "Connections": r.Connections, "Nodes": r.Nodes, "Wires": r.wires}, "", " ")
	r.must(err)
	return content
}

// Load validates the flow.
func (r *Rig) Load() (*runner.Flow, flows.Problems) {
	return runner.Load("test.json", r.JSON(), r.Options)
}

// Run runs the flow once. It fails the test only if the flow is not valid or cannot be opened.
func (r *Rig) Run() state.Run {
	r.t.Helper()
	flow := r.open()
	runs := flow.RunOnce(r.t.Context())
	r.must(flow.Close())
	return runs[0]
}

func (r *Rig) open() *runner.Flow {
	r.t.Helper()
	flow, problems := r.Load()
	if flow == nil {
		r.t.Fatalf("the flow is not valid:\n%v", problems)
	}
	r.must(flow.Open())
	return flow
}

// Replay replays files, and fails the test unless that has this outcome, and an account that holds each of the words.
func (r *Rig) Replay(request host.ReplayRequest, want host.ReplayOutcome, words ...string) *host.Replay {
	r.t.Helper()
	flow := r.open()
	replay, err := flow.Replay(r.t.Context(), request)
	r.must(errors.Join(err, flow.Close()))
	account, err := json.Marshal(replay)
	r.must(err)
	if replay.Outcome != want || slices.ContainsFunc(words, func(word string) bool { return !bytes.Contains(account, []byte(word)) }) {
		r.t.Fatalf("want a replay that is %s, with %q, got %s", want, words, account)
	}
	return replay
}

// MustRun is Run, and fails the test unless the run succeeds.
func (r *Rig) MustRun() state.Run {
	r.t.Helper()
	run := r.Run()
	if run.Status != state.Succeeded {
		r.t.Fatalf("the run failed: %s\n%s", run.Error, r.Log())
	}
	return run
}

// MustFail is Run, and fails the test unless the run fails with an error that holds each of the words.
func (r *Rig) MustFail(words ...string) state.Run {
	r.t.Helper()
	run := r.Run()
	if run.Status != state.Failed {
		r.t.Fatalf("the run did not fail\n%s", r.Log())
	}
	for _, word := range words {
		if !strings.Contains(run.Error, word) {
			r.t.Errorf("the error %q lacks %q", run.Error, word)
		}
	}
	return run
}

// Files returns the content of each file under a folder, by its relative path. The folder is in the
// data folder unless it is absolute, as In is.
func (r *Rig) Files(folder string) map[string]string {
	r.t.Helper()
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(r.Options.DataDir, folder)
	}
	files := map[string]string{}
	err := filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		files[filepath.ToSlash(path[len(folder)+1:])] = string(content)
		return err
	})
	if !errors.Is(err, fs.ErrNotExist) {
		r.must(err)
	}
	return files
}

// Expect fails the test unless a folder, as for Files, holds exactly these files.
func (r *Rig) Expect(folder string, want map[string]string) {
	r.t.Helper()
	if diff := cmp.Diff(want, r.Files(folder), cmpopts.EquateEmpty()); diff != "" {
		r.t.Errorf("%s (-want +got):\n%s", folder, diff)
	}
}

// Log returns what all runs so far have logged.
func (r *Rig) Log() string {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	return r.log.text.String()
}

func (r *Rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}
