package browser

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/belay-host/belay/internal/state/awake"
	"github.com/belay-host/belay/tool"
)

// monitor is a lock on whose state one can wait. Events are handled under it,
// so nothing waits for the browser while holding it.
type monitor struct {
	sync.Mutex
	wake chan struct{} // closed and replaced after each change
	dead bool

	exceeded func() error // the limit for which the sandbox was ended, if any
}

// update changes the guarded state, and wakes whoever waits on it.
func (m *monitor) update(change func()) {
	m.Lock()
	defer m.Unlock()
	change()
	close(m.wake)
	m.wake = make(chan struct{})
}

// locked returns what read finds in the guarded state.
func locked[T any](m sync.Locker, read func() T) T {
	m.Lock()
	defer m.Unlock()
	return read()
}

func (m *monitor) errDead() error {
	if limit := m.exceeded(); limit != nil {
		return tool.Fail("browser_ended", "%s Call open for a fresh browser.", tool.ReplyTo(limit).Summary)
	}
	return tool.Fail("browser_ended", "the browser has ended, and an action under way may have happened. Call open for a fresh one.")
}

// until waits for a condition on the guarded state, and reports whether it came about.
func (m *monitor) until(ctx context.Context, patience time.Duration, holds func() bool) (bool, error) {
	err := m.race(ctx, nil, patience, holds)
	if met := errors.Is(err, errInterrupted); met || errors.Is(err, errOverdue) {
		return met, nil
	}
	return false, err
}

var (
	errInterrupted = errors.New("the page cannot answer now")
	errOverdue     = errors.New("the page did not answer in time")
)

// race waits for done, unless interrupt holds of the guarded state first.
func (m *monitor) race(ctx context.Context, done <-chan struct{}, patience time.Duration, interrupt func() bool) error {
	overdue := make(chan struct{})
	defer awake.AfterFunc(patience, func() { close(overdue) })()
	for {
		m.Lock()
		dead, stop, wake := m.dead, interrupt(), m.wake
		m.Unlock()
		if dead {
			return m.errDead()
		}
		select {
		case <-done:
			return nil
		default:
		}
		if stop {
			return errInterrupted
		}
		select {
		case <-done:
			return nil
		case <-wake:
		case <-overdue:
			return errOverdue
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
