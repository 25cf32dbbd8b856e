package gate

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/belay-host/belay/internal/state/store"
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

	requests       []time.Time // of the last minute
	unsaved, lasts bool        // it lasts if its limit is not a run's
}

// meter counts against limits.
type meter struct {
	rows *store.Table[usage]

	mu   sync.Mutex        // guards used
	used map[string]*usage // by the id of a limit
}

func (m *meter) of(limit policy.Grant) *usage {
	if m.used[limit.ID] == nil {
		m.used[limit.ID] = &usage{Limit: limit.ID}
	}
	m.used[limit.ID].lasts = limit.Run == ""
	return m.used[limit.ID]
}

func (r *Run) limits(a policy.Action) []policy.Grant {
	if !slices.ContainsFunc(r.gate.allGrants(), func(g policy.Grant) bool { return g.Capability == policy.Limit }) {
		return nil
	}
	return slices.DeleteFunc(r.inForce(), func(g policy.Grant) bool { return g.Capability != policy.Limit || !g.Covers(a) })
}

func reached(l policy.Grant, amount any, unit string) error {
	return tool.Deny("limit_reached", "The %s limit of %v %s (%s) is reached. Only the person can lift it, with `belay grants revoke`.", l.Scope, amount, unit, l.ID)
}

// Count charges requests and bytes for an address against the run's limits,
// and refuses them if that would pass one. It does no I/O.
func (r *Run) Count(_ context.Context, address string, requests int, bytes int64) error {
	limits := r.limits(policy.Action{Capability: policy.Site, Target: address})
	m, now := r.gate.meter, r.gate.config.Now()
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, l := range limits {
		u, caps := m.of(l), l.Constraints
		for len(u.requests) > 0 && now.Sub(u.requests[0]) >= time.Minute {
			u.requests = u.requests[1:]
		}
		if caps.Rate > 0 && requests > 0 && len(u.requests)+requests > caps.Rate {
			return tool.Deny("limit_reached", "The %s limit of %d requests a minute (%s) is reached. Wait a minute and try again.", l.Scope, caps.Rate, l.ID)
		}
		if caps.Bytes > 0 && u.Bytes+max(bytes, 1) > caps.Bytes {
			u.Bytes, u.unsaved = caps.Bytes, true
			return reached(l, caps.Bytes, "bytes")
		}
	}
	for _, l := range limits {
		u := m.of(l)
		u.Bytes, u.unsaved = u.Bytes+bytes, true
		if l.Constraints.Rate > 0 {
			u.requests = append(u.requests, slices.Repeat([]time.Time{now}, requests)...)
		}
	}
	return nil
}

// refuse refuses a write that would pass a cap on writes or spend.
func (m *meter) refuse(limits []policy.Grant, a policy.Action) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, l := range limits {
		if caps := l.Constraints; caps.Writes > 0 && m.of(l).Writes >= caps.Writes {
			return reached(l, caps.Writes, "writes")
		} else if caps.Spend > 0 && !(m.of(l).Spend+spend(a) <= caps.Spend+1e-9) { // also refuses NaN
			return reached(l, caps.Spend, "spent")
		}
	}
	return nil
}

// spend never gives money back: a negative amount counts as its size.
func spend(a policy.Action) float64 { return max(a.Amount, -a.Amount) }

// charge counts a write against limits, or with a count of -1 takes it back.
func (m *meter) charge(ctx context.Context, limits []policy.Grant, a policy.Action, count int) error {
	m.mu.Lock()
	for _, l := range limits {
		m.of(l).Writes += count
		if l.Constraints.Spend > 0 {
			m.of(l).Spend += float64(count) * spend(a)
		}
		m.of(l).unsaved = true
	}
	m.mu.Unlock()
	return m.save(ctx)
}

// save stores what outlives a run, and forgets the limits that are gone.
func (m *meter) save(ctx context.Context, gone ...policy.Grant) error {
	rows := map[string]*usage{}
	m.mu.Lock()
	for _, limit := range gone {
		delete(m.used, limit.ID)
	}
	for id, u := range m.used {
		if u.unsaved && u.lasts {
			rows[id], u.unsaved = new(*u), false
		}
	}
	m.mu.Unlock()
	if len(rows) == 0 {
		return nil
	}
	return m.rows.Change(ctx, rows)
}
