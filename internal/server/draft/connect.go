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

// locations returns a target's locations, of which there is at least one.
func (d Draft) locations(target Target) (inspected *runner.Flow, sites []host.Location, settings any, err error) {
	for _, p := range d.Refused {
		if p.Node == "" || strings.EqualFold(p.Node, target.Node) { // a login without it might lock the account
			return nil, nil, nil, fmt.Errorf("%s: %s", p.Setting, p.Message)
		}
	}
	inspected, problems := runner.Inspect(d.Path, d.Content, d.Options)
	if inspected == nil {
		return nil, nil, nil, problems
	}
	sites, settings, err = inspected.Locations(target.Node, target.Connection)
	sites = slices.DeleteFunc(sites, func(s host.Location) bool {
		return target.Setting != "" && !strings.EqualFold(s.Setting, target.Setting)
	})
	if err == nil && len(sites) == 0 {
		err = errors.New("this node names no server or connection")
	}
	return inspected, sites, settings, err
}

func firstFault(site host.Location) error {
	for _, setting := range slices.Sorted(maps.Keys(site.Faults)) {
		return fmt.Errorf("%s: %s", strings.TrimPrefix(site.Setting+"."+setting, "."), site.Faults[setting])
	}
	return nil
}

func (d Draft) open(l store.Location) (*store.Store, *keyWitness, error) {
	l.Retries = 0 // someone is waiting
	keys := &keyWitness{known: d.State}
	opened, err := store.Open(l, d.Options.Registry.Drivers, store.Env{HostKeys: keys})
	return opened, keys, err
}

// Connect logs in at each of a target's locations. The error is for settings that allow no attempt.
func (d Draft) Connect(ctx context.Context, target Target) (checks []ConnectionCheck, err error) {
	inspected, sites, _, err := d.locations(target)
	if err != nil {
		return nil, err
	}
	for _, site := range sites {
		if err := firstFault(site); err != nil {
			return nil, err
		}
		check, start := ConnectionCheck{Setting: site.Setting}, time.Now()
		at, keys, err := d.open(site.Location)
		if err == nil {
			check.URL = inspected.Redact(at.URL(""))
			check.Note, err = host.TryFolder(ctx, at, site.Setting != "" || target.Node == "")
			at.Close()
			if check.HostKey = keys.shown(at.Location(), err); check.HostKey != nil {
				check.HostKey.Address = inspected.Redact(check.HostKey.Address)
			}
		}
		if check.Milliseconds = time.Since(start).Milliseconds(); err != nil {
			check.Error = inspected.Redact(err.Error())
		}
		checks = append(checks, check)
	}
	return checks, nil
}

// keyWitness judges host keys by a flow's state, stores none, and notes what it sees.
type keyWitness struct {
	known *state.Store
	mu    sync.Mutex
	key   HostKey
}

func (w *keyWitness) Known(address string) (keyType, fingerprint string, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	stored, found, err := w.known.HostKey(address)
	if found && w.key.Status == "" {
		w.key = HostKey{address, stored.Type, stored.Fingerprint, "known"}
	}
	return stored.Type, stored.Fingerprint, err
}

func (w *keyWitness) Remember(address, keyType, fingerprint string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.key = HostKey{address, keyType, fingerprint, "new"}
	return nil
}

func (w *keyWitness) AcceptCommand(address, fingerprint string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.key.Fingerprint, w.key.Status = fingerprint, "changed"
	return "flowrun state accept-key FLOW " + address + " " + fingerprint
}

// shown returns the server's key, if the attempt, which ended in err, got far enough to tell.
func (w *keyWitness) shown(l store.Location, err error) *HostKey {
	w.mu.Lock()
	defer w.mu.Unlock()
	if l.TransferProtocol == store.SFTP && l.HostKey != "" {
		w.key = HostKey{Address: l.Address(), Status: "known"}
		w.key.Type, w.key.Fingerprint, _ = store.ParseHostKey(l.HostKey) // validation has passed it
	}
	if w.key.Status == "" || w.key.Status == "known" && errors.As(err, new(*store.ConnectError)) {
		return nil
	}
	return new(w.key)
}
