package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"sync/atomic"
	"time"
)

const (
	// maxBackoff ends the doubling of the wait between attempts.
	maxBackoff = time.Minute
	// maxExcusedFailures bounds the failures that are excused because other calls got through.
	maxExcusedFailures = 100
)

// retrier repeats the calls to one server, as a location's Retries, RetryIntervalSeconds and RetryableErrors say.
type retrier struct {
	location Location
	log      *slog.Logger
	server   string        // for the log
	progress atomic.Uint64 // goes up whenever any call gets somewhere
	ramp     ramp
}

// Retry calls try until its error is not [Transient], or retries are used up. The wait between two
// attempts doubles each time. It is for a server that is no store.
func Retry(ctx context.Context, retries int, firstWaitSeconds float64, try func() error) error {
	r := retrier{location: Location{Retries: retries, RetryIntervalSeconds: firstWaitSeconds}, log: slog.New(slog.DiscardHandler)}
	return r.retry(ctx, nil, try)
}

// retry calls try until it succeeds, fails for good, or has used up Retries.
//
// One lost connection fails hundreds of calls that did nothing wrong. So Retries counts only failures
// between which the whole store stood still, as it does when the server is dead. Done, if given, is how
// far this call has come: when it grows, the call starts afresh.
func (r *retrier) retry(ctx context.Context, done *int64, try func() error) error {
	var failures, excused int
	var doneBefore int64
	progress := r.progress.Load()
	for attempts := 1; ; attempts++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		var err error
		if attempts == 1 {
			err = try()
		} else {
			err = r.ramp.run(ctx, try)
		}
		switch {
		case err == nil:
			r.progress.Add(1)
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case !r.retryable(err) || errors.As(err, new(exhausted)):
			return err
		}
		now := r.progress.Load()
		if done != nil && *done > doneBefore {
			doneBefore, failures, excused = *done, 0, 0
		} else if now != progress && failures > 0 && excused < maxExcusedFailures {
			failures = 0
			excused++
		}
		progress = now
		if failures >= r.location.Retries {
			if attempts > 1 {
				err = fmt.Errorf("%w (tried %d times)", err, attempts)
			}
			return Transient(err)
		}
		r.log.Debug("trying again", "store", r.server, "error", err)
		_ = Sleep(ctx, r.backoff(failures)) // the loop begins with a look at ctx
		failures++
	}
}

// Sleep waits, and fails as soon as ctx has ended.
func Sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// exhausted is the fault of a request that has had its retries.
type exhausted struct{ error }

func (s exhausted) Unwrap() error { return s.error }

func (r *retrier) retryRequest(ctx context.Context, try func() error) error {
	err := r.retry(ctx, nil, try)
	if IsTransient(err) {
		return exhausted{err}
	}
	return err
}

func (r *retrier) backoff(failures int) time.Duration {
	first := r.location.RetryIntervalSeconds
	return seconds(max(first, min(first*float64(int(1)<<min(failures, 30)), maxBackoff.Seconds())))
}

func (r *retrier) retryable(err error) bool {
	if IsTransient(err) {
		return true
	}
	if neverSent(err) || errors.As(err, new(unrelatedError)) || errors.Is(err, ErrChanged) {
		return false
	}
	for _, text := range r.location.RetryableErrors {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		pattern := regexp.QuoteMeta(text)
		if strings.Trim(text, "0123456789") == "" {
			pattern = `\b` + pattern + `\b` // the code 4 is not in 450
		}
		if found, _ := regexp.MatchString("(?i)"+pattern, err.Error()); found {
			return true
		}
	}
	return false
}

// neverSent reports whether a call failed for want of a session.
func neverSent(err error) bool { return errors.As(err, new(*ConnectError)) }

// refused reports whether the server answered a call, and said no.
func refused(err error) bool { return err != nil && !IsTransient(err) && !neverSent(err) }

// replyLost reports whether a failed call may have taken effect.
func replyLost(err error) bool { return IsTransient(err) && !neverSent(err) }
