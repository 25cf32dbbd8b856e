// Package health remembers which routes and plugins failed lately.
//
// A failure starts a rest, which doubles with each further one. What is resting
// is passed over while something else can do the work. One success ends it.
package health

import (
	"sync"
	"time"
)

const (
	firstRest   = 15 * time.Second
	longestRest = 5 * time.Minute
)

// Status is how something has fared since the host started.
type Status struct {
	State    string    `json:"state" enum:"untried,healthy,failing"`
	Failures int       `json:"failures,omitempty" doc:"In a row"`
	Cause    string    `json:"cause,omitempty"`
	At       time.Time `json:"at,omitzero"`
}

// Resting reports whether the last failure is too recent to try again.
func (s Status) Resting(now time.Time) bool {
	return s.Failures > 0 && now.Sub(s.At) < min(firstRest<<min(s.Failures-1, 8), longestRest)
}

// Board holds statuses by name. The zero value is ready.
type Board struct {
	mu       sync.Mutex
	statuses map[string]Status
}

// Worked notes a success.
func (b *Board) Worked(name string) {
	b.update(name, func(Status) Status { return Status{State: "healthy", At: time.Now()} })
}

// Failed notes a failure.
func (b *Board) Failed(name, cause string) {
	b.update(name, func(s Status) Status {
		return Status{State: "failing", Failures: s.Failures + 1, Cause: cause, At: time.Now()}
	})
}

func (b *Board) update(name string, change func(Status) Status) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.statuses == nil {
		b.statuses = map[string]Status{}
	}
	b.statuses[name] = change(b.statuses[name])
}

// Status returns how name has fared.
func (b *Board) Status(name string) Status {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s, ok := b.statuses[name]; ok {
		return s
	}
	return Status{State: "untried"}
}
