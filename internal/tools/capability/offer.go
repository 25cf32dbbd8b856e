package capability

import (
	"context"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/internal/tools/connector"
	"github.com/belay-host/belay/internal/tools/plugin"
	"github.com/belay-host/belay/tool"
)

// offer is a capability under the name by which it is called and granted.
type offer struct {
	*connector.Capability
	name string
	tool *plugin.Tool // set if it is a plugin's own tool
}

// connectorOffers names each capability as its file does, unless two connectors
// share that name: then each gets its connector's name in front.
func (s *Service) connectorOffers() []offer {
	var offers []offer
	count := map[string]int{}
	for _, c := range s.connectors.all() {
		for _, capability := range c.Capabilities {
			offers = append(offers, offer{Capability: capability, name: capability.Contract.Name})
			count[capability.Contract.Name]++
		}
	}
	for i, o := range offers {
		if count[o.name] > 1 {
			offers[i].name = o.qualified()
		}
	}
	return offers
}

func (o offer) qualified() string { return o.Connector.Name + "." + o.Contract.Name }

func toolOffer(p plugin.Plugin, t plugin.Tool) offer {
	return offer{name: p.Name + "." + t.Name, tool: &t, Capability: &connector.Capability{
		Connector: &connector.Connector{Name: p.Name, Public: p.Public}, Target: p.Name,
		Contract: tool.Contract{Name: t.Name, Description: t.Description, Risk: t.Risk},
		Routes:   []*connector.Route{{Plugin: p.Name, Tool: t.Name, Verbatim: true}},
	}}
}

// offers returns all that a project's runs can call.
func (s *Service) offers(ctx context.Context, pref Preference) ([]offer, error) {
	plugins, err := s.cfg.Plugins.List(ctx)
	offers := s.connectorOffers()
	for _, p := range plugins {
		for _, t := range p.Tools {
			if _, off := p.Tool(t.Name); off == nil {
				offers = append(offers, toolOffer(p, t))
			}
		}
	}
	return slices.DeleteFunc(offers, func(o offer) bool { return !pref.offers(o) }), err
}

// find returns the capability that a name means.
func (s *Service) find(ctx context.Context, pref Preference, name string) (offer, error) {
	o, err := s.lookUp(ctx, pref, strings.TrimSpace(name))
	if err == nil && !pref.offers(o) {
		return o, tool.Deny("hidden_by_project", "%s is turned off in the project %s. Do not try another way; the person can change that with `belay ladder prefer`.", o.name, pref.Project)
	}
	return o, err
}

func (s *Service) lookUp(ctx context.Context, pref Preference, name string) (offer, error) {
	var sharing []string
	for _, o := range s.connectorOffers() {
		if strings.EqualFold(name, o.name) || strings.EqualFold(name, o.qualified()) {
			return o, nil
		}
		if strings.EqualFold(name, o.Contract.Name) {
			sharing = append(sharing, o.name)
		}
	}
	if len(sharing) > 0 {
		return offer{}, tool.Fail("ambiguous_capability", "several connectors have %s. Name one of: %s.", name, strings.Join(sharing, ", "))
	}
	prefix, rest, _ := strings.Cut(name, ".")
	if p, err := s.cfg.Plugins.Get(ctx, prefix); err == nil {
		if t, err := p.Tool(rest); tool.Reason(err) != "no_such_capability" {
			return toolOffer(p, t), err
		}
	}
	offers, err := s.offers(ctx, pref)
	if err != nil {
		return offer{}, err
	}
	if len(offers) == 0 {
		return offer{}, tool.Fail("no_such_capability", "no connector or plugin is available. The person adds one with `belay connector add` or `belay plugin add`.")
	}
	names := make([]string, len(offers))
	for i, o := range offers {
		names[i] = o.name
	}
	if near := yamlfile.Suggest(name, names); near != "" {
		return offer{}, tool.Fail("no_such_capability", "there is no %.100q. Did you mean %q?", name, near)
	}
	return offer{}, tool.Fail("no_such_capability", "there is no %.100q. Search with `capabilities`.", name)
}

// bind checks a call's arguments.
func (o offer) bind(args map[string]any) (map[string]any, error) {
	if o.tool == nil {
		return o.Bind(args)
	}
	if args == nil {
		args = map[string]any{}
	}
	return args, o.tool.Check(args)
}
