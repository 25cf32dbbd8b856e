package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

//go:fix inline
type Fate = event.Fate

//go:fix inline
const (
	InFlight = event.InFlight
	Done     = event.Done
	NotSent  = event.NotSent
	Unknown  = event.Unknown
)

//go:fix inline
type Write = event.Write

// Permit is leave to do one action, once.
type Permit struct {
	ID       string // of its write intent, if it has one
	Key      string // an idempotency key; a resend of a write of unknown fate gets the same one
	Approval string // the approval that it rests on, if the person was asked
	Answer   string // what the person wrote, for a question
	Reads    bool   // a rule says that this request only reads

	run    *Run
	action policy.Action
	limits []limit
	parent *Permit // whose approval covers this one, until this one is settled
	sent   int     // covered requests that may have left
}

// Sent counts the writes that passed under [Run.Cover] of this permit and were
// not settled as [NotSent]. Zero proves that its route sent nothing.
func (p *Permit) Sent() int {
	p.run.gate.mu.Lock()
	defer p.run.gate.mu.Unlock()
	return p.sent
}

// permit carries out what an allowed decision changes.
func (r *Run) permit(ctx context.Context, a Action, d ruling, yes *Approval) (*Permit, error) {
	g := r.gate
	p := &Permit{run: r, action: a.Action, Reads: d.Reads}
	if yes != nil {
		p.Approval, p.Answer = yes.ID, yes.Answer
	}
	r.info.Marks = d.Post
	r.evaluated = r.evaluated || a.Capability == policy.Site && a.Verb == "evaluate"
	if yes == nil {
		if err := r.spend(ctx, d.Grant); err != nil {
			return nil, err
		}
	}
	if p.parent = d.covered; p.parent != nil {
		p.parent.sent++
	}
	// An upload only fills a field; the request that sends it has the intent.
	if a.Capability != policy.External || a.Verb == "upload" || a.Grant != nil || d.Reads || d.covered != nil {
		return p, nil
	}
	w := &Write{
		ID: NewID("wrt"), Run: r.id, Project: r.info.Project, Person: r.info.Person, Step: a.Step, Verb: a.Verb,
		Target: g.config.Redact(a.Target), Summary: g.config.Redact(summarise(a)), Digest: a.Digest, Likeness: a.Likeness,
		Fate: InFlight, Time: g.config.Now(),
	}
	w.Key = w.ID
	if earlier := r.unsettled(a.Digest, a.Likeness); earlier != nil && earlier.Fate == Unknown {
		w.Key = earlier.Key // the person chose to send it again
	}
	if err := g.writeRows.Change(ctx, map[string]*Write{w.ID: w}); err != nil {
		return nil, err
	}
	if _, err := r.record(ctx, "agent", a.Step, *w); err != nil {
		return nil, errors.Join(err, g.writeRows.Delete(ctx, w.ID))
	}
	g.writes[w.ID] = w
	p.ID, p.Key, p.limits = w.ID, w.Key, r.limits(a.Action)
	if err := g.charge(ctx, p.limits, a.Action, 1); err != nil {
		return nil, errors.Join(err, g.settle(ctx, "host", w, NotSent, "it could not be counted"), g.charge(ctx, p.limits, a.Action, -1))
	}
	return p, nil
}

// flush puts a write's decision and intent beyond a power cut.
func (p *Permit) flush(ctx context.Context) error {
	if p.ID == "" {
		return nil
	}
	if err := p.run.gate.config.Ledger.Sync(context.WithoutCancel(ctx)); err != nil {
		return errors.Join(fmt.Errorf("record the write: %w", err), p.Settle(ctx, NotSent, "it could not be recorded"))
	}
	return nil
}

// Settle records what became of the write. A write left [Unknown] may be
// settled again, after a readback. For other permits it does nothing.
func (p *Permit) Settle(ctx context.Context, fate Fate, detail string) error {
	if p == nil {
		return nil
	}
	g := p.run.gate
	g.mu.Lock()
	defer g.unlock()
	if p.parent != nil && fate == NotSent {
		p.parent.sent--
	}
	p.parent = nil
	w, ok := g.writes[p.ID]
	if !ok {
		return nil
	}
	if err := g.settle(ctx, "host", w, fate, detail); err != nil || fate != NotSent {
		return err
	}
	return g.charge(ctx, p.limits, p.action, -1)
}

