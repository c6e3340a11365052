package engine_test

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

// withSecret gives a rig the secret Key, and returns a function that changes it, or removes it if the value is empty.
func withSecret(rig *enginetest.Rig, first string) (set func(value string)) {
	var mu sync.Mutex
	stored := map[string]expr.Secret{"Key": {Value: first}}
	secrets, _ := expr.LoadSecrets(nil, "")
	secrets.AddStored(func() (map[string]expr.Secret, error) {
		mu.Lock()
		defer mu.Unlock()
		return maps.Clone(stored), nil
	}, slog.New(slog.DiscardHandler))
	rig.Options.Secrets = secrets
	return func(value string) {
		mu.Lock()
		stored["Key"] = expr.Secret{Value: value}
		if value == "" {
			clear(stored)
		}
		mu.Unlock()
		_ = secrets.Reload()
	}
}

func opened(t *testing.T, rig *enginetest.Rig) *runner.Flow {
	flow, problems := rig.Load()
	if flow == nil {
		t.Fatal(problems)
	}
	if err := flow.Open(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { flow.Close() })
	return flow
}

func TestKeptConnectionLogsInWithTheRotatedSecret(t *testing.T) {
	rig := enginetest.New(t, nodes.Builtin())
	server, err := sftptest.Start(sftptest.Config{Dir: rig.In, Password: "the-right-one"})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	at := enginetest.Connection(server.Location())
	at["Password"], at["StayConnectedSeconds"] = "=Secrets.Key", -1
	rig.Connections["partner"] = at
	rig.Chain("Timer", rig.List(enginetest.Settings{"Connection": "partner"}))
	set := withSecret(rig, "the-wrong-one")
	flow := opened(t, rig)
	for _, step := range []struct{ value, fault string }{
		{"the-wrong-one", "Password"}, {"the-right-one", ""}, {"another-one", "Password"}, {"", "Key is not set"}, {"the-right-one", ""},
	} {
		set(step.value)
		if run := flow.RunOnce(t.Context())[0]; !strings.Contains(run.Error, step.fault) || step.fault == "" && run.Status != state.Succeeded {
			t.Errorf("with %q, the run ended in %q", step.value, run.Error)
		}
	}
	if got := flow.Redact("the-wrong-one another-one the-right-one"); got != "*** *** ***" {
		t.Errorf("redacted to %q", got)
	}
}

func TestEndlessPollingUsesTheRotatedSecret(t *testing.T) {
	keys := make(chan string, 2)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { keys <- r.Header.Get("Authorization") }))
	defer hook.Close()
	rig := enginetest.New(t, nodes.Builtin())
	poll := rig.List(enginetest.Settings{"PollingInterval": "10ms", "PollingTimeout": "-1"})
	poll.Type = "PollFiles"
	rig.Chain("Timer", poll, enginetest.Node("Notify", enginetest.Settings{"Url": hook.URL, "Headers": map[string]string{"Authorization": "=Secrets.Key"}}))
	set := withSecret(rig, "first")
	flow := opened(t, rig)
	rig.Put("a.csv", "a\n")
	ctx, abort := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { flow.RunOnce(ctx) })
	defer running.Wait()
	defer abort()
	first := <-keys
	set("second")
	for !strings.Contains(rig.Log(), "using the changed secrets") {
		time.Sleep(5 * time.Millisecond)
	}
	rig.Put("b.csv", "b\n")
	if second := <-keys; first != "first" || second != "second" {
		t.Errorf("the keys were %q and %q", first, second)
	}
}

func TestOnlyWhatIsSecretIsMasked(t *testing.T) {
	for database, want := range map[string]string{
		"/shop.db":                       "/shop.db",
		"postgres://loader@db:5432/shop": "postgres://loader@db:5432/shop",
		"postgres://loader:hush@db/shop": "***",
	} {
		rig := enginetest.New(t, nodes.Builtin())
		withSecret(rig, database)
		rig.Chain("Timer", enginetest.Node("ReadTable", enginetest.Settings{"Database": "=Secrets.Key", "Query": "select 1"}))
		if got := opened(t, rig).Redact(database); got != want {
			t.Errorf("%s is shown as %s", database, got)
		}
	}

	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer hook.Close()
	rig := enginetest.New(t, nodes.Builtin())
	rig.Put("orders.csv", "a\n")
	rig.Chain("Timer", rig.List(nil), enginetest.Node("Notify", enginetest.Settings{"Url": hook.URL, "Headers": map[string]string{
		"Content-Type": "application/json", "X-File": "=File.FileName", "X-Partner": "maybe-a-key", "X-Token": "='t' + string(File.Size) + 't'"}}))
	flow := opened(t, rig)
	run := flow.RunOnce(t.Context())[0]
	if got := fmt.Sprint(run.Status, flow.Redact(" application/json orders.csv maybe-a-key t2t")); !strings.HasSuffix(got, "succeeded application/json orders.csv *** ***") {
		t.Errorf("got %s; %s", got, run.Error)
	}
}

func TestAPasswordParameterIsMaskedInAPlainSetting(t *testing.T) {
	const flow = `{"Params": %s, "Nodes": [{"Id": "timer", "Type": "Timer", "Settings": {"Interval": "=Params.%s"}}]}`
	for name, c := range map[string]struct {
		params, used string
		given        map[string]string
	}{
		"declared":      {params: `{"SftpPassword": "hush-word"}`, used: "SftpPassword"},
		"given":         {params: `{}`, used: "ApiToken", given: map[string]string{"ApiToken": "hush-word"}},
		"for a number":  {params: `{"Pwd": 1}`, used: "Pwd", given: map[string]string{"Pwd": "hush-word"}},
		"in an object":  {params: `{"To": {"Password": "hush-word"}}`, used: "To.Password"},
		"in a list":     {params: `{"Secret": ["hush-word"]}`, used: "Secret[0]"},
		"in an address": {params: `{"Db": "postgres://me:hush-word@db/shop"}`, used: "Db"},
		"with an @":     {params: `{"Db": "postgres://me:a:b@hush-word@db/shop"}`, used: "Db"},
		"in a query":    {params: `{"Hook": "https://example.com/in?token=hush-word&shop=1"}`, used: "Hook"},
	} {
		options := enginetest.New(t, nodes.Builtin()).Options
		options.Params = c.given
		_, problems := runner.Load("flow.json", fmt.Appendf(nil, flow, c.params, c.used), options)
		if said := problems.Error(); strings.Contains(said, "hush") || !strings.Contains(said, "***") {
			t.Errorf("%s: %s", name, said)
		}
	}

	rig := enginetest.New(t, nodes.Builtin())
	rig.Options.Params = map[string]string{"Password": "hush-word", "Shop": "north"}
	rig.Chain("Timer", rig.List(enginetest.Settings{"RemotePath": fmt.Sprintf("=%q + Params.Shop + '/' + Params.Password", rig.In+"/")}))
	if run := rig.MustFail("north/***"); strings.Contains(run.Error+rig.Log(), "hush") {
		t.Errorf("the run has said: %s", run.Error)
	}
}

func TestAParameterThatOnlyNamesASecretIsShown(t *testing.T) {
	const flow = `{"Params": {"Secret": "NorthKey"}, "Nodes": [{"Id": "timer", "Type": "Timer", "Settings": {"Interval": "=Secrets[Params.Secret]"}}]}`
	_, problems := runner.Load("flow.json", []byte(flow), enginetest.New(t, nodes.Builtin()).Options)
	if said := problems.Error(); !strings.Contains(said, "NorthKey") {
		t.Errorf("got %s", said)
	}
}
