package motion

import (
	"image"
	"iter"
	"time"
)

// distinct is how far apart two events must be not to tell of one change.
const distinct = 100 * time.Millisecond

type habit struct {
	last     time.Time
	restless bool
}

// habits remembers what changes by itself. One change at rest may be a slow
// effect of the last action, so it takes two; and a thing then stays restless
// for as long as it keeps changing, whether or not an action is under way.
type habits[K comparable] map[K]habit

func (h habits[K]) note(k K, now time.Time, again bool) { h[k] = habit{now, again} }

func (h habits[K]) changedBetween(k K, rested, now time.Time) bool {
	last := h[k].last
	return last.After(rested) && now.Sub(last) >= distinct && now.Sub(last) < memory
}

func (h habits[K]) restless(k K, now time.Time) bool {
	return h[k].restless && now.Sub(h[k].last) < memory
}

// renew takes note of a change in k if k is restless, and reports whether it is.
func (h habits[K]) renew(k K, now time.Time) bool {
	restless := h.restless(k, now)
	if restless {
		h.note(k, now, true)
	}
	return restless
}

func around(at image.Point, reach int) iter.Seq[image.Point] {
	return func(yield func(image.Point) bool) {
		for y := -reach; y <= reach; y++ {
			for x := -reach; x <= reach; x++ {
				if !yield(at.Add(image.Pt(x, y))) {
					return
				}
			}
		}
	}
}
