package run

import "sync"

// Slot keeps one value for each run, made at its first use and dropped with the
// run. The zero value is ready, and must not be copied.
type Slot[T any] struct {
	_ byte // distinct slots need distinct addresses
}

type cell[T any] struct {
	making sync.Mutex // held while the value is made
	value  *T         // guarded by the run's mu
}

func (s *Slot[T]) cell(r *Run) *cell[T] {
	r.mu.Lock()
	defer r.mu.Unlock()
	c, ok := r.slots[s].(*cell[T])
	if !ok {
		c = new(cell[T])
		r.slots[s] = c
	}
	return c
}

// Get returns the run's value, from create if it has none. An error is not kept.
func (s *Slot[T]) Get(r *Run, create func() (T, error)) (T, error) {
	c := s.cell(r)
	c.making.Lock()
	defer c.making.Unlock()
	if value, ok := s.Peek(r); ok {
		return value, nil
	}
	value, err := create()
	if err == nil {
		r.mu.Lock()
		c.value = &value
		r.mu.Unlock()
	}
	return value, err
}

// Peek returns the run's value if it has one. It never waits.
func (s *Slot[T]) Peek(r *Run) (value T, ok bool) {
	c := s.cell(r)
	r.mu.Lock()
	defer r.mu.Unlock()
	if c.value == nil {
		return value, false
	}
	return *c.value, true
}

// Drop forgets the run's value, so that the next Get makes another.
func (s *Slot[T]) Drop(r *Run) {
	c := s.cell(r)
	r.mu.Lock()
	defer r.mu.Unlock()
	c.value = nil
}
