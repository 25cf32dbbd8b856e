package gate

import (
	"context"
	"slices"
	"time"

	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// usage is what has been counted against one limit. A project's limit is
// shared by the project's runs, and counts for as long as the limit exists.
type usage struct {
	Limit  string  `json:"limit"`
	Bytes  int64   `json:"bytes"`
	Writes int     `json:"writes"`
	Spend  float64 `json:"spend"`

	requests []time.Time // of the last minute
	unsaved  bool
}

// limit is a grant's caps with its usage.
type limit struct {
	policy.Grant
	used *usage
}

func (r *Run) limits(a policy.Action) []limit {
	g := r.gate
	if !slices.ContainsFunc(g.grants, func(grant policy.Grant) bool { return grant.Capability == policy.Limit }) {
		return nil
	}
	var limits []limit
	for _, grant := range r.inForce() {
		if grant.Capability == policy.Limit && grant.Covers(a) {
			if g.usage[grant.ID] == nil {
				g.usage[grant.ID] = &usage{Limit: grant.ID}
			}
			limits = append(limits, limit{grant, g.usage[grant.ID]})
		}
	}
	return limits
}

func (l limit) reached(amount any, unit string) error {
	return tool.Deny("limit_reached", "The %s limit of %v %s (%s) is reached. Only the person can lift it, with `belay grants revoke`.", l.Scope, amount, unit, l.ID)
}

// Count charges requests and bytes for an address against the run's limits,
// and refuses them if that would pass one. It does no I/O.
func (r *Run) Count(_ context.Context, address string, requests int, bytes int64) error {
	r.gate.mu.Lock()
	defer r.gate.mu.Unlock()
	limits := r.limits(policy.Action{Capability: policy.Site, Target: address})
	now := r.gate.config.Now()
	for _, l := range limits {
		u, caps := l.used, l.Constraints
		for len(u.requests) > 0 && now.Sub(u.requests[0]) >= time.Minute {
			u.requests = u.requests[1:]
		}
		if caps.Rate > 0 && requests > 0 && len(u.requests)+requests > caps.Rate {
			return tool.Deny("limit_reached", "The %s limit of %d requests a minute (%s) is reached. Wait a minute and try again.", l.Scope, caps.Rate, l.ID)
		}
		if caps.Bytes > 0 && u.Bytes+max(bytes, 1) > caps.Bytes {
			u.Bytes, u.unsaved = caps.Bytes, true
			return l.reached(caps.Bytes, "bytes")
		}
	}
	for _, l := range limits {
		l.used.Bytes, l.used.unsaved = l.used.Bytes+bytes, true
		if l.Constraints.Rate > 0 {
			l.used.requests = append(l.used.requests, slices.Repeat([]time.Time{now}, requests)...)
		}
	}
	return nil
}

// overLimit refuses a write that would pass a cap on writes or spend.
func (r *Run) overLimit(a policy.Action) error {
	for _, l := range r.limits(a) {
		if caps := l.Constraints; caps.Writes > 0 && l.used.Writes >= caps.Writes {
			return l.reached(caps.Writes, "writes")
		} else if caps.Spend > 0 && !(l.used.Spend+spend(a) <= caps.Spend+1e-9) { // also refuses NaN
			return l.reached(caps.Spend, "spent")
		}
	}
	return nil
}

// spend never gives money back: a negative amount counts as its size.
func spend(a policy.Action) float64 { return max(a.Amount, -a.Amount) }

// charge counts a write against limits, or with a count of -1 takes it back.
func (g *Gate) charge(ctx context.Context, limits []limit, a policy.Action, count int) error {
	for _, l := range limits {
		l.used.Writes += count
		if l.Constraints.Spend > 0 {
			l.used.Spend += float64(count) * spend(a)
		}
		l.used.unsaved = true
	}
	return g.saveUsage(ctx)
}

// saveUsage stores what outlives a run.
func (g *Gate) saveUsage(ctx context.Context) error {
	rows := map[string]*usage{}
	for _, grant := range g.grants {
		if u := g.usage[grant.ID]; u != nil && u.unsaved && grant.Run == "" {
			rows[grant.ID], u.unsaved = u, false
		}
	}
	if len(rows) == 0 {
		return nil
	}
	return g.usageRows.Change(ctx, rows)
}
