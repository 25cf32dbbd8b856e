package gate

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
)

// Permit is leave to do one action, once.
type Permit struct {
	ID       string // of its write intent, if it has one
	Key      string // an idempotency key; a resend of a write of unknown fate gets the same one
	Approval string // the approval that it rests on, if the person was asked
	Answer   string // what the person wrote, for a question
	Reads    bool   // a rule says that this request only reads

	run    *Run
	action policy.Action
	limits []policy.Grant
	parent *Permit      // whose approval covers this one, until this one is settled
	sent   atomic.Int64 // covered requests that may have left
}

// Sent counts the writes that passed under [Run.Cover] of this permit and were
// not settled as [NotSent]. Zero proves that its route sent nothing.
func (p *Permit) Sent() int { return int(p.sent.Load()) }

// permit carries out what an allowed decision changes.
func (r *Run) permit(ctx context.Context, a Action, d ruling, yes *event.Approval) (*Permit, error) {
	g := r.gate
	p := &Permit{run: r, action: a.Action, Reads: d.Reads}
	if yes != nil {
		p.Approval, p.Answer = yes.ID, yes.Answer
	}
	r.marks.put(d.Post, r.marks.causes)
	if yes == nil {
		if err := r.spend(ctx, d.Grant); err != nil {
			return nil, err
		}
	}
	if p.parent = d.covered; p.parent != nil {
		p.parent.sent.Add(1)
	}
	// An upload only fills a field; the request that sends it has the intent.
	if a.Capability != policy.External || a.Verb == "upload" || a.Grant != nil || d.Reads || d.covered != nil {
		return p, nil
	}
	w := event.Write{
		ID: NewID("wrt"), Run: r.id, Project: r.info.Project, Person: r.info.Person, Step: a.Step, Verb: a.Verb,
		Target: g.config.Redact(a.Target), Summary: g.config.Redact(summarise(a)), Digest: a.Digest, Likeness: a.Likeness,
		Fate: event.InFlight, Time: g.config.Now(),
	}
	w.Key = w.ID
	if earlier := r.earlier(a); earlier != nil && earlier.Fate == event.Unknown {
		w.Key = earlier.Key // the person chose to send it again
	}
	if err := g.intend(ctx, w); err != nil {
		return nil, err
	}
	p.ID, p.Key, p.limits = w.ID, w.Key, r.limits(a.Action)
	if err := g.meter.charge(ctx, p.limits, a.Action, 1); err != nil {
		return nil, errors.Join(err, p.settle(ctx, event.NotSent, "it could not be counted"))
	}
	return p, nil
}

// flush puts a write's decision and intent beyond a power cut.
func (p *Permit) flush(ctx context.Context) error {
	if p.ID == "" {
		return nil
	}
	if err := p.run.gate.config.Ledger.Sync(context.WithoutCancel(ctx)); err != nil {
		return errors.Join(fmt.Errorf("record the write: %w", err), p.Settle(ctx, event.NotSent, "it could not be recorded"))
	}
	return nil
}

// Settle records what became of the write. A write left [Unknown] may be
// settled again, after a readback. For other permits it does nothing.
func (p *Permit) Settle(ctx context.Context, fate event.Fate, detail string) error {
	if p == nil {
		return nil
	}
	p.run.gate.turn.Lock()
	defer p.run.gate.unlock()
	return p.settle(ctx, fate, detail)
}

func (p *Permit) settle(ctx context.Context, fate event.Fate, detail string) error {
	g := p.run.gate
	if p.parent != nil && fate == event.NotSent {
		p.parent.sent.Add(-1)
	}
	p.parent = nil
	if open, err := g.settle(ctx, "host", p.ID, fate, detail); !open || err != nil || fate != event.NotSent {
		return err
	}
	return g.meter.charge(ctx, p.limits, p.action, -1)
}
