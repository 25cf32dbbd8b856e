// Package awake is a clock that stands still while the host is suspended.
//
// Patience with a page, a command or a server is measured on it. Otherwise a
// closed lid, a paused virtual machine or a stopped process would use it all up,
// and work that is about to finish would be reported as timed out.
package awake

import (
	"context"
	"sync"
	"time"
)

const (
	// The clock is read at least every beat, so a much longer gap means that the process did not run.
	beat = time.Second
	gap  = 2 * beat
)

var clock struct {
	start sync.Once
	mu    sync.Mutex // guards the rest
	read  time.Time
	slept time.Duration
}

// Now returns the time, less all that was slept. Compare it only with others of this package.
func Now() time.Time {
	clock.start.Do(func() {
		clock.read = time.Now()
		go func() {
			for range time.Tick(beat) {
				Now()
			}
		}()
	})
	clock.mu.Lock()
	defer clock.mu.Unlock()
	now := time.Now()
	if since := now.Sub(clock.read); since > gap {
		clock.slept += since
	}
	clock.read = now
	return now.Add(-clock.slept)
}

// Since is [time.Since] on this clock.
func Since(t time.Time) time.Duration { return Now().Sub(t) }

// Until is [time.Until] on this clock.
func Until(t time.Time) time.Duration { return t.Sub(Now()) }

// AfterFunc calls f once the host has been awake for d. stop reports whether it prevented that.
func AfterFunc(d time.Duration, f func()) (stop func() bool) {
	var mu sync.Mutex // guards timer
	var timer *time.Timer
	began := Now()
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(d, func() {
		mu.Lock()
		left := d - Since(began)
		due := timer != nil && left <= 0
		if due {
			timer = nil
		} else if timer != nil {
			timer.Reset(left)
		}
		if mu.Unlock(); due {
			f()
		}
	})
	return func() bool {
		mu.Lock()
		defer mu.Unlock()
		pending := timer != nil
		if pending {
			timer.Stop()
			timer = nil
		}
		return pending
	}
}

// WithTimeout is [context.WithTimeout] on this clock.
func WithTimeout(parent context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	return WithTimeoutCause(parent, d, context.DeadlineExceeded)
}

// WithTimeoutCause is [context.WithTimeoutCause] on this clock.
func WithTimeoutCause(parent context.Context, d time.Duration, cause error) (context.Context, context.CancelFunc) {
	inner, cancel := context.WithCancelCause(parent)
	l := &limited{Context: inner, end: Now().Add(d), cause: cause, done: make(chan struct{})}
	end := sync.OnceFunc(func() { close(l.done) })
	stop := AfterFunc(d, func() { cancel(cause) })
	if context.AfterFunc(inner, end); inner.Err() != nil {
		end()
	}
	return l, func() {
		stop()
		cancel(nil)
		end()
	}
}

// limited has a channel of its own, so that contexts made from it ask it for their error.
type limited struct {
	context.Context
	end   time.Time
	cause error
	done  chan struct{}
}

func (l *limited) Done() <-chan struct{} { return l.done }

// Deadline supposes that the host stays awake.
func (l *limited) Deadline() (time.Time, bool) {
	own := time.Now().Add(Until(l.end))
	if outer, ok := l.Context.Deadline(); ok && outer.Before(own) {
		return outer, true
	}
	return own, true
}

func (l *limited) Err() error {
	err := l.Context.Err()
	if err != nil && context.Cause(l.Context) == l.cause { //nolint:errorlint // that very one
		return context.DeadlineExceeded
	}
	return err
}
