package sftp

import (
	"context"
)

// await runs call in the background, since the library heeds no context. If ctx ends first, abandon,
// unless it is nil, gets what a successful call returns later.
func await[T any](ctx context.Context, call func() (T, error), abandon func(T)) (none T, _ error) {
	var value T
	done := make(chan error)
	go func() {
		var err error
		value, err = call()
		select {
		case done <- err:
		case <-ctx.Done():
			if err == nil && abandon != nil {
				abandon(value)
			}
		}
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
