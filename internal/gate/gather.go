package gate

import (
	"context"
	"slices"
	"time"

	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

const (
	maxHolds   = 50 // pending approvals of one run
	maxMembers = 20 // requests on one card

	// A card is frozen once it is shown, so it waits a moment for the rest of its group.
	gatherQuiet   = 40 * time.Millisecond
	gatherLoading = 300 * time.Millisecond // for a page's own, which nobody is waiting on
	gatherLongest = 1500 * time.Millisecond
)

// ask puts the action on a card, or queues it behind one that it would repeat.
func (c *cards) ask(ctx context.Context, r *Run, a Action, d policy.Decision) (waiter, error) {
	a.fillDigest()
	open := c.holds(r)
	for _, h := range open {
		first := h.members[0].action
		if h.has(a.Digest) || a.Group == first.Group && (a.Group != "" && h.card.Risk >= d.Risk || a.Shape != "" && first.Shape == a.Shape && h.card.Risk == d.Risk) {
			shared := h.edit(func(card *event.Approval) { card.Repeats++ })
			shared.Step, shared.Surface, shared.Held, shared.Navigation = a.Step, a.Surface, a.Held, a.Navigation
			c.j.notify(Notice{Run: r.id, Approval: &shared})
			return h.follower(a), nil
		}
	}
	m := &member{action: a, decision: d, gone: ctx.Done()}
	if h := r.consents.gathering[a.Group]; h != nil {
		if h.has(a.Digest) || len(h.members) >= maxMembers {
			return h.follower(a), nil
		}
		h.members = append(h.members, m)
		return h.waiter(m), nil
	}
	if len(open)+len(r.consents.gathering) >= maxHolds {
		return nil, tool.Deny("too_many_approvals", "%d approvals are pending in this run already. Wait for the person to answer them.", len(open))
	}
	h := &hold{id: NewID("apr"), run: r, members: []*member{m}, shown: make(chan struct{}), closed: make(chan struct{}), changed: make(chan struct{}, 1)}
	if a.Group == "" || !a.Held {
		return h.waiter(m), h.open(ctx)
	}
	r.consents.gathering[a.Group] = h
	go h.gather(context.WithoutCancel(ctx), a)
	return h.waiter(m), nil
}

// gather opens the card once its group has stopped growing.
func (h *hold) gather(ctx context.Context, first Action) {
	r, g, quiet := h.run, h.run.gate, gatherQuiet
	if first.Cause == event.ByPage {
		quiet = gatherLoading
	}
	for start, count := time.Now(), 1; ; {
		time.Sleep(quiet)
		more := first.More != nil && first.More()
		g.turn.Lock()
		if time.Since(start) > gatherLongest || !more && len(h.members) == count {
			break
		}
		count = len(h.members)
		g.turn.Unlock()
	}
	defer g.unlock()
	delete(r.consents.gathering, first.Group)
	h.members = slices.DeleteFunc(h.members, (*member).left)
	// With no card, each is decided again.
	if len(h.members) == 0 || r.alive() != nil || r.unwanted(first) != nil || h.moot() {
		h.again = true
		close(h.closed)
	} else if h.err = h.open(ctx); h.err != nil {
		close(h.closed)
	}
}

// open freezes the card and shows it.
func (h *hold) open(ctx context.Context) error {
	r, c := h.run, h.run.gate.cards
	slices.SortStableFunc(h.members, func(a, b *member) int { return int(b.decision.Risk) - int(a.decision.Risk) })
	card := r.card(h.id, h.members)
	h.card, h.withheld = card, r.info.Control == event.TakenOver
	if err := h.save(ctx, "host", card); err != nil {
		return err
	}
	c.mu.Lock()
	c.pending = append(c.pending, h)
	c.mu.Unlock()
	c.j.notify(Notice{Run: r.id, Approval: &card})
	close(h.shown)
	go h.watch(context.WithoutCancel(ctx))
	r.update(func() {
		if r.info.Prompts++; r.preview != nil && r.info.Control != event.TakenOver {
			go h.addPreview(context.WithoutCancel(ctx), r.preview)
		}
	})
	return nil
}

// save stores the card. One from a takeover may hold what the person typed, which is for their eyes only.
func (h *hold) save(ctx context.Context, actor string, card event.Approval) error {
	if h.withheld {
		card.Fields, card.Changes, card.Also = []event.Field{}, nil, slices.Clone(card.Also)
		for i := range card.Also {
			card.Also[i].Fields = []event.Field{}
		}
	}
	return h.run.gate.saveApproval(ctx, actor, card)
}
