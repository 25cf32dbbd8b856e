package gate

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// hold is a pending approval and the actions that wait on it.
type hold struct {
	id       string
	run      *Run
	members  []*member // the riskiest first, once the card is open
	card     event.Approval
	withheld bool // its values are not stored
	shown    chan struct{}
	closed   chan struct{}
	changed  chan struct{} // grants were added, so the answer may be known now

	// These are set before closed is.
	again bool  // it needs no answer, so its actions are to be decided afresh
	kept  bool  // the answer was that they change nothing
	err   error // why it could not be opened
}

// member is one action on a card.
type member struct {
	action   Action
	decision policy.Decision
	gone     <-chan struct{} // its sender gave up
}

func (m *member) left() bool {
	select {
	case <-m.gone:
		return true
	default:
		return false
	}
}

func (h *hold) has(digest string) bool {
	return slices.ContainsFunc(h.members, func(m *member) bool { return m.action.Digest == digest })
}

// deserted reports whether nobody waits for the answer. That about housekeeping is wanted all the same.
func (h *hold) deserted() bool {
	return !h.card.OfferHousekeeping && !slices.ContainsFunc(h.members, func(m *member) bool { return !m.left() })
}

// moot reports whether a rule now answers for one of the actions.
func (h *hold) moot() bool {
	return slices.ContainsFunc(h.members, func(m *member) bool { return h.run.rule(m.action, false).Decision.Decision != policy.Ask })
}

// waiter blocks until there is reason to decide again. It returns the approval
// if that reason is the person's yes to this very action.
type waiter func(context.Context) (yes *event.Approval, err error)

// edit changes the card, and returns it.
func (h *hold) edit(change func(*event.Approval)) event.Approval {
	h.run.gate.cards.mu.Lock()
	defer h.run.gate.cards.mu.Unlock()
	change(&h.card)
	return h.card
}

// current returns the card, having closed it if its time is up.
func (h *hold) current(ctx context.Context) (event.Approval, error) {
	g := h.run.gate
	if card := h.edit(func(*event.Approval) {}); g.config.Now().Before(card.ExpiresAt) {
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

func (h *hold) addPreview(ctx context.Context, preview func(context.Context) string) {
	shot, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	artifact := preview(shot)
	g := h.run.gate
	g.turn.Lock()
	defer g.unlock()
	if artifact != "" && h.card.Status == Pending {
		h.edit(func(card *event.Approval) { card.PreviewArtifacts = []string{artifact} }) // stored when the card closes
		g.notify(Notice{Run: h.run.id})
	}
}

// watch closes the card when its time is up, or a new rule answers it.
func (h *hold) watch(ctx context.Context) {
	g := h.run.gate
	expiry := time.NewTimer(g.config.Expiry)
	defer expiry.Stop()
	for {
		status, detail := Stale, "a new rule answers it"
		select {
		case <-h.closed:
			return
		case <-h.changed:
		case <-expiry.C:
			status, detail = Expired, ""
		}
		g.turn.Lock()
		if h.card.Status == Pending && (status == Expired || h.moot()) {
			h.again = status == Stale
			_ = h.close(ctx, "host", status, detail) // it is closed even if that cannot be recorded
		}
		g.unlock()
	}
}

// tellShown calls the action's Shown when it is due.
func (h *hold) tellShown(ctx context.Context, a Action) {
	if a.Shown == nil {
		return
	}
	select {
	case <-h.shown:
		a.Shown()
	case <-h.closed:
	case <-ctx.Done():
	}
}

// waiter returns the wait of an action that is on the card.
func (h *hold) waiter(m *member) waiter {
	return func(ctx context.Context) (*event.Approval, error) {
		h.tellShown(ctx, m.action)
		select {
		case <-h.closed:
		case <-ctx.Done():
			if closed, err := h.leave(ctx); err != nil || !closed {
				return nil, cmp.Or(err, errWithdrawn())
			}
		}
		switch {
		case h.again || h.err != nil:
			return nil, h.err
		case h.card.Status != Approved:
			return nil, h.refusal(m.action)
		case !m.action.Held:
			if err := h.run.awaitControl(ctx, event.Agent); err != nil {
				return nil, err
			}
		}
		return &h.card, nil
	}
}

// leave closes the card if its last sender has given up, and reports whether it is closed.
func (h *hold) leave(ctx context.Context) (closed bool, err error) {
	h.run.gate.turn.Lock()
	defer h.run.gate.unlock()
	if h.deserted() {
		err = h.close(ctx, "host", Stale, "its sender gave up")
	}
	return h.card.Status != Pending && h.card.Status != "", err
}

func errWithdrawn() error {
	return tool.Deny("approval_stale", "The request was withdrawn before the person answered, and was not sent.")
}

// follower returns the wait of an action behind the card. A yes releases only
// the requests that were shown; a no refuses them all.
func (h *hold) follower(a Action) waiter {
	return func(ctx context.Context) (*event.Approval, error) {
		h.tellShown(ctx, a)
		select {
		case <-h.closed:
		case <-ctx.Done():
			return nil, errWithdrawn()
		}
		switch {
		case h.again || h.err != nil || h.kept || h.card.Status == Stale:
		case h.card.Status != Approved:
			return nil, h.refusal(a)
		case h.has(a.Digest) && (a.Writes() || a.Grant != nil || a.Capability == policy.Question || a.Capability == policy.Takeover):
			return nil, tool.Deny("duplicate_request", "This repeats what the person approved as %s, which goes ahead once. Check its result.", h.id)
		}
		return nil, nil
	}
}

func (h *hold) refusal(a Action) error {
	switch what := describe(a); h.card.Status {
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
	err := h.save(ctx, actor, card)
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
