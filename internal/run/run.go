package run

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// Run is a live run: its authority, and whatever it has started.
type Run struct {
	Gate   *gate.Run     // its authority: grants, marks and cards
	Token  string        // what its agent presents
	Wait   time.Duration // how long a call waits for the person
	DryRun bool          // actions are gated and shown, not delivered

	m        *Manager
	project  string
	life     context.Context
	intake   intake
	calls    calls
	display  display
	teardown teardown
	slots    sync.Map // of a cell by its Slot
	leased   atomic.Bool
	complete atomic.Bool // the last action was a `finish` whose expectation held
}

// teardown is what to undo when a run ends.
type teardown struct {
	mu   sync.Mutex // guards the fields below
	undo []func()
	over bool
}

// ID returns the run's id.
func (r *Run) ID() string { return r.Gate.ID() }

// Info returns the run's stored state.
func (r *Run) Info() event.Run { return r.Gate.Info() }

// Context ends when the run does.
func (r *Run) Context() context.Context { return r.life }

// Dir returns the run's own folder, which outlives it. It may not exist yet.
func (r *Run) Dir() string { return r.m.Dir(r.ID()) }

// OnEnd registers undo, to be called when the run ends, last first. If it has
// ended, undo is called now.
func (r *Run) OnEnd(undo func()) {
	t := &r.teardown
	t.mu.Lock()
	over := t.over
	if !over {
		t.undo = append(t.undo, undo)
	}
	t.mu.Unlock()
	if over {
		undo()
	}
}

func (t *teardown) run() {
	t.mu.Lock()
	undo := t.undo
	t.undo, t.over = nil, true
	t.mu.Unlock()
	for _, f := range slices.Backward(undo) {
		f()
	}
}

// Complete reports whether the last action was a `finish` whose expectation held.
func (r *Run) Complete() bool { return r.complete.Load() }

// Leave ends the run because its agent or its host is going.
func (r *Run) Leave(ctx context.Context, actor string) {
	status := gate.Ended
	if r.Complete() {
		status = gate.Complete
	}
	if err := r.Gate.End(context.WithoutCancel(ctx), actor, status); err != nil {
		slog.Error("end run", "run", r.ID(), "error", err)
	}
}

// Record appends an event of the host's to the run's ledger.
func (r *Run) Record(ctx context.Context, data event.Data, artifacts ...string) error {
	return r.record(ctx, ledger.Event{Actor: "host", Artifacts: artifacts}, data)
}

func (r *Run) record(ctx context.Context, e ledger.Event, data event.Data) error {
	e.Run, e.Project = r.ID(), r.project
	// What happened is recorded even if its caller has given up.
	if _, err := r.m.cfg.Ledger.Record(context.WithoutCancel(ctx), e, data); tool.Reason(err) != "" {
		return err
	} else if err != nil {
		return tool.Fail("ledger_unavailable", "the ledger cannot be written (%v), and nothing runs unrecorded. "+
			"The person should run `belay doctor`.", err)
	}
	return nil
}

// controlled refuses a call while the person has the run.
func (r *Run) controlled() error {
	switch {
	case r.life.Err() != nil:
		return r.cancelled()
	case r.Gate.Control() == event.TakenOver:
		return tool.Pause("takeover", "the person has control, and you can neither act nor see. Call wait, then take a snapshot.")
	case r.Gate.Control() == event.Paused:
		return tool.Pause("run_paused", "the person paused this run. Call wait, which returns when they resume it.")
	}
	return nil
}

func (r *Run) cancelled() error {
	select {
	case <-r.Gate.Done():
		return tool.Deny("run_ended", "this run has ended. Only the person can start another.")
	default:
		return tool.Fail("cancelled", "the call was cancelled, and may have acted. Look before you repeat it.")
	}
}
