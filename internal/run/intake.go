package run

import (
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/belay-host/belay/tool"
)

// What one run's door takes in. An agent in a loop would otherwise fill the
// ledger's disk, and calls that wait for the run's turn the host's memory.
const (
	callRate  = 100 // a second, once the burst is spent
	callBurst = 5000
	maxQueued = 64 << 20  // bytes of calls that have no answer yet
	leastCall = 256 << 10 // what the smallest of them counts as
)

type intake struct {
	pace   *rate.Limiter
	queued *semaphore.Weighted
}

func newIntake() intake {
	return intake{rate.NewLimiter(callRate, callBurst), semaphore.NewWeighted(maxQueued)}
}

// admit takes a call of size bytes, or of unknown size if that is negative,
// before any of it is read. done is called once it has been answered.
func (i intake) admit(size int64) (done func(), err error) {
	switch {
	case size > maxCall:
		return nil, tool.Fail("too_large", "a call has at most %d MB. Send less at a time.", maxCall>>20)
	case size < 0:
		size = maxCall
	}
	size = max(size, leastCall)
	if !i.pace.Allow() {
		return nil, tool.Fail("too_many_calls", "this run makes more than %d calls a second, and this one did not run. Slow down.", callRate)
	}
	if !i.queued.TryAcquire(size) {
		return nil, tool.Fail("too_many_calls", "too many of this run's calls have no answer yet, and this one did not run. Wait for them.")
	}
	return func() { i.queued.Release(size) }, nil
}
