package state

import (
	"errors"
	"sync"
	"time"
)

// visitLinger is how long a [Visitor] keeps the state open after its last use.
const visitLinger = 200 * time.Millisecond

// Visitor returns the state of a flow that is not running. It is open only while it is in use, and so
// never keeps the flow from starting. A flow that has never run has no records.
func Visitor(dataDir, flow string) *Store {
	v := &visitor{dataDir: dataDir, flow: flow}
	v.onDemand = v.use
	return NewShared(v, noneActive)
}

type visitor struct {
	onDemand
	dataDir, flow string

	mu    sync.Mutex
	open  Backend
	users int
}

func (v *visitor) use(work func(Backend) error) error {
	v.mu.Lock()
	if v.open == nil {
		visited, err := Visit(v.dataDir, v.flow)
		if err != nil {
			v.mu.Unlock()
			if errors.Is(err, ErrNoState) {
				return work(Memory())
			}
			return err
		}
		v.open = visited
	}
	v.users++
	open := v.open
	v.mu.Unlock()
	defer time.AfterFunc(visitLinger, v.leave)
	return work(open)
}

func (v *visitor) leave() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.users--
	if v.users == 0 {
		_ = v.open.Close() // every write is durable already
		v.open = nil
	}
}

func (*visitor) Close() error { return nil }
