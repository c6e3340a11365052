package pool

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flowrun/flowrun/store"
)

type conn struct{ closed atomic.Bool }

func (c *conn) Alive() bool { return !c.closed.Load() }
func (c *conn) Close() error {
	c.closed.Store(true)
	return nil
}

// exclusive returns a pool of four whose nth login ends as outcome says.
func exclusive(t *testing.T, outcome func(n int32) (*conn, error)) (*Pool[*conn], *atomic.Int32) {
	logins := new(atomic.Int32)
	p := New(Config[*conn]{Max: 4, Log: slog.New(slog.DiscardHandler), Connect: func(context.Context, bool) (*conn, error) {
		return outcome(logins.Add(1))
	}})
	t.Cleanup(func() { p.Close() })
	return p, logins
}

func TestARefusedLoginAnswersLaterCallsForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		refusal := errors.New("wrong password")
		p, logins := exclusive(t, func(int32) (*conn, error) { return nil, refusal })
		for _, want := range []int32{1, 1, 2} {
			if _, err := p.Get(t.Context(), 1, false); !errors.Is(err, refusal) || logins.Load() != want {
				t.Errorf("got %v after %d logins, want %d", err, logins.Load(), want)
			}
			time.Sleep(refusalMemory * 2 / 3)
		}
	})
}

func TestWithOneConnectionAllowedCallsTakeTurnsAndUrgentOnesGoFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, logins := exclusive(t, func(n int32) (*conn, error) {
			if n > 1 {
				return nil, errors.New("too many connections")
			}
			return new(conn), nil
		})
		first, _ := p.Get(t.Context(), 1, false)
		served := make(chan string, 3)
		for _, name := range []string{"a", "b", "urgent"} {
			go func() {
				if lease, err := p.Get(t.Context(), 1, name == "urgent"); err == nil {
					served <- name
					lease.Release()
				}
			}()
			synctest.Wait()
		}
		first.Release()
		if order := <-served + " " + <-served + " " + <-served; order != "urgent a b" || logins.Load() != 2 {
			t.Errorf("served %q with %d logins", order, logins.Load())
		}
	})
}

func TestAServerThatHangsUpAtOnceIsNotDialledWithoutEnd(t *testing.T) {
	p, logins := exclusive(t, func(int32) (*conn, error) {
		c := new(conn)
		return c, c.Close()
	})
	if _, err := p.Get(t.Context(), 1, false); !store.IsTransient(err) || logins.Load() != 1 {
		t.Errorf("got %v after %d logins", err, logins.Load())
	}
}
