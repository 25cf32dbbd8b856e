package run

import (
	"sync"
	"sync/atomic"
)

// Slot keeps one value for each run, made at its first use and dropped with the
// run. The zero value is ready, and must not be copied.
type Slot[T any] struct {
	_ byte // distinct slots need distinct addresses
}

type cell[T any] struct {
	making sync.Mutex // held while the value is made
	value  atomic.Pointer[T]
}

func (s *Slot[T]) cell(r *Run) *cell[T] {
	c, _ := r.slots.LoadOrStore(s, new(cell[T]))
	return c.(*cell[T])
}

// Get returns the run's value, from create if it has none. An error is not kept.
func (s *Slot[T]) Get(r *Run, create func() (T, error)) (T, error) {
	c := s.cell(r)
	c.making.Lock()
	defer c.making.Unlock()
	if value := c.value.Load(); value != nil {
		return *value, nil
	}
	value, err := create()
	if err == nil {
		c.value.Store(&value)
	}
	return value, err
}

// Peek returns the run's value if it has one. It never waits.
func (s *Slot[T]) Peek(r *Run) (value T, ok bool) {
	if kept := s.cell(r).value.Load(); kept != nil {
		return *kept, true
	}
	return value, false
}

// Drop forgets the run's value, so that the next Get makes another.
func (s *Slot[T]) Drop(r *Run) { s.cell(r).value.Store(nil) }
