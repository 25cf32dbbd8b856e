package capability

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/belay-host/belay/internal/agent/task"
	"github.com/belay-host/belay/internal/run/catalog"
	"github.com/belay-host/belay/internal/state/store"
	"github.com/belay-host/belay/internal/tools/connector"
	"github.com/belay-host/belay/internal/tools/health"
	"github.com/belay-host/belay/tool"
)

// registry holds the installed connectors, parsed.
type registry struct {
	rows *store.Table[connector.Source]

	mu     sync.Mutex // guards parsed and broken
	parsed map[string]*connector.Connector
	broken map[string]error // stored by a version of Belay that read it differently
}

func parse(source connector.Source) (*connector.Connector, error) {
	var tools []tool.Contract
	for _, t := range catalog.All() {
		tools = append(tools, t.Contract)
	}
	return connector.Parse(source, tools)
}

func loadRegistry(ctx context.Context, s *store.Store) (*registry, error) {
	r := &registry{rows: store.NewTable[connector.Source](s, "connectors"), parsed: map[string]*connector.Connector{}, broken: map[string]error{}}
	sources, err := r.rows.List(ctx, "")
	for _, source := range sources {
		if c, err := parse(source); err == nil {
			r.parsed[c.Name] = c
		} else {
			r.broken[source.Name] = err
		}
	}
	return r, err
}

func (r *registry) all() []*connector.Connector {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(maps.Values(r.parsed), func(a, b *connector.Connector) int { return strings.Compare(a.Name, b.Name) })
}

// set installs c, which source gave, or with a nil c removes the named connector.
func (r *registry) set(ctx context.Context, name string, source *connector.Source, c *connector.Connector) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.rows.Change(ctx, map[string]*connector.Source{name: source}); err != nil {
		return err
	}
	delete(r.broken, name)
	if r.parsed[name] = c; c == nil {
		delete(r.parsed, name)
	}
	return nil
}

// Card is what the person sees of a connector, before adding it and afterwards.
type Card struct {
	Name         string    `json:"name"`
	Version      string    `json:"version"`
	Description  string    `json:"description"`
	Publisher    string    `json:"publisher"`
	Source       string    `json:"source"`
	Network      []string  `json:"network"`
	Credentials  []string  `json:"credentials"`
	Plugins      []string  `json:"plugins"`
	Public       bool      `json:"public,omitempty"`
	Capabilities []Summary `json:"capabilities"`
	Problem      string    `json:"problem,omitempty" doc:"Why it cannot be used"`
	Replaces     bool      `json:"replaces,omitempty" doc:"A connector of this name is installed"`
}

// Summary is a capability on a [Card].
type Summary struct {
	Contract tool.Contract `json:"contract"`
	Target   string        `json:"target"`
	Routes   []RouteCard   `json:"routes"`
}

// RouteCard is a route on a [Card].
type RouteCard struct {
	Rung   tool.Rung     `json:"rung"`
	Route  string        `json:"route"`
	Writes []string      `json:"writes,omitempty"`
	Health health.Status `json:"health"`
}

func (s *Service) card(c *connector.Connector, file string) Card {
	card := Card{
		Name: c.Name, Version: c.Version, Description: c.Description, Source: file, Public: c.Public,
		Publisher: cmp.Or(c.Publisher, "not known"),
	}
	if _, shipped := connector.Shipped(strings.TrimSuffix(file, ".yaml")); !shipped && c.Publisher != "" {
		card.Publisher += " (its own claim)"
	}
	var all tool.Access
	for _, capability := range c.Capabilities {
		summary := Summary{Contract: capability.Contract, Target: capability.Target}
		for _, route := range capability.Routes {
			all = task.Merge(all, capability.Needs(route))
			summary.Routes = append(summary.Routes, RouteCard{route.Rung(), route.String(), route.Writes, s.routeHealth(capability, route)})
		}
		card.Capabilities = append(card.Capabilities, summary)
	}
	card.Network, card.Credentials, card.Plugins = append([]string{}, all.Sites...), append([]string{}, all.Secrets...), append([]string{}, all.Plugins...)
	return card
}

func (s *Service) cards(ctx context.Context) ([]Card, error) {
	r := s.connectors
	sources, err := r.rows.List(ctx, "")
	r.mu.Lock()
	defer r.mu.Unlock()
	var cards []Card
	for _, source := range sources {
		if c := r.parsed[source.Name]; c != nil {
			cards = append(cards, s.card(c, source.File))
		} else if problem := r.broken[source.Name]; problem != nil {
			cards = append(cards, Card{Name: source.Name, Source: source.File, Problem: tool.ReplyTo(problem).Summary})
		}
	}
	return cards, err
}

// Lines returns the card as text.
func (c Card) Lines() []string {
	list := func(items []string) string { return cmp.Or(strings.Join(items, ", "), "none") }
	lines := []string{
		strings.TrimSpace("Connector " + c.Name + " " + c.Version + "  " + c.Description),
		"  Publisher    " + c.Publisher,
		"  Source       " + c.Source,
		"  Network      " + list(c.Network),
		"  Credentials  " + list(c.Credentials),
		"  Plugins      " + list(c.Plugins),
		"  Updates      Never by itself: Belay keeps this copy until you add it again.",
	}
	if c.Public {
		lines = append(lines, "  What it returns counts as public.")
	}
	if c.Problem != "" {
		lines = append(lines, "  Problem      "+c.Problem)
	}
	for _, capability := range c.Capabilities {
		lines = append(lines, "  "+capability.Contract.Name+" ("+capability.Contract.Risk.String()+"): "+clip(capability.Contract.Description, 100))
		for _, route := range capability.Routes {
			line := "      " + string(route.Rung) + ": " + route.Route
			if len(route.Writes) > 0 && route.Rung != tool.API {
				line += ", which may send " + list(route.Writes)
			}
			lines = append(lines, line)
		}
	}
	return lines
}
