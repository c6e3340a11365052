package state

import (
	"errors"
	"sync"
	"time"
)

// visitLinger is how long a [Visitor] keeps the state open after its last use.
const visitLinger = 200 * time.Millisecond

// Visitor returns a Backend that has a flow's state open only while it is in use, and so never keeps
// the flow from starting. A flow that has never run has no records.
func Visitor(dataDir, flow string) Backend { return &visitor{dataDir: dataDir, flow: flow} }

type visitor struct {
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

func (v *visitor) Get(table Table, key string) (value []byte, err error) {
	err = v.use(func(b Backend) (err error) {
		value, err = b.Get(table, key)
		return err
	})
	return value, err
}

func (v *visitor) Scan(table Table, prefix string, visit func(key string, value []byte) bool) error {
	return v.use(func(b Backend) error { return b.Scan(table, prefix, visit) })
}

func (v *visitor) Tables() (tables []Table, err error) {
	err = v.use(func(b Backend) (err error) {
		tables, err = b.Tables()
		return err
	})
	return tables, err
}

func (v *visitor) Write(changes []Change) error {
	return v.use(func(b Backend) error { return b.Write(changes) })
}

func (*visitor) Close() error { return nil }
