package gate

import (
	"context"
	"maps"
	"slices"
)

// Notice tells a subscriber that something changed.
type Notice struct {
	Run      string
	Approval *Approval // opened, if its status is pending; else changed or closed
	Grants   bool      // with no Run, those of any run may have changed
	Control  bool      // control or status
	Marks    bool
	Excision *Excision

	delivered chan struct{} // closed once every subscriber has had it
}

// Subscribe calls notify on every change until cancel is called. Notices come
// one at a time, in order and with no lock held; notify may call the gate, but
// must not wait for another notice, as a person's command does.
func (g *Gate) Subscribe(notify func(Notice)) (cancel func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.subscribers[&notify] = true
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.subscribers, &notify)
	}
}

// unlock releases mu and then delivers the notices queued under it. If another
// goroutine is delivering, that one takes them, so that they keep their order.
func (g *Gate) unlock() {
	defer g.mu.Unlock()
	if g.delivering {
		return
	}
	for g.delivering = true; len(g.notices) > 0; {
		notice, subscribers := g.notices[0], slices.Collect(maps.Keys(g.subscribers))
		g.notices = g.notices[1:]
		g.mu.Unlock()
		for _, notify := range subscribers {
			(*notify)(notice)
		}
		if notice.delivered != nil {
			close(notice.delivered)
		}
		g.mu.Lock()
	}
	g.delivering = false
}

// unlockHeard is unlock for a person's command, which must have taken effect
// when it returns: it also waits for notices that another goroutine delivers.
func (g *Gate) unlockHeard(ctx context.Context) {
	if len(g.notices) == 0 {
		g.unlock()
		return
	}
	last := &g.notices[len(g.notices)-1]
	if last.delivered == nil {
		last.delivered = make(chan struct{})
	}
	heard := last.delivered
	g.unlock()
	select {
	case <-heard:
	case <-ctx.Done():
	}
}

func (g *Gate) notify(n Notice) { g.notices = append(g.notices, n) }
