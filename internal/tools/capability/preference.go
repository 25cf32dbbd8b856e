package capability

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/tool"
)

// Preference is how one project wants its capabilities done.
type Preference struct {
	Project string      `json:"project,omitempty"`
	Order   []tool.Rung `json:"order,omitempty" doc:"Rungs to try first; the others follow in their usual order"`
	Exclude []tool.Rung `json:"exclude,omitempty" doc:"Rungs never to use"`
	Hide    []string    `json:"hide,omitempty" doc:"Patterns of capabilities and plugin tools that are off"`
	Only    []string    `json:"only,omitempty" doc:"If set, patterns of the only capabilities that are on"`
}

// routeRungs are the rungs that a route can be on, in their usual order.
func routeRungs() []tool.Rung { return []tool.Rung{tool.Code, tool.API, tool.MCP, tool.DOM, tool.A11y} }

func (s *Service) preference(ctx context.Context, project string) (Preference, error) {
	project = cmp.Or(project, gate.DefaultProject)
	pref, _, err := s.preferences.Get(ctx, project)
	pref.Project = project
	return pref, err
}

func (p Preference) check() error {
	for _, rung := range slices.Concat(p.Order, p.Exclude) {
		if !slices.Contains(routeRungs(), rung) {
			return tool.Fail("bad_rung", "%.40q is not a rung that a route can have. Use code, api, mcp, dom or a11y.", rung)
		}
	}
	for _, pattern := range slices.Concat(p.Hide, p.Only) {
		if !doublestar.ValidatePattern(pattern) {
			return tool.Fail("bad_pattern", "%.100q is no pattern. Write one like 'notes.delete_*'.", pattern)
		}
	}
	return gate.CheckProject(p.Project)
}

// rungs returns every rung, in the order in which the project tries them.
func (p Preference) rungs() []tool.Rung {
	var rungs []tool.Rung
	for _, rung := range slices.Concat(p.Order, routeRungs()) {
		if !slices.Contains(rungs, rung) {
			rungs = append(rungs, rung)
		}
	}
	return rungs
}

func (p Preference) offers(o offer) bool {
	names := []string{o.name, o.qualified()}
	if o.tool == nil {
		names = append(names, o.Contract.Name)
	}
	return !matchAny(p.Hide, names...) && (len(p.Only) == 0 || matchAny(p.Only, names...))
}

func matchAny(patterns []string, names ...string) bool {
	plain := func(s string) string { return strings.ReplaceAll(strings.ToLower(s), "/", "_") } // so that * passes a slash
	for _, pattern := range patterns {
		if slices.ContainsFunc(names, func(name string) bool { return doublestar.MatchUnvalidated(plain(pattern), plain(name)) }) {
			return true
		}
	}
	return false
}

func (p Preference) String() string {
	var order []string
	for _, rung := range p.rungs() {
		if !slices.Contains(p.Exclude, rung) {
			order = append(order, string(rung))
		}
	}
	return fmt.Sprintf("order: %s\nhide: %s\nonly: %s", strings.Join(append(order, string(tool.Person)), " > "),
		cmp.Or(strings.Join(p.Hide, ", "), "nothing"), cmp.Or(strings.Join(p.Only, ", "), "everything"))
}
