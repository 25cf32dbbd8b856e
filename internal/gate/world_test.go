package gate_test

import (
	"context"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/state/store"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

const owner = "person:owner"

// world is a gate on a real store and ledger, with a clock that tests move.
// When its test ends, its journal must replay.
type world struct {
	*gate.Gate
	t      testing.TB
	config gate.Config
	ahead  atomic.Int64
	opened chan event.Approval
	closed bool // the test closed the ledger
}

// redactor knows two passwords. The second is also a word of the journal's.
type redactor struct{}

func (redactor) Redact(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "hunter2", "[secret]"), "type_secret", "[secret]")
}

func newWorld(t testing.TB) *world {
	dir := t.TempDir()
	s, err := store.Open(filepath.Join(dir, "state.db"))
	must(t, err)
	l, err := ledger.Open(filepath.Join(dir, "ledger"), redactor{})
	must(t, err)
	w := &world{t: t, opened: make(chan event.Approval, 1000)}
	w.config = gate.Config{
		Store: s, Ledger: l, Redact: redactor{}.Redact,
		Now: func() time.Time { return time.Now().Add(time.Duration(w.ahead.Load())) },
	}
	w.restart()
	t.Cleanup(func() {
		if _, err := l.Verify(context.Background(), gate.Replay()); err != nil && !w.closed {
			t.Error(err)
		}
		_, _ = l.Close(), s.Close()
	})
	return w
}

// restart abandons the gate, as a killed host does, and opens another.
func (w *world) restart() {
	g, err := gate.New(w.t.Context(), w.config)
	must(w.t, err)
	w.Gate = g
	g.Subscribe(func(n gate.Notice) {
		if n.Approval != nil && n.Approval.Status == gate.Pending {
			w.opened <- *n.Approval
		}
	})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t testing.TB, err error, reason string) {
	t.Helper()
	if tool.Reason(err) != reason {
		t.Fatalf("got %v, want %s", err, reason)
	}
}

func (w *world) begin(access tool.Access, marks ...policy.Mark) *gate.Run {
	w.t.Helper()
	return w.start(gate.Spec{Access: access}, marks...)
}

func (w *world) start(spec gate.Spec, marks ...policy.Mark) *gate.Run {
	w.t.Helper()
	r, err := w.Begin(w.t.Context(), spec)
	must(w.t, err)
	for _, mark := range marks {
		must(w.t, r.Mark(w.t.Context(), mark, map[policy.Mark]string{policy.Outside: "https://news.example/a?token=1", policy.Private: "/docs/pay.txt"}[mark]))
	}
	return r
}

func post(target, body string) gate.Action {
	return gate.Action{
		Action: policy.Action{Capability: policy.External, Verb: "POST", Target: target, Shape: "POST " + target + " {text}"},
		Fields: []event.Field{{Name: "text", Value: body}}, Held: true, Surface: "browser",
	}
}

func read(address, step string) gate.Action {
	return gate.Action{Action: policy.Action{Capability: policy.Site, Verb: "read", Target: address}, Step: step, Held: step == ""}
}

// asking is a call that waits on an approval.
type asking struct {
	event.Approval
	giveUp func()
	done   chan struct{}
	permit *gate.Permit
	err    error
}

func (a *asking) result() (*gate.Permit, error) {
	<-a.done
	return a.permit, a.err
}

func (a *asking) refusal() error {
	_, err := a.result()
	return err
}

func (w *world) asks(r *gate.Run, a gate.Action, reason string) *asking {
	w.t.Helper()
	ctx, cancel := context.WithCancel(w.t.Context())
	call := &asking{giveUp: cancel, done: make(chan struct{})}
	go func() {
		defer close(call.done)
		call.permit, call.err = r.Authorize(ctx, a)
	}()
	w.t.Cleanup(func() { <-call.done })
	select {
	case call.Approval = <-w.opened:
	case <-call.done:
		w.t.Fatalf("%s %s did not ask: %v", a.Verb, a.Target, call.err)
	}
	if call.Reason != reason {
		w.t.Fatalf("%s %s asked for the reason %s, want %s", a.Verb, a.Target, call.Reason, reason)
	}
	return call
}

// approved asks, answers yes, and returns the permit.
func (w *world) approved(r *gate.Run, a gate.Action, reason string, answer event.Answer) *gate.Permit {
	w.t.Helper()
	call := w.asks(r, a, reason)
	must(w.t, w.Approve(w.t.Context(), call.Person, call.ID, answer))
	permit, err := call.result()
	must(w.t, err)
	return permit
}

func (w *world) passes(r *gate.Run, a gate.Action) *gate.Permit {
	w.t.Helper()
	permit, err := w.unasked(r, a)
	must(w.t, err)
	return permit
}

func (w *world) denies(r *gate.Run, a gate.Action, reason string) {
	w.t.Helper()
	_, err := w.unasked(r, a)
	refused(w.t, err, reason)
}

// unasked gives up at once if the person is asked, which shows as approval_stale.
func (w *world) unasked(r *gate.Run, a gate.Action) (*gate.Permit, error) {
	ctx, cancel := context.WithCancel(w.t.Context())
	cancel()
	return r.Authorize(ctx, a)
}

func (w *world) grant(grants ...policy.Grant) []policy.Grant {
	w.t.Helper()
	added, err := w.AddGrants(w.t.Context(), owner, grants...)
	must(w.t, err)
	return added
}
