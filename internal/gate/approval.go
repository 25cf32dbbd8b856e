package gate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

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

//go:fix inline
type Approval = event.Approval

// Approvals returns the pending approvals, newest first.
func (g *Gate) Approvals(ctx context.Context) ([]Approval, error) {
	g.mu.Lock()
	defer g.unlock()
	approvals := []Approval{}
	for _, h := range g.pending {
		if err := g.expire(ctx, h); err != nil {
			return nil, err
		}
		if h.card.Status == Pending {
			approvals = append(approvals, h.card)
		}
	}
	slices.SortFunc(approvals, func(a, b Approval) int { return strings.Compare(b.ID, a.ID) })
	return approvals, nil
}

// AllApprovals returns every approval there has been, newest first.
func (g *Gate) AllApprovals(ctx context.Context) ([]Approval, error) {
	all, err := g.approvals.List(ctx, "")
	slices.Reverse(all)
	return all, err
}

// Approval returns one approval, whatever its status.
func (g *Gate) Approval(ctx context.Context, id string) (Approval, error) {
	g.mu.Lock()
	defer g.unlock()
	return g.approval(ctx, id)
}

func (g *Gate) approval(ctx context.Context, id string) (Approval, error) {
	if h, ok := g.pending[id]; ok {
		err := g.expire(ctx, h)
		return h.card, err
	}
	a, ok, err := g.approvals.Get(ctx, id)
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

func (g *Gate) expire(ctx context.Context, h *hold) error {
	if g.config.Now().Before(h.card.ExpiresAt) {
		return nil
	}
	return g.closeHold(ctx, "host", h, Expired, "")
}

func (g *Gate) saveApproval(ctx context.Context, actor string, a Approval) error {
	entry := ledger.Event{Run: a.RunID, Project: a.Project, Step: a.Step, Actor: actor, Artifacts: a.PreviewArtifacts}
	if _, err := g.record(ctx, entry, a); err != nil {
		return err
	}
	return g.approvals.Put(ctx, a.ID, a)
}
