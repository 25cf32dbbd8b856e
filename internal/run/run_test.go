package run

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/state/store"
	"github.com/belay-host/belay/ladder"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// rig is a manager over a real gate and ledger. Its `click` is an external
// write to its target, and its `snapshot` a read.
type rig struct {
	*Manager
	t     *testing.T
	run   *Run
	acted atomic.Int32
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newRig(t *testing.T, wait time.Duration) *rig {
	dir := t.TempDir()
	book, state := must(ledger.Open(dir, nil)), must(store.Open(filepath.Join(dir, "state.db")))
	g := must(gate.New(t.Context(), gate.Config{Store: state, Ledger: book}))
	r := &rig{t: t, Manager: NewManager(Config{Gate: g, Ledger: book, Redact: strings.NewReplacer("hunter2", "[redacted]").Replace})}
	t.Cleanup(func() {
		r.Close(context.Background())
		_, _ = state.Close(), book.Close()
	})
	r.Handle("click", func(ctx context.Context, s *Step) (tool.Reply, error) {
		target, _ := s.Call.Args["target"].(string)
		permit, err := s.Authorize(ctx, gate.Action{Summary: "POST " + target, Action: policy.Action{
			Capability: policy.External, Verb: "POST", Target: "site.test/" + target, Risk: tool.R3,
		}})
		if err != nil {
			return tool.Reply{}, err
		}
		r.acted.Add(1)
		return tool.Reply{Outcome: tool.Changed, Body: "sent " + target}, permit.Settle(ctx, event.Done, "")
	})
	r.Handle("snapshot", func(context.Context, *Step) (tool.Reply, error) {
		return tool.Reply{Outcome: tool.OK, Body: "balance 512, hunter2"}, nil
	})
	r.run = must(r.Start(t.Context(), Options{Wait: wait, Spec: gate.Spec{Access: tool.Access{Allow: []string{"POST site.test/free"}}}}))
	return r
}

func (r *rig) do(want tool.Outcome, name string, args map[string]any) tool.Reply {
	r.t.Helper()
	reply := r.run.Do(r.t.Context(), tool.Call{Tool: name, Args: args})
	if reply.Outcome != want {
		r.t.Fatalf("%s: want %s, got %s", name, want, reply)
	}
	return reply
}

func (r *rig) approve(id string) {
	r.t.Helper()
	if err := r.cfg.Gate.Approve(r.t.Context(), gate.Owner, id, event.Answer{}); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) control(to event.Control) {
	r.t.Helper()
	if err := r.run.Gate.SetControl(r.t.Context(), "person:owner", to); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) states() (states []ladder.State) {
	for e, err := range r.cfg.Ledger.Events(r.t.Context(), ledger.Query{Kinds: []string{"transition"}}) {
		var tr event.Transition
		if err := errors.Join(err, json.Unmarshal(e.Data, &tr)); err != nil {
			r.t.Fatal(err)
		}
		states = append(states, ladder.State(tr.To))
	}
	return states
}

type args = map[string]any

func TestParkedCallActsOnceWhenApproved(t *testing.T) {
	r := newRig(t, 0)
	id := r.do(tool.Pending, "click", args{"target": "notes"}).Approval
	if again := r.do(tool.Pending, "click", args{"target": "notes"}).Approval; again != id {
		t.Fatalf("repeating the call asked again: %s, then %s", id, again)
	}
	r.do(tool.OK, "snapshot", nil)
	r.do(tool.Pending, "wait", args{"approval": id})
	if r.acted.Load() != 0 {
		t.Fatal("it acted before the approval")
	}
	r.approve(id)
	for range 2 {
		if reply := r.do(tool.Changed, "wait", args{"approval": id}); reply.Body != "sent notes" || r.acted.Load() != 1 {
			t.Fatalf("got %s after %d acts", reply, r.acted.Load())
		}
	}
	want := []ladder.State{ladder.Captured, ladder.Planned, ladder.Approval, ladder.Planned, ladder.Acted, ladder.Changed}
	if got := r.states(); !slices.Equal(got, want) {
		t.Fatalf("went through %v, want %v", got, want)
	}
}

func TestDeniedCallStops(t *testing.T) {
	r := newRig(t, 0)
	id := r.do(tool.Pending, "click", args{"target": "notes"}).Approval
	if err := r.cfg.Gate.Deny(t.Context(), gate.Owner, id, false); err != nil {
		t.Fatal(err)
	}
	r.do(tool.Denied, "wait", args{"approval": id})
	if got := r.states(); r.acted.Load() != 0 || got[len(got)-1] != ladder.Stopped {
		t.Fatalf("%d acts, states %v", r.acted.Load(), got)
	}
}

func TestCallWaitsForAPromptAnswer(t *testing.T) {
	r := newRig(t, time.Hour)
	r.cfg.Gate.Subscribe(func(n gate.Notice) {
		if a := n.Approval; a != nil && a.Status == gate.Pending {
			go func() { _ = r.cfg.Gate.Approve(t.Context(), gate.Owner, a.ID, event.Answer{}) }()
		}
	})
	r.do(tool.Changed, "click", args{"target": "notes"})
}

func TestCancelledCallWithdrawsItsApproval(t *testing.T) {
	r := newRig(t, time.Hour)
	ctx, cancel := context.WithCancel(t.Context())
	r.cfg.Gate.Subscribe(func(gate.Notice) { cancel() })
	reply := r.run.Do(ctx, tool.Call{Tool: "click", Args: args{"target": "notes"}})
	if left := must(r.cfg.Gate.Approvals(t.Context())); reply.Outcome.Worked() || len(left) != 0 || r.acted.Load() != 0 {
		t.Fatalf("got %s, with %d approvals left", reply, len(left))
	}
}

func TestBatchIsGatedStepByStep(t *testing.T) {
	r := newRig(t, 0)
	steps := []any{args{"tool": "click", "target": "free"}, args{"click": args{"target": "notes"}}, args{"tool": "snapshot", "args": args{}}}
	held := r.do(tool.Pending, "batch", args{"steps": steps})
	if !strings.Contains(held.Body, "sent free") || r.acted.Load() != 1 {
		t.Fatalf("got %s after %d acts", held, r.acted.Load())
	}
	r.approve(held.Approval)
	if reply := r.do(tool.OK, "wait", args{"approval": held.Approval}); !strings.Contains(reply.Body, "3. snapshot: ok") {
		t.Fatalf("got %s", reply)
	}
	r.do(tool.Error, "batch", args{"steps": []any{steps[0], args{"tool": "click"}}})
	r.do(tool.Error, "batch", args{"steps": []any{args{"tool": "hover", "target": "e1"}, steps[0]}})
	if r.acted.Load() != 2 {
		t.Fatal("a step ran in a batch with a mistake, or after one that failed")
	}
}

func TestTakeoverHidesEverythingUntilItEnds(t *testing.T) {
	r := newRig(t, 0)
	id := r.do(tool.Pending, "click", args{"target": "notes"}).Approval
	r.control(event.TakenOver)
	r.approve(id)
	r.do(tool.Paused, "snapshot", nil)
	r.do(tool.Paused, "wait", nil)
	r.do(tool.Paused, "wait", args{"approval": id})
	if r.acted.Load() != 0 {
		t.Fatal("it acted while the person had control")
	}
	r.control(event.Agent)
	r.do(tool.Changed, "wait", args{"approval": id})

	r.Handle("read", func(context.Context, *Step) (tool.Reply, error) {
		r.control(event.TakenOver)
		return tool.Reply{Outcome: tool.OK, Body: "typed by the person"}, nil
	})
	if reply := r.do(tool.Paused, "read", nil); reply.Body != "" {
		t.Fatalf("a call under way showed %q", reply.Body)
	}
}

func TestAStepIsNotShownPointingAtTheLastOnesElement(t *testing.T) {
	r := newRig(t, 0)
	r.run.Show(func(l *Live) { l.Box = &Box{Width: 80, Height: 20} })
	r.Handle("snapshot", func(context.Context, *Step) (tool.Reply, error) { return tool.Reply{Outcome: tool.OK}, nil })
	if r.do(tool.OK, "snapshot", nil); r.run.Live().Box != nil {
		t.Errorf("it shows %+v", r.run.Live())
	}
}

func TestCallsTakeTurns(t *testing.T) {
	r := newRig(t, 0)
	inside, most := 0, 0
	r.Handle("read", func(ctx context.Context, s *Step) (tool.Reply, error) {
		inside++
		defer func() { most, inside = max(most, inside), inside-1 }()
		return s.Do(ctx, tool.Call{Tool: "snapshot"}), nil
	})
	var calls sync.WaitGroup
	for range 20 {
		calls.Go(func() { r.run.Do(t.Context(), tool.Call{Tool: "read"}) })
	}
	if calls.Wait(); most != 1 {
		t.Fatalf("%d calls ran at once", most)
	}
}

func TestRepliesAreRedactedAndBounded(t *testing.T) {
	r := newRig(t, 0)
	if reply := r.do(tool.OK, "snapshot", nil); strings.Contains(reply.String(), "hunter2") {
		t.Fatalf("got %s", reply)
	}
	r.Handle("read", func(context.Context, *Step) (tool.Reply, error) {
		return tool.Reply{Outcome: tool.OK, Summary: strings.Repeat("é", 5000), Body: strings.Repeat("日", 50_000)}, nil
	})
	if text := r.do(tool.OK, "read", nil).String(); utf8.RuneCountInString(text) > tool.MaxReply || !utf8.ValidString(text) {
		t.Fatalf("a reply of %d characters", utf8.RuneCountInString(text))
	}
	r.Handle("read", func(context.Context, *Step) (tool.Reply, error) { panic("hunter2") })
	r.do(tool.Error, "read", nil)
	r.do(tool.OK, "snapshot", nil)
}

func TestUnrecordedCallDoesNotRun(t *testing.T) {
	r := newRig(t, 0)
	if err := r.cfg.Ledger.Close(); err != nil {
		t.Fatal(err)
	}
	if reply := r.do(tool.Error, "click", args{"target": "free"}); reply.Reason != "ledger_unavailable" || r.acted.Load() != 0 {
		t.Fatalf("got %s after %d acts", reply, r.acted.Load())
	}
}

func TestDoorOpensOnlyItsOwnRun(t *testing.T) {
	r := newRig(t, 0)
	other := must(r.Start(t.Context(), Options{}))
	for _, c := range []struct {
		method, path, token string
		want                int
	}{
		{http.MethodGet, "/agent/tools", r.run.Token, http.StatusOK},
		{http.MethodGet, "/agent/tools", other.Token, http.StatusUnauthorized},
		{http.MethodGet, "/agent/tools", "", http.StatusUnauthorized},
		{http.MethodPost, "/api/runs", r.run.Token, http.StatusForbidden},
	} {
		w, req := httptest.NewRecorder(), httptest.NewRequest(c.method, c.path, nil)
		req.Header.Set("Authorization", "Bearer "+c.token)
		if r.Door(r.run).ServeHTTP(w, req); w.Code != c.want {
			t.Errorf("%s %s: got %d, want %d", c.method, c.path, w.Code, c.want)
		}
	}
}
