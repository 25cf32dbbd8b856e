package proxytest

import (
	"context"
	"sync/atomic"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy/cause"
	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/screen"
)

// worker stands for a browser whose pages report nothing, as a worker does not.
// Its sockets talk by themselves until the first input.
// In a takeover, all that it sends is the person's.
type worker struct {
	touched atomic.Bool
	person  atomic.Int64
}

func (w *worker) Hand(n int, person bool) {
	if w.touched.Store(true); person {
		w.person.Store(int64(n))
	}
}

func (*worker) Announced(int, string) bool { return false }
func (*worker) Parked(string, string)      {}
func (*worker) Scripted(string) bool       { return false }

func (w *worker) Trace(_ context.Context, s screen.Sent) screen.Trace {
	if hand := w.person.Load(); hand > 0 {
		return screen.Trace{Hand: int(hand), Sure: true, Handled: true}
	}
	own := s.Method == request.WebSocket && !w.touched.Load()
	return screen.Trace{Sure: own, Untouched: own}
}

// TakeOver gives the box to the person.
func (b *Box) TakeOver() {
	Must(b.t, b.Run.SetControl(context.Background(), gate.Actor(gate.Owner), event.TakenOver))
	b.causes.SetTakenOver(true) // the proxy does so too, a moment later
}

// Press tells the proxy that the agent has pressed a button in the box.
func (b *Box) Press(label string) {
	b.causes.Begin(cause.Act{Action: screen.Action{Verb: "click"}, Step: "s1", Label: label})()
}

// Refusals returns what the agent would be told was refused.
func (b *Box) Refusals() []error {
	own, earlier := b.causes.Refusals("s1")
	return append(own, earlier...)
}
