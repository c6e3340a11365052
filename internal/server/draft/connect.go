package draft

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
)

// Target is a node, or else a group under Connections. Setting narrows it to one of a node's locations.
type Target struct{ Node, Connection, Setting string }

// ConnectionCheck is the outcome of trying a location.
type ConnectionCheck struct {
	Setting      string `json:",omitzero"`
	URL          string
	Error, Note  string `json:",omitzero"`
	Milliseconds int64
	HostKey      *HostKey `json:",omitzero"`
}

// HostKey is the key that a server showed, and how it compares with the one that the flow knows.
type HostKey struct{ Address, Type, Fingerprint, Status string }

var errNoLocation = errors.New("this node names no server or connection")

// locations returns a target's locations, of which there is at least one. With errNoLocation, it still returns the flow.
func (d Draft) locations(target Target) (inspected *runner.Flow, locations []host.Location, settings any, err error) {
	for _, p := range d.Refused {
		if p.Node == "" || strings.EqualFold(p.Node, target.Node) { // a login without it might lock the account
			return nil, nil, nil, fmt.Errorf("%s: %s", p.Setting, p.Message)
		}
	}
	inspected, problems := runner.Inspect(d.Path, d.Content, d.Options)
	if inspected == nil {
		return nil, nil, nil, problems
	}
	locations, settings, err = inspected.Locations(target.Node, target.Connection)
	locations = slices.DeleteFunc(locations, func(s host.Location) bool {
		return target.Setting != "" && !strings.EqualFold(s.Setting, target.Setting)
	})
	if err == nil && len(locations) == 0 {
		err = errNoLocation
	}
	return inspected, locations, settings, err
}

func firstFault(location host.Location) error {
	for _, setting := range slices.Sorted(maps.Keys(location.Faults)) {
		return fmt.Errorf("%s: %s", strings.TrimPrefix(location.Setting+"."+setting, "."), location.Faults[setting])
	}
	return nil
}

func (d Draft) open(l store.Location) (*store.Store, *keyRecorder, error) {
	l.Retries = 0 // someone is waiting
	keys := &keyRecorder{known: d.State}
	opened, err := store.Open(l, d.Options.Registry.Drivers, store.Env{HostKeys: keys})
	return opened, keys, err
}

// Connect logs in at each of a target's locations or, for a node without any, tries its database or its keys.
// The error is for settings that allow no attempt.
func (d Draft) Connect(ctx context.Context, target Target) (checks []ConnectionCheck, err error) {
	inspected, locations, _, err := d.locations(target)
	if errors.Is(err, errNoLocation) && target.Setting == "" {
		return probe(ctx, inspected, target.Node)
	} else if err != nil {
		return nil, err
	}
	for _, location := range locations {
		if err := firstFault(location); err != nil {
			return nil, err
		}
		check, start := ConnectionCheck{Setting: location.Setting}, time.Now()
		at, keys, err := d.open(location.Location)
		if err == nil {
			check.URL = inspected.Redact(at.URL(""))
			check.Note, err = host.TryFolder(ctx, at, location.Setting != "" || target.Node == "")
			at.Close()
			check.HostKey = keys.shown(at.Location(), err)
			if check.HostKey != nil {
				check.HostKey.Address = inspected.Redact(check.HostKey.Address)
			}
		}
		check.Milliseconds = time.Since(start).Milliseconds()
		if err != nil {
			check.Error = inspected.Redact(err.Error())
		}
		checks = append(checks, check)
	}
	return checks, nil
}

func probe(ctx context.Context, inspected *runner.Flow, node string) (checks []ConnectionCheck, err error) {
	start := time.Now()
	probed, isProber, err := inspected.ProbeNode(ctx, node)
	if !isProber {
		return nil, errNoLocation
	}
	for _, check := range probed {
		checks = append(checks, ConnectionCheck{Error: check.Error, Note: check.Note, Milliseconds: time.Since(start).Milliseconds()})
	}
	return checks, err
}

// keyRecorder judges host keys by a flow's state, stores none, and notes what it sees.
type keyRecorder struct {
	known *state.Store
	mu    sync.Mutex
	key   HostKey
}

func (w *keyRecorder) Known(address string) (keyType, fingerprint string, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	stored, found, err := w.known.HostKey(address)
	if found && w.key.Status == "" {
		w.key = HostKey{address, stored.Type, stored.Fingerprint, "known"}
	}
	return stored.Type, stored.Fingerprint, err
}

func (w *keyRecorder) Remember(address, keyType, fingerprint string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.key = HostKey{address, keyType, fingerprint, "new"}
	return nil
}

func (w *keyRecorder) AcceptCommand(address, fingerprint string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.key.Fingerprint, w.key.Status = fingerprint, "changed"
	return "flowrun state accept-key FLOW " + address + " " + fingerprint
}

// shown returns the server's key, if the attempt, which ended in err, got far enough to tell.
func (w *keyRecorder) shown(l store.Location, err error) *HostKey {
	w.mu.Lock()
	defer w.mu.Unlock()
	if l.TransferProtocol == store.SFTP && l.HostKey != "" {
		w.key = HostKey{Address: l.Address(), Status: "known"}
		w.key.Type, w.key.Fingerprint, _ = store.ParseHostKey(l.HostKey) // validation has passed it
	}
	if w.key.Address != l.Address() || w.key.Status == "known" && errors.As(err, new(*store.ConnectError)) {
		return nil
	}
	return new(w.key)
}
