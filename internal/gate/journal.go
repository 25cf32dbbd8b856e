package gate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
)

// Notice tells a subscriber that something changed.
type Notice struct {
	Run      string
	Approval *event.Approval // opened, if its status is pending; else changed or closed
	Grants   bool            // with no Run, those of any run may have changed
	Control  bool            // control or status
	Marks    bool
	Excision *event.Excision

	delivered chan struct{} // closed once every subscriber has had it
}

// journal puts the gate's changes in one order, records them, and tells subscribers.
type journal struct {
	config Config

	// turn guards the fields below. It is held while appending to the ledger, so a
	// subscriber of the ledger must not call the gate.
	turn        sync.Mutex
	subscribers map[*func(Notice)]bool
	notices     []Notice // to deliver when the turn ends
	delivering  bool
}

func (j *journal) record(ctx context.Context, e ledger.Event, data event.Data) (int64, error) {
	seq, err := j.config.Ledger.Record(ctx, e, data)
	if err != nil {
		return 0, fmt.Errorf("record %s: %w", event.Kind(data), err)
	}
	return seq, nil
}

// Subscribe calls notify on every change until cancel is called. Notices come
// one at a time, in order and with no lock held; notify may call the gate, but
// must not wait for another notice, as a person's command does.
func (j *journal) Subscribe(notify func(Notice)) (cancel func()) {
	j.turn.Lock()
	defer j.turn.Unlock()
	j.subscribers[&notify] = true
	return func() {
		j.turn.Lock()
		defer j.turn.Unlock()
		delete(j.subscribers, &notify)
	}
}

// unlock ends the turn and then delivers the notices queued in it. If another
// goroutine is delivering, that one takes them, so that they keep their order.
func (j *journal) unlock() {
	defer j.turn.Unlock()
	if j.delivering {
		return
	}
	for j.delivering = true; len(j.notices) > 0; {
		notice, subscribers := j.notices[0], slices.Collect(maps.Keys(j.subscribers))
		j.notices = j.notices[1:]
		j.turn.Unlock()
		for _, notify := range subscribers {
			(*notify)(notice)
		}
		if notice.delivered != nil {
			close(notice.delivered)
		}
		j.turn.Lock()
	}
	j.delivering = false
}

// unlockHeard is unlock for a person's command, which must have taken effect
// when it returns: it also waits for notices that another goroutine delivers.
func (j *journal) unlockHeard(ctx context.Context) {
	if len(j.notices) == 0 {
		j.unlock()
		return
	}
	last := &j.notices[len(j.notices)-1]
	if last.delivered == nil {
		last.delivered = make(chan struct{})
	}
	heard := last.delivered
	j.unlock()
	select {
	case <-heard:
	case <-ctx.Done():
	}
}

func (j *journal) notify(n Notice) { j.notices = append(j.notices, n) }
