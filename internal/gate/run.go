package gate

import (
	"context"
	"errors"
	"sync"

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

// Run is the authority of one live run.
type Run struct {
	gate     *Gate
	id       string
	batch    string
	policy   *policy.Policy
	done     chan struct{}
	marks    marks
	steps    map[string]bool // those that have acted; used only with the turn
	consents consents
	links
	covers
	concealed

	mu      sync.Mutex    // guards the fields below
	info    event.Run     // without its marks and causes
	changed chan struct{} // closed and replaced when control changes
	step    string        // the newest step that acted
	preview func(context.Context) string
}

func (r *Run) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

// ID returns the run's id.
func (r *Run) ID() string { return r.id }

// Done is closed when the run ends.
func (r *Run) Done() <-chan struct{} { return r.done }

// Info returns the run's state now.
func (r *Run) Info() event.Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	info := r.info
	info.Marks, info.Causes = r.marks.list()
	return info
}

// End ends the run, with its approvals and grants. Only the first call counts.
func (r *Run) End(ctx context.Context, actor, status string) error {
	r.gate.turn.Lock()
	defer r.gate.unlock()
	return r.end(ctx, actor, status)
}

func (r *Run) end(ctx context.Context, actor, status string) error {
	g := r.gate
	if r.info.Status != Running {
		return nil
	}
	if open, _ := g.standing(func(w event.Write) bool { return w.Run == r.id }); status == Complete && len(open) > 0 {
		status = Ended
	}
	r.update(func() { r.info.Status, r.info.Ended = status, g.config.Now() })
	var errs []error
	for _, h := range g.holds(r) {
		errs = append(errs, h.close(ctx, "host", Stale, "its run ended"))
	}
	gone, dropped := g.dropGrants(ctx, func(grant policy.Grant) bool { return grant.Run == r.id })
	_, err := r.record(ctx, actor, "", event.RunEnd{Status: status})
	if err == nil {
		err = r.save(ctx)
	}
	g.roster.mu.Lock()
	if delete(g.live, r.id); err != nil {
		g.unstored[r.id] = r
	}
	g.roster.mu.Unlock()
	close(r.done)
	g.notify(Notice{Run: r.id, Control: true})
	if err = errors.Join(append(errs, dropped, g.meter.save(ctx, gone...), err)...); tool.Reason(err) == "disk_full" {
		return nil // the run is over all the same
	}
	return err
}

// OnPreview sets what takes a card's screenshot and returns its artifact, or
// "". It is called after the card has opened, so it delays nothing.
func (r *Run) OnPreview(preview func(context.Context) (artifactID string)) {
	r.update(func() { r.preview = preview })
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

func (r *Run) save(ctx context.Context) error { return r.gate.roster.rows.Put(ctx, r.id, r.Info()) }

func (r *Run) record(ctx context.Context, actor, step string, data event.Data) (int64, error) {
	return r.gate.record(ctx, ledger.Event{Run: r.id, Project: r.info.Project, Step: step, Actor: actor}, data)
}
