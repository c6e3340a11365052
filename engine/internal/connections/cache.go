// Package connections opens the stores of one flow, and keeps their connections between runs.
package connections

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
)

// Config is what a Cache knows of its flow.
type Config struct {
	Flow string
	host.Options
	Drivers store.Drivers
	Log     *slog.Logger
	Redact  func(string) string
}

// Cache holds a flow's open stores. Locations that differ only in their folder share one driver,
// so that MaxConnections applies to the flow as a whole. It is safe for concurrent use.
type Cache struct {
	Config
	state atomic.Pointer[state.Store] // for host keys

	mu       sync.Mutex
	data     batch.Place
	declared []declaredLocation
	sessions map[string]*session
	byRef    map[string]store.Location // the latest location opened under each reference
}

// session is a driver, with the stores that use it.
type session struct {
	driver        store.Driver
	stores        map[string]batch.Place // by folder
	stayConnected float64                // in seconds; for ever if negative
	idle          *time.Timer
}

// Open returns the store at a location.
func (c *Cache) Open(l store.Location) (batch.Place, error) {
	drivers := c.Drivers
	if s := c.Sandbox; s != nil && s.Drivers != nil {
		drivers = s.Drivers(drivers)
	}
	if s := c.Sandbox; s != nil && s.Relocate != nil {
		l = s.Relocate(l)
	}
	l, err := l.Resolve()
	if err = cmp.Or(err, c.Reachable(l)); err != nil {
		return batch.Place{}, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	server := l
	server.RemotePath = ""
	key, _ := json.Marshal(server) // plain data
	s := c.sessions[string(key)]
	if s == nil {
		s = &session{stores: map[string]batch.Place{}, stayConnected: l.StayConnectedSeconds}
	} else if place, ok := s.stores[l.RemotePath]; ok {
		return place, nil
	}
	if newDriver := drivers[l.TransferProtocol]; newDriver != nil {
		drivers = store.Drivers{l.TransferProtocol: func(l store.Location, env store.Env) (_ store.Driver, err error) {
			if s.driver == nil {
				s.driver, err = newDriver(l, env)
			}
			return s.driver, err
		}}
	}
	opened, err := store.Open(l, drivers, store.Env{Log: c.Log, HostKeys: hostKeys{c}})
	if err != nil {
		return batch.Place{}, err
	}
	if c.sessions == nil {
		c.sessions, c.byRef = map[string]*session{}, map[string]store.Location{}
	}
	place := batch.Place{Store: opened, Ref: c.reference(l)}
	c.sessions[string(key)], s.stores[l.RemotePath], c.byRef[place.Ref] = s, place, l
	return place, nil
}

func (c *Cache) dataFolder() (_ batch.Place, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.data.Store == nil {
		l := store.Defaults()
		l.TransferProtocol, l.RemotePath = store.Local, c.DataDir
		c.data.Store, err = store.Open(l, c.Drivers, store.Env{Log: c.Log})
	}
	return c.data, err
}

// Reachable refuses, on a cluster, a folder that only this machine may have. What a run had staged
// there would be missing for the next, and so pass for published.
func (c *Cache) Reachable(l store.Location) error {
	if c.Shared == nil {
		return nil
	}
	l, err := l.Resolve()
	if err != nil || l.TransferProtocol != store.Local {
		return nil // whoever resolves it for use reports that
	}
	data, dataErr := filepath.Abs(c.DataDir)
	folder, folderErr := filepath.Abs(l.RemotePath)
	if below, err := filepath.Rel(data, folder); errors.Join(err, dataErr, folderErr) == nil && filepath.IsLocal(below) {
		return nil
	}
	return fmt.Errorf("on a cluster, a Local folder has to lie in the data folder %s, which all workers share; mount %s there on every worker, or reach it through a server", data, folder)
}

// BeginRun keeps idle connections open until EndRun. Host keys are kept in the given state.
func (c *Cache) BeginRun(saved *state.Store) {
	c.state.Store(saved)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.sessions {
		s.keep()
	}
}

func (s *session) keep() {
	if s.idle != nil {
		s.idle.Stop()
		s.idle = nil
	}
}

// EndRun closes each session now, later or never, as its StayConnectedSeconds says.
func (c *Cache) EndRun() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.byRef)
	for key, s := range c.sessions {
		clear(s.stores) // folders that an expression picks must not pile up
		if s.stayConnected == 0 {
			c.drop(key)
		} else if s.stayConnected > 0 {
			var idle *time.Timer
			idle = time.AfterFunc(time.Duration(s.stayConnected*float64(time.Second)), func() {
				c.mu.Lock()
				defer c.mu.Unlock()
				if s.idle == idle {
					c.drop(key)
				}
			})
			s.idle = idle
		}
	}
}

// CloseAtEndOfRun is Close for the middle of a run, which may still use the stores that it has opened.
func (c *Cache) CloseAtEndOfRun() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.byRef)
	for _, s := range c.sessions {
		s.stayConnected = 0
	}
}

// Close closes all sessions.
func (c *Cache) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key := range c.sessions {
		c.drop(key)
	}
}

func (c *Cache) drop(key string) {
	c.sessions[key].keep()
	c.sessions[key].driver.Close()
	delete(c.sessions, key)
}
