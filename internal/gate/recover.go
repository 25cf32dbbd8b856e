package gate

import (
	"context"
	"slices"

	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
)

func (g *Gate) recover(ctx context.Context) (err error) {
	if g.grants, err = g.grantRows.List(ctx, ""); err != nil {
		return err
	}
	if _, err = g.dropGrants(ctx, func(grant policy.Grant) bool { return grant.Run != "" }); err != nil {
		return err
	}
	counted, err := g.usageRows.List(ctx, "")
	if err != nil {
		return err
	}
	for _, u := range counted {
		if slices.ContainsFunc(g.grants, func(grant policy.Grant) bool { return grant.ID == u.Limit }) {
			g.usage[u.Limit] = &u
		}
	}
	writes, err := g.writeRows.List(ctx, "")
	if err != nil {
		return err
	}
	for _, w := range writes {
		if g.writes[w.ID] = &w; w.Fate == InFlight {
			if err := g.settle(ctx, "host", &w, Unknown, "the host stopped before it saw an answer"); err != nil {
				return err
			}
		}
	}
	runs, err := g.runs.List(ctx, "")
	if err != nil {
		return err
	}
	for _, info := range runs {
		if info.Status == Running {
			if err := g.endOrphan(ctx, info); err != nil {
				return err
			}
		}
	}
	return nil
}

// endOrphan ends a run whose host died.
func (g *Gate) endOrphan(ctx context.Context, info Info) error {
	approvals, err := g.approvals.List(ctx, "")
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
	return g.runs.Put(ctx, info.ID, info)
}
