package gate

import (
	"context"
	"slices"
	"time"

	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// maxHolds is how many approvals one run may have pending.
const maxHolds = 50

// hold is a pending approval and the action that waits on it.
type hold struct {
	id      string
	run     *Run
	action  Action
	card    Approval
	gone    <-chan struct{} // the sender gave up
	closed  chan struct{}
	changed chan struct{} // grants were added, so the answer may be known now
}

// waiter blocks until there is reason to decide again. It returns the approval
// if that reason is the person's yes to this very action.
type waiter func(context.Context) (yes *Approval, err error)

// edit changes the card, and returns it.
func (h *hold) edit(change func(*Approval)) Approval {
	h.run.gate.cards.mu.Lock()
	defer h.run.gate.cards.mu.Unlock()
	change(&h.card)
	return h.card
}

// current returns the card, having closed it if its time is up.
func (h *hold) current(ctx context.Context) (Approval, error) {
	g := h.run.gate
	if card := h.edit(func(*Approval) {}); g.config.Now().Before(card.ExpiresAt) {
		return card, nil
	}
	g.turn.Lock()
	defer g.unlock()
	err := h.close(ctx, "host", Expired, "")
	return h.card, err
}

func (h *hold) poke() {
	select {
	case h.changed <- struct{}{}:
	default:
	}
}

// ask opens a card for the action, or queues it behind one of the same shape.
func (c *cards) ask(ctx context.Context, r *Run, a Action, d policy.Decision) (waiter, error) {
	a.fillDigest()
	open := c.holds(r)
	for _, h := range open {
		if h.action.Digest == a.Digest || a.Shape != "" && h.action.Shape == a.Shape && h.card.Risk == d.Risk {
			shared := h.edit(func(card *Approval) { card.Repeats++ })
			shared.Step, shared.Surface, shared.Held, shared.Navigation = a.Step, a.Surface, a.Held, a.Navigation
			c.j.notify(Notice{Run: r.id, Approval: &shared})
			return func(ctx context.Context) (*Approval, error) { return nil, h.follow(ctx, a) }, nil
		}
	}
	if len(open) >= maxHolds {
		return nil, tool.Deny("too_many_approvals", "%d approvals are pending in this run already. Wait for the person to answer them.", len(open))
	}
	card := r.card(a, d)
	h := &hold{id: card.ID, run: r, action: a, card: card, gone: ctx.Done(), closed: make(chan struct{}), changed: make(chan struct{}, 1)}
	if err := c.saveApproval(ctx, "host", card); err != nil {
		return nil, err
	}
	c.mu.Lock()
	c.pending = append(c.pending, h)
	c.mu.Unlock()
	c.j.notify(Notice{Run: r.id, Approval: &card})
	r.update(func() {
		if r.info.Prompts++; r.preview != nil && r.info.Control != TakenOver {
			go h.addPreview(context.WithoutCancel(ctx), r.preview)
		}
	})
	return h.wait, nil
}

func (h *hold) addPreview(ctx context.Context, preview func(context.Context) string) {
	shot, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	artifact := preview(shot)
	g := h.run.gate
	g.turn.Lock()
	defer g.unlock()
	if artifact != "" && h.card.Status == Pending {
		h.edit(func(card *Approval) { card.PreviewArtifacts = []string{artifact} }) // stored when the card closes
		g.notify(Notice{Run: h.run.id})
	}
}

func (h *hold) wait(ctx context.Context) (*Approval, error) {
	g := h.run.gate
	expiry := time.NewTimer(g.config.Expiry)
	defer expiry.Stop()
	for open := true; open; {
		var status, detail string
		select {
		case <-h.closed:
		case <-h.changed:
		case <-expiry.C:
			status = Expired
		case <-ctx.Done():
			status, detail = Stale, "its sender gave up"
		}
		g.turn.Lock()
		settled := status == "" && h.card.Status == Pending && h.run.rule(h.action, false).Decision.Decision != policy.Ask
		if settled {
			status, detail = Stale, "a new rule answers it"
		}
		var err error
		if status != "" {
			err = h.close(ctx, "host", status, detail)
		}
		open = h.card.Status == Pending
		g.unlock()
		if err != nil || settled {
			return nil, err
		}
	}
	if h.card.Status != Approved {
		return nil, h.refusal()
	}
	if !h.action.Held {
		if err := h.run.awaitControl(ctx, Agent); err != nil {
			return nil, err
		}
	}
	return &h.card, nil
}

// follow waits behind another request's card. A yes releases only the request
// that was shown; a no refuses them all.
func (h *hold) follow(ctx context.Context, a Action) error {
	select {
	case <-h.closed:
	case <-ctx.Done():
		return tool.Deny("approval_stale", "The request was withdrawn before the person answered, and was not sent.")
	}
	switch {
	case h.card.Status == Stale:
		return nil
	case h.card.Status != Approved:
		return h.refusal()
	case a.Digest == h.action.Digest && (a.Writes() || a.Grant != nil || a.Capability == policy.Question || a.Capability == policy.Takeover):
		return tool.Deny("duplicate_request", "This repeats what the person approved as %s, which goes ahead once. Check its result.", h.card.ID)
	}
	return nil
}

func (h *hold) refusal() error {
	switch what := describe(h.action); h.card.Status {
	case Denied:
		return tool.Deny("denied_by_person", "The person refused %s, and it was not done. Do not try it another way; say what you needed it for.", what)
	case Expired:
		return tool.Deny("approval_expired", "Nobody answered about %s in time, and it was not done. Try again when the person is there.", what)
	default:
		return tool.Deny("approval_stale", "The approval of %s went stale because %s, and it was not done.", what, h.card.Detail)
	}
}

// close gives a pending approval its final status. A yes that cannot be recorded is not one.
func (h *hold) close(ctx context.Context, actor, status, detail string) error {
	c, card := h.run.gate.cards, h.card
	if card.Status != Pending {
		return nil
	}
	card.Status, card.Detail = status, detail
	err := c.saveApproval(ctx, actor, card)
	if err != nil && status == Approved {
		card.Status, card.Detail = Stale, "the answer could not be recorded"
	}
	c.mu.Lock()
	h.card, c.pending = card, slices.DeleteFunc(c.pending, func(other *hold) bool { return other == h })
	c.mu.Unlock()
	// Whoever follows the approval hears of the answer before the action goes on.
	c.j.notify(Notice{Run: h.run.id, Approval: &card, delivered: h.closed})
	return err
}
