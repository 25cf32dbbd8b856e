package gate_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

func TestCommandHasTakenEffectOnReturnThoughASubscriberWasBusy(t *testing.T) {
	ctx := t.Context()
	site := policy.Grant{Capability: policy.Site, Resource: "b.example", Scope: policy.Global}
	for name, command := range map[string]func(w *world, r *gate.Run, id string) error{
		"approve": func(w *world, _ *gate.Run, id string) error { return w.Approve(ctx, gate.Owner, id, event.Answer{}) },
		"deny":    func(w *world, _ *gate.Run, id string) error { return w.Deny(ctx, gate.Owner, id, false) },
		"pause":   func(_ *world, r *gate.Run, _ string) error { return r.SetControl(ctx, owner, event.Paused) },
		"grant": func(w *world, _ *gate.Run, _ string) error {
			_, err := w.AddGrants(ctx, owner, site)
			return err
		},
		"revoke": func(w *world, _ *gate.Run, _ string) error {
			_, err := w.Revoke(ctx, owner, func(g policy.Grant) bool { return g.Resource == site.Resource })
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			r := w.begin(tool.Access{})
			w.grant(site)
			var heard atomic.Bool
			busy, free := make(chan string), make(chan struct{})
			w.Subscribe(func(n gate.Notice) {
				if n.Approval != nil && n.Approval.Status == gate.Pending {
					busy <- n.Approval.ID
					<-free
					return
				}
				heard.Store(true)
			})
			asked := make(chan struct{})
			go func() {
				defer close(asked)
				_, _ = r.Authorize(ctx, post("a.example/notes", "x"))
			}()
			id := <-busy
			time.AfterFunc(50*time.Millisecond, func() { close(free) })
			if must(t, command(w, r, id)); !heard.Load() {
				t.Error("it returned before the subscriber had heard of it")
			}
			must(t, r.End(ctx, owner, gate.Stopped))
			<-asked
		})
	}
}
