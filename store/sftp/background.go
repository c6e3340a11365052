package sftp

import (
	"context"
	"time"
)

// workers hands tasks to goroutines that are idle. The library waits for each reply, so every request in flight
// needs one, and a new one would spend more on growing its stack than a small file costs.
type workers chan func()

func (w workers) run(task func()) {
	select {
	case w <- task:
	default:
		go w.work(task)
	}
}

func (w workers) work(task func()) {
	const linger = 50 * time.Millisecond
	idle := time.NewTimer(linger)
	for {
		task()
		idle.Reset(linger)
		select {
		case task = <-w:
		case <-idle.C:
			return
		}
	}
}

// await runs call in the background, since the library heeds no context. If ctx ends first, abandon,
// unless it is nil, gets what a successful call returns later.
func await[T any](ctx context.Context, w workers, call func() (T, error), abandon func(T)) (none T, _ error) {
	var value T
	done := make(chan error)
	w.run(func() {
		var err error
		value, err = call()
		select {
		case done <- err:
		case <-ctx.Done():
			if err == nil && abandon != nil {
				abandon(value)
			}
		}
	})
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
