package gate

import (
	"slices"
	"sync"

	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// covers is what a run's plugins and connectors may do beside its grants.
type covers struct {
	mu       sync.Mutex // guards the fields below
	confined map[tool.Surface][]policy.Grant
	open     []*cover
}

// cover lets the requests that carry out an approved capability through.
type cover struct {
	permit  *Permit
	surface tool.Surface
	writes  []policy.Grant
}

// Confine limits a surface to the given access. Its requests are then decided
// by that and the run's prohibitions alone, what would ask is denied, and its
// writes pass only under Cover.
func (cs *covers) Confine(surface tool.Surface, access tool.Access) error {
	access.Allow, access.Destructive = nil, ""
	grants, err := GrantsOf(access)
	if err != nil {
		return err
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.confined == nil {
		cs.confined = map[tool.Surface][]policy.Grant{}
	}
	cs.confined[surface] = grants
	return nil
}

// Cover lets writes that match a pattern ("POST host/api/*", or "* *" for all)
// pass on a surface ("" for any) without a second approval, until release is
// called. They may be no riskier than what the permit was given for, and a
// pattern that cannot be read covers nothing.
func (cs *covers) Cover(p *Permit, surface tool.Surface, writes ...string) (release func()) {
	c := &cover{permit: p, surface: surface}
	for _, pattern := range writes {
		if grants, err := policy.Grants(tool.Access{Allow: []string{pattern}}); err == nil && p != nil && p.action.Writes() {
			c.writes = append(c.writes, grants...)
		}
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.open = append(cs.open, c)
	return func() {
		cs.mu.Lock()
		defer cs.mu.Unlock()
		cs.open = slices.DeleteFunc(cs.open, func(other *cover) bool { return other == c })
	}
}

// terms returns what the action's surface is confined to, if it is, and the permit
// that covers the action, if one does.
func (cs *covers) terms(a Action) (declared []policy.Grant, confined bool, covered *Permit) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	declared, confined = cs.confined[a.Surface]
	visit := func(g policy.Grant) bool {
		return g.Covers(policy.Action{Capability: policy.Site, Target: "http://" + a.Site(), Private: a.Private})
	}
	if a.Capability != policy.External || confined && !slices.ContainsFunc(declared, visit) {
		return declared, confined, nil
	}
	for _, c := range cs.open {
		matches := func(g policy.Grant) bool {
			return g.Covers(a.Action) || g.Resource == "*" && g.Covers(policy.Action{Capability: a.Capability, Verb: a.Verb, Target: "any.example/"})
		}
		if (c.surface == "" || c.surface == a.Surface) && slices.ContainsFunc(c.writes, matches) && a.Class() <= c.permit.action.Class() {
			return declared, confined, c.permit
		}
	}
	return declared, confined, nil
}