// SettleWrite records the fate of an earlier write that was [Unknown], and so
// of every attempt that it was a resend of.
func (g *Gate) SettleWrite(ctx context.Context, actor, id string, fate Fate, detail string) error {
	g.mu.Lock()
	defer g.unlock()
	w, ok := g.writes[id]
	if !ok || w.Fate != Unknown || g.resent(w) {
		return tool.Fail("no_such_write", "No write of unknown fate has the id %q. `belay writes` lists them.", id)
	}
	for _, attempt := range g.attempts(w) {
		if err := g.settle(ctx, actor, attempt, fate, detail); err != nil {
			return err
		}
	}
	return nil
}

// attempts returns the unsettled writes that share w's key, oldest first.
func (g *Gate) attempts(w *Write) (attempts []*Write) {
	for _, other := range g.writes {
		if other.Key == w.Key {
			attempts = append(attempts, other)
		}
	}
	slices.SortFunc(attempts, func(a, b *Write) int { return strings.Compare(a.ID, b.ID) })
	return attempts
}

// resent reports whether a later attempt stands for w. If that one turns out
// not to have been sent, w counts again.
func (g *Gate) resent(w *Write) bool {
	attempts := g.attempts(w)
	return attempts[len(attempts)-1] != w
}

func (g *Gate) settle(ctx context.Context, actor string, w *Write, fate Fate, detail string) error {
	if fate != Done && fate != NotSent && fate != Unknown {
		return tool.Fail("bad_fate", "%q is no fate. Use done or not_sent.", fate)
	}
	close(g.settled)
	g.settled = make(chan struct{})
	settled := *w
	settled.Fate, settled.Detail = fate, clip(g.config.Redact(detail), 500)
	rows := map[string]*Write{w.ID: nil}
	if fate == Unknown {
		rows[w.ID] = &settled
	}
	for _, attempt := range g.attempts(w) {
		if fate == Done && attempt.ID < w.ID {
			rows[attempt.ID] = nil
		}
	}
	_, err := g.record(ctx, ledger.Event{Run: w.Run, Project: w.Project, Step: w.Step, Actor: actor}, settled)
	if err == nil {
		err = g.writeRows.Change(ctx, rows)
	}
	if err != nil {
		// Its sender is told of a failure, and will try again. A restart would find it unknown too.
		w.Fate, w.Detail = Unknown, "what became of it could not be recorded"
		return err
	}
	if *w = settled; fate != Unknown {
		for id := range rows {
			delete(g.writes, id)
		}
	}
	return nil
}

// UnknownWrites returns the writes whose fate is unknown, newest first.
func (g *Gate) UnknownWrites() []Write {
	g.mu.Lock()
	defer g.mu.Unlock()
	writes := []Write{}
	for _, w := range g.writes {
		if w.Fate == Unknown && !g.resent(w) {
			writes = append(writes, *w)
		}
	}
	slices.SortFunc(writes, func(a, b Write) int { return strings.Compare(b.ID, a.ID) })
	return writes
}

// Unsettled returns the project's earlier write with this digest, if it is in
// flight or of unknown fate, so that a caller can read it back first.
func (r *Run) Unsettled(digest string) (Write, bool) {
	r.gate.mu.Lock()
	defer r.gate.mu.Unlock()
	if w := r.unsettled(digest, ""); w != nil {
		return *w, true
	}
	return Write{}, false
}

// SettleWrite is [Gate.SettleWrite] after the host's own readback.
func (r *Run) SettleWrite(ctx context.Context, id string, fate Fate, detail string) error {
	return r.gate.SettleWrite(ctx, "host", id, fate, detail)
}

// Unanswered returns the run's writes that have no answer, oldest first. Until
// ctx ends, it waits for those that are in flight.
func (r *Run) Unanswered(ctx context.Context) []Write {
	for {
		r.gate.mu.Lock()
		writes, settled := r.unanswered(), r.gate.settled
		r.gate.mu.Unlock()
		if !slices.ContainsFunc(writes, func(w Write) bool { return w.Fate == InFlight }) {
			return writes
		}
		select {
		case <-settled:
		case <-ctx.Done():
			return writes
		}
	}
}

func (r *Run) unanswered() (writes []Write) {
	for _, w := range r.gate.writes {
		if w.Run == r.id && !r.gate.resent(w) {
			writes = append(writes, *w)
		}
	}
	slices.SortFunc(writes, func(a, b Write) int { return strings.Compare(a.ID, b.ID) })
	return writes
}

func (r *Run) unsettled(digest, likeness string) (found *Write) {
	for _, w := range r.gate.writes {
		same := w.Digest == digest || likeness != "" && w.Likeness == likeness
		if same && w.Project == r.info.Project && !r.gate.resent(w) && (found == nil || w.Digest == digest || found.Digest != digest && w.Fate == Unknown) {
			found = w
		}
	}
	return found
}
