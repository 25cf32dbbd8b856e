package gate

import (
	"context"
	"slices"

	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// Control returns who may act.
func (r *Run) Control() event.Control {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.info.Control
}

// ControlChanged returns a channel that is closed at the next change of control.
func (r *Run) ControlChanged() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.changed
}

// SetControl pauses the run, hands it to the person, or gives it back.
func (r *Run) SetControl(ctx context.Context, actor string, control event.Control) error {
	r.gate.turn.Lock()
	defer r.gate.unlockHeard(ctx)
	return r.setControl(ctx, actor, control)
}

func (r *Run) setControl(ctx context.Context, actor string, control event.Control) error {
	if err := r.alive(); err != nil || control == r.info.Control {
		return err
	}
	if _, err := r.record(ctx, actor, "", event.Handover{From: r.info.Control, To: control}); err != nil {
		return err
	}
	close(r.changed)
	r.update(func() { r.info.Control, r.changed = control, make(chan struct{}) })
	_ = r.save(ctx) // so that a hold outlasts a crash; it is in force either way
	r.gate.notify(Notice{Run: r.id, Control: true})
	for _, h := range r.gate.holds(r) {
		// Taking over is the answer to a request for that.
		if control == event.TakenOver && h.card.Capability == policy.Takeover && actor == Actor(r.info.Person) {
			if err := h.close(ctx, actor, Approved, ""); err != nil {
				return err
			}
		}
	}
	return nil
}

// Frame records a stored picture of the run's screen, and reports whether it
// did. None is recorded during a takeover, however narrowly, or after the end.
func (r *Run) Frame(ctx context.Context, artifactID string) (bool, error) {
	r.gate.turn.Lock()
	defer r.gate.turn.Unlock()
	if r.info.Status != Running || r.info.Control == event.TakenOver {
		return false, nil
	}
	frame := ledger.Event{Run: r.id, Project: r.info.Project, Actor: "host", Artifacts: []string{artifactID}}
	_, err := r.gate.record(ctx, frame, event.Frame{})
	return err == nil, err
}

// AwaitResume returns when the run is not paused.
func (r *Run) AwaitResume(ctx context.Context) error {
	return r.awaitControl(ctx, event.Agent, event.TakenOver)
}

// awaitControl returns when control is in one of the given states.
func (r *Run) awaitControl(ctx context.Context, wanted ...event.Control) error {
	for {
		r.mu.Lock()
		control, changed := r.info.Control, r.changed
		r.mu.Unlock()
		if slices.Contains(wanted, control) {
			return nil
		}
		if err := r.awaitChange(ctx, changed); err != nil {
			return err
		}
	}
}

func (r *Run) awaitChange(ctx context.Context, changed <-chan struct{}) error {
	select {
	case <-changed:
		return nil
	case <-r.done:
		return errEnded()
	case <-ctx.Done():
		return tool.Pause("person_has_control", "The person has not given control back yet. Try again later.")
	}
}

func (r *Run) inControl(a Action) error {
	switch {
	case a.Held || r.info.Control == event.Agent:
	case r.info.Control == event.TakenOver:
		return tool.Pause("person_has_control", "The person has taken over. Try again after they resume the run.")
	case a.Capability != policy.Observe:
		return tool.Pause("run_paused", "The person has paused this run. Try again after they resume it.")
	}
	return nil
}

// suspends reports whether a request that writes must wait until the run is resumed.
// In a takeover the person has the screens, and their answers count.
func (r *Run) suspends(a Action, approved bool) bool {
	return r.info.Control == event.Paused || r.info.Control == event.TakenOver && !approved && !a.Surface.IsScreen()
}
