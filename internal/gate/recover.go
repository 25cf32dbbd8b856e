package gate

import (
	"cmp"
	"context"
	"slices"

	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
)

func (g *Gate) recover(ctx context.Context) error {
	grants, err1 := g.grantBook.rows.List(ctx, "")
	counted, err2 := g.meter.rows.List(ctx, "")
	writes, err3 := g.intents.rows.List(ctx, "")
	runs, err4 := g.roster.rows.Where(ctx, "status", Running)
	if err := cmp.Or(err1, err2, err3, err4); err != nil {
		return err
	}
	g.all.Store(&grants)
	if _, err := g.dropGrants(ctx, func(grant policy.Grant) bool { return grant.Run != "" }); err != nil {
		return err
	}
	for _, u := range counted {
		if slices.ContainsFunc(grants, func(grant policy.Grant) bool { return grant.ID == u.Limit }) {
			g.meter.used[u.Limit] = &u
		}
	}
	g.replace(writes)
	for _, w := range writes {
		if w.Fate == event.InFlight {
			if _, err := g.settle(ctx, "host", w.ID, event.Unknown, "the host stopped before it saw an answer"); err != nil {
				return err
			}
		}
	}
	for _, info := range runs {
		if err := g.endOrphan(ctx, info); err != nil {
			return err
		}
	}
	return nil
}

// endOrphan ends a run whose host died.
func (g *Gate) endOrphan(ctx context.Context, info event.Run) error {
	approvals, err := g.cards.rows.List(ctx, "")
	if err != nil {
		return err
	}
	for _, a := range approvals {
		if a.RunID == info.ID && a.Status == Pending {
			a.Status, a.Detail = Stale, "the host restarted"
			if err := g.saveApproval(ctx, "host", a); err != nil {
				return err
			}
		}
	}
	info.Status, info.Ended = Ended, g.config.Now()
	entry := ledger.Event{Run: info.ID, Project: info.Project, Actor: "host"}
	if _, err := g.record(ctx, entry, event.RunEnd{Status: Ended, Why: "the host restarted"}); err != nil {
		return err
	}
	return g.roster.rows.Put(ctx, info.ID, info)
}
