package capability

import (
	"context"
	"fmt"
	"slices"

	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// hint reports whether the run has yet to hear of a connector or plugin, and
// notes that it now has.
func (m *memory) hint(source string) (first bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	first = !m.hinted[source]
	m.hinted[source] = true
	return first
}

func (m *memory) knows(source string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.hinted[source]
}

// Hint returns a line for an agent that opens, in the browser, a site for which
// the run has a better rung. It does so once for each connector or plugin.
func (s *Service) Hint(ctx context.Context, r *run.Run, address string) string {
	m, visit := s.memory(r), policy.Action{Capability: policy.Site, Verb: "read", Target: address}
	var offers []offer
	for _, c := range s.connectors.all() {
		if c.URL != nil && !m.knows(c.Name) && names(visit, c.Site()) {
			for _, capability := range c.Capabilities[:min(len(c.Capabilities), hitsPerPage)] {
				offers = append(offers, offer{Capability: capability, name: capability.Contract.Name})
			}
		}
	}
	plugins, _ := s.cfg.Plugins.List(ctx) // a hint is not worth failing for
	for _, p := range plugins {
		if len(p.Tools) > 0 && !m.knows(p.Name) && names(visit, p.Sites...) {
			offers = append(offers, toolOffer(p, p.Tools[0]))
		}
	}
	if len(offers) == 0 {
		return ""
	}
	pref, err := s.preference(ctx, r.Info().Project)
	for _, o := range offers {
		j := &job{offer: o, s: s, run: r, pref: pref}
		if rung := j.betterThanBrowser(ctx); err == nil && rung != "" && pref.offers(o) && m.hint(o.Connector.Name) {
			j.known(m)
			return fmt.Sprintf("A better rung (%s) is connected for this site, with %s and more: search `capabilities` for %q, then use `call`.", rung, o.name, o.Connector.Name)
		}
	}
	return ""
}

// names reports whether one of the sites, other than "*", covers the visit.
func names(visit policy.Action, sites ...string) bool {
	grants, _ := policy.Grants(tool.Access{Sites: sites}) // they were checked when they were added
	return slices.ContainsFunc(grants, func(g policy.Grant) bool { return g.Resource != "*" && g.Covers(visit) })
}

// betterThanBrowser returns the open rung, if any, that the project puts above dom.
func (j *job) betterThanBrowser(ctx context.Context) tool.Rung {
	for _, c := range j.plan(ctx) {
		if c.rung == tool.DOM && !slices.Contains(j.pref.Exclude, tool.DOM) {
			break
		}
		if c.open() {
			return c.rung
		}
	}
	return ""
}

// known spares the run any hint about the job's connector, or the plugin behind it.
func (j *job) known(m *memory) {
	m.hint(j.Connector.Name)
	for _, route := range j.Routes {
		m.hint(route.Plugin)
	}
}
