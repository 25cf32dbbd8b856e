package gate

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/belay-host/belay/internal/state/store"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// The statuses of an approval.
const (
	Pending  = "pending"
	Approved = "approved"
	Denied   = "denied"
	Stale    = "stale"
	Expired  = "expired"
)

// cards is the approvals, with what waits on those that are pending.
type cards struct {
	j    *journal
	rows *store.Table[event.Approval]

	mu      sync.Mutex // guards pending, and each hold's card
	pending []*hold    // oldest first
}

// holds returns the pending holds of a run, or with nil of all runs.
func (c *cards) holds(r *Run) []*hold {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.pending), func(h *hold) bool { return r != nil && h.run != r })
}

// Approvals returns the pending approvals, newest first.
func (c *cards) Approvals(ctx context.Context) ([]event.Approval, error) {
	approvals := []event.Approval{}
	for _, h := range slices.Backward(c.holds(nil)) {
		card, err := h.current(ctx)
		if err != nil {
			return nil, err
		}
		if card.Status == Pending {
			approvals = append(approvals, card)
		}
	}
	return approvals, nil
}

// AllApprovals returns every approval there has been, newest first.
func (c *cards) AllApprovals(ctx context.Context) ([]event.Approval, error) {
	all, err := c.rows.List(ctx, "")
	slices.Reverse(all)
	return all, err
}

// Approval returns one approval, whatever its status.
func (c *cards) Approval(ctx context.Context, id string) (event.Approval, error) {
	if h := c.hold(id); h != nil {
		return h.current(ctx)
	}
	return c.stored(ctx, id)
}

func (c *cards) hold(id string) *hold {
	for _, h := range c.holds(nil) {
		if h.id == id {
			return h
		}
	}
	return nil
}

func (c *cards) stored(ctx context.Context, id string) (event.Approval, error) {
	a, ok, err := c.rows.Get(ctx, id)
	if err == nil && !ok {
		err = tool.Fail("no_such_approval", "There is no approval %q. `belay approvals` lists the pending ones.", id)
	}
	return a, err
}

// ParseExpiry reads how long approvals wait for their answer. "" is the default.
func ParseExpiry(text string) (time.Duration, error) {
	if text == "" {
		return DefaultExpiry, nil
	}
	expiry, err := time.ParseDuration(text)
	if err != nil || expiry <= 0 {
		return 0, fmt.Errorf("%.40q is no duration above zero: write one like 5m or 2h", text)
	}
	return expiry, nil
}

func (c *cards) saveApproval(ctx context.Context, actor string, a event.Approval) error {
	entry := ledger.Event{Run: a.RunID, Project: a.Project, Step: a.Step, Actor: actor, Artifacts: a.PreviewArtifacts}
	if _, err := c.j.record(ctx, entry, a); err != nil {
		return err
	}
	return c.rows.Put(ctx, a.ID, a)
}
