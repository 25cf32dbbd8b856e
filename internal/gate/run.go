package gate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// The statuses of a run.
const (
	Running  = "running"
	Complete = "complete"
	Stopped  = "stopped"
	Failed   = "failed"
	Ended    = "ended"
)

//go:fix inline
type Control = event.Control

//go:fix inline
const (
	Agent     = event.Agent
	Paused    = event.Paused
	TakenOver = event.TakenOver
)

//go:fix inline
type Info = event.Run

// Input is something that the agent pressed.
type Input struct {
	Step, Label string
	At          time.Time
}

// Run is the authority of one live run. Its mutable fields are guarded by the
// gate's mutex.
type Run struct {
	gate   *Gate
	id     string
	policy *policy.Policy
	done   chan struct{}
	concealed

	info      Info
	changed   chan struct{}   // closed and replaced when control changes
	step      string          // the newest step that acted
	steps     map[string]bool // every step that has
	evaluated bool
	links     links
	inputs    map[tool.Surface]Input          // by surface
	confined  map[tool.Surface][]policy.Grant // by surface
	covers    []*cover
	preview   func(context.Context) string
}

// Run returns a live run.
func (g *Gate) Run(id string) (*Run, bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	r, ok := g.live[id]
	return r, ok
}

// unstored returns a run whose stored row may be behind it.
func (g *Gate) unstored(id string) (*Run, bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	r := cmp.Or(g.live[id], g.unrecorded[id])
	return r, r != nil
}

// Info returns the state of a run, live or ended.
func (g *Gate) Info(ctx context.Context, id string) (Info, error) {
	if r, ok := g.unstored(id); ok {
		return r.Info(), nil
	}
	info, ok, err := g.runs.Get(ctx, id)
	if err == nil && !ok {
		err = tool.Fail("no_such_run", "There is no run %q. `belay runs` lists them.", id)
	}
	return info, err
}

// Runs returns every run, newest first.
func (g *Gate) Runs(ctx context.Context) ([]Info, error) {
	all, err := g.runs.List(ctx, "")
	for i := range all {
		if r, ok := g.unstored(all[i].ID); ok {
			all[i] = r.Info()
		}
	}
	slices.Reverse(all)
	return all, err
}

// ID returns the run's id.
func (r *Run) ID() string { return r.id }

// Done is closed when the run ends.
func (r *Run) Done() <-chan struct{} { return r.done }

// Info returns the run's state now.
func (r *Run) Info() Info {
	r.gate.mu.Lock()
	defer r.gate.mu.Unlock()
	info := r.info
	info.Marks, info.Causes = slices.Clone(info.Marks), slices.Clone(info.Causes)
	return info
}

// End ends the run, with its approvals and grants. Only the first call counts.
func (r *Run) End(ctx context.Context, actor, status string) error {
	r.gate.mu.Lock()
	defer r.gate.unlock()
	return r.end(ctx, actor, status)
}

func (r *Run) end(ctx context.Context, actor, status string) error {
	g := r.gate
	if r.info.Status != Running {
		return nil
	}
	if status == Complete && len(r.unanswered()) > 0 {
		status = Ended
	}
	r.info.Status, r.info.Ended = status, g.config.Now()
	var errs []error
	for _, h := range g.pending {
		if h.run == r {
			errs = append(errs, g.closeHold(ctx, "host", h, Stale, "its run ended"))
		}
	}
	errs = append(errs, g.saveUsage(ctx))
	_, dropped := g.dropGrants(ctx, func(grant policy.Grant) bool { return grant.Run == r.id })
	_, err := r.record(ctx, actor, "", event.RunEnd{Status: status})
	if err == nil {
		err = r.save(ctx)
	}
	if err != nil {
		g.unrecorded[r.id] = r
	}
	delete(g.live, r.id)
	close(r.done)
	g.notify(Notice{Run: r.id, Control: true})
	if err = errors.Join(append(errs, dropped, err)...); tool.Reason(err) == "disk_full" {
		return nil // the run is over all the same
	}
	return err
}

// Control returns who may act.
func (r *Run) Control() Control {
	r.gate.mu.Lock()
	defer r.gate.mu.Unlock()
	return r.info.Control
}

// SetControl pauses the run, hands it to the person, or gives it back.
func (r *Run) SetControl(ctx context.Context, actor string, control Control) error {
	r.gate.mu.Lock()
	defer r.gate.unlockHeard(ctx)
	return r.setControl(ctx, actor, control)
}

func (r *Run) setControl(ctx context.Context, actor string, control Control) error {
	if err := r.alive(); err != nil || control == r.info.Control {
		return err
	}
	if _, err := r.record(ctx, actor, "", event.Handover{From: r.info.Control, To: control}); err != nil {
		return err
	}
	close(r.changed)
	r.info.Control, r.changed = control, make(chan struct{})
	r.gate.notify(Notice{Run: r.id, Control: true})
	for _, h := range r.gate.pending {
		// Taking over is the answer to a request for that.
		if control == TakenOver && h.run == r && h.action.Capability == policy.Takeover && actor == Actor(r.info.Person) {
			if err := r.gate.closeHold(ctx, actor, h, Approved, ""); err != nil {
				return err
			}
		}
	}
	return nil
}

// Frame records a stored picture of the run's screen, and reports whether it
// did. None is recorded during a takeover, however narrowly, or after the end.
func (r *Run) Frame(ctx context.Context, artifactID string) (bool, error) {
	r.gate.mu.Lock()
	defer r.gate.mu.Unlock()
	if r.info.Status != Running || r.info.Control == TakenOver {
		return false, nil
	}
	frame := ledger.Event{Run: r.id, Project: r.info.Project, Actor: "host", Artifacts: []string{artifactID}}
	_, err := r.gate.record(ctx, frame, event.Frame{})
	return err == nil, err
}

// AwaitResume returns when the run is not paused.
func (r *Run) AwaitResume(ctx context.Context) error { return r.awaitControl(ctx, Agent, TakenOver) }

// awaitControl returns when control is in one of the given states.
func (r *Run) awaitControl(ctx context.Context, wanted ...Control) error {
	for {
		r.gate.mu.Lock()
		control, changed := r.info.Control, r.changed
		r.gate.mu.Unlock()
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

// Input notes what the agent last pressed on a surface.
func (r *Run) Input(surface tool.Surface, step, label string) {
	r.gate.mu.Lock()
	defer r.gate.mu.Unlock()
	r.inputs[surface] = Input{step, label, r.gate.config.Now()}
}

// LastInput returns what [Run.Input] last noted.
func (r *Run) LastInput(surface tool.Surface) (Input, bool) {
	r.gate.mu.Lock()
	defer r.gate.mu.Unlock()
	input, ok := r.inputs[surface]
	return input, ok
}

// OnPreview sets what takes a card's screenshot and returns its artifact, or
// "". It is called after the card has opened, so it delays nothing.
func (r *Run) OnPreview(preview func(context.Context) (artifactID string)) {
	r.gate.mu.Lock()
	defer r.gate.mu.Unlock()
	r.preview = preview
}

func errEnded() error {
	return tool.Deny("run_ended", "This run has ended, so nothing more can be done in it.")
}

func (r *Run) alive() error {
	if r.info.Status != Running {
		return errEnded()
	}
	return nil
}

func (r *Run) save(ctx context.Context) error { return r.gate.runs.Put(ctx, r.id, r.info) }

func (r *Run) record(ctx context.Context, actor, step string, data event.Data) (int64, error) {
	return r.gate.record(ctx, ledger.Event{Run: r.id, Project: r.info.Project, Step: step, Actor: actor}, data)
}
