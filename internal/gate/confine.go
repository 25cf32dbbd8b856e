package gate

import (
	"slices"

	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// cover lets the requests that carry out an approved capability through.
type cover struct {
	permit  *Permit
	surface tool.Surface
	writes  []policy.Grant
}

// Confine limits a surface to the given access. Its requests are then decided
// by that and the run's prohibitions alone, what would ask is denied, and its
// writes pass only under [Run.Cover].
func (r *Run) Confine(surface tool.Surface, access tool.Access) error {
	access.Allow, access.Destructive = nil, ""
	grants, err := GrantsOf(access)
	if err != nil {
		return err
	}
	r.gate.mu.Lock()
	defer r.gate.mu.Unlock()
	r.confined[surface] = grants
	return nil
}

// Cover lets writes that match a pattern ("POST host/api/*", or "* *" for all)
// pass on a surface ("" for any) without a second approval, until release is
// called. They may be no riskier than what the permit was given for, and a
// pattern that cannot be read covers nothing.
func (r *Run) Cover(p *Permit, surface tool.Surface, writes ...string) (release func()) {
	c := &cover{permit: p, surface: surface}
	for _, pattern := range writes {
		if grants, err := policy.Grants(tool.Access{Allow: []string{pattern}}); err == nil && p != nil && p.action.Writes() {
			c.writes = append(c.writes, grants...)
		}
	}
	r.gate.mu.Lock()
	defer r.gate.mu.Unlock()
	r.covers = append(r.covers, c)
	return func() {
		r.gate.mu.Lock()
		defer r.gate.mu.Unlock()
		r.covers = slices.DeleteFunc(r.covers, func(other *cover) bool { return other == c })
	}
}

// coveredBy returns the permit that covers a write, if one does.
func (r *Run) coveredBy(a Action) *Permit {
	if a.Capability != policy.External {
		return nil
	}
	if declared, confined := r.confined[a.Surface]; confined {
		visit := policy.Action{Capability: policy.Site, Target: "http://" + a.Site(), Private: a.Private}
		if !slices.ContainsFunc(declared, func(g policy.Grant) bool { return g.Covers(visit) }) {
			return nil
		}
	}
	for _, c := range r.covers {
		matches := func(g policy.Grant) bool {
			return g.Covers(a.Action) || g.Resource == "*" && g.Covers(policy.Action{Capability: a.Capability, Verb: a.Verb, Target: "any.example/"})
		}
		if (c.surface == "" || c.surface == a.Surface) && slices.ContainsFunc(c.writes, matches) && a.Class() <= c.permit.action.Class() {
			return c.permit
		}
	}
	return nil
}
