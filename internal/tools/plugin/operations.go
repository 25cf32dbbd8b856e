package plugin

import (
	"context"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/settings"
	"github.com/belay-host/belay/tool"
)

type addition struct {
	Spec
	Project string `json:"project,omitempty"`
}

type acceptance struct {
	Name   string `json:"name"`
	Review string `json:"review"`
}

type labelling struct {
	Name  string `json:"name"`
	Tool  string `json:"tool"`
	Label string `json:"label"`
}

// register makes every change to a plugin a management operation. The value of
// each is the plugin's card.
func (s *Service) register(m *settings.Service) {
	settings.Register(m, settings.Operation{Name: "plugin.add", Summary: "Add or replace a plugin", Args: "name, command (list) or url, sites, read, write, secrets (lists), env (object)"}, s.planAdd)
	settings.Register(m, settings.Operation{Name: "plugin.remove", Summary: "Remove a plugin, and end it in every run", Args: "name"}, s.planRemove)
	settings.Register(m, settings.Operation{Name: "plugin.label", Summary: "Correct the label of a plugin's tool", Args: "name, tool, label (read, write, sensitive or destructive)"}, s.planLabel)
	settings.Register(m, settings.Operation{Name: "plugin.accept", Summary: "Pin a plugin's changed tools", Args: "name, review", NoAgents: true}, s.planAccept)
}

// planOn starts a plan that changes the named plugin.
func (s *Service) planOn(ctx context.Context, summary, name string, apply func(context.Context) (Card, error)) (Plugin, settings.Plan, error) {
	plan := settings.Plan{Summary: summary, Target: "plugin:" + name, Apply: func(ctx context.Context, _ string) (settings.Result, error) {
		card, err := apply(ctx)
		result := settings.Result{Value: card}
		if card.SignIn != "" {
			result.Note = "Sign in at " + card.SignIn
		}
		return result, err
	}}
	var err error
	if plan.Revision, err = s.plugins.Revision(ctx, name); err != nil {
		return Plugin{}, plan, err
	}
	p, err := s.Get(ctx, name)
	return p, plan, err
}

func (s *Service) planAdd(ctx context.Context, who api.Person, args addition) (settings.Plan, error) {
	if err := args.Check(); err != nil {
		return settings.Plan{}, err
	}
	old, plan, err := s.planOn(ctx, "Add the plugin "+args.Name, args.Name, func(context.Context) (Card, error) {
		// Other changes outlast their caller. This one is slow, and stores nothing until its end, so it can be cancelled.
		return s.add(ctx, who, args.Project, args.Spec)
	})
	if plan.After = strings.Join(Plugin{Spec: args.Spec}.card().Lines(), "\n"); err == nil {
		plan.Before = strings.Join(old.card().Lines(), "\n")
	} else if tool.Reason(err) == "no_such_plugin" {
		err = nil
	}
	return plan, err
}

func (s *Service) planRemove(ctx context.Context, who api.Person, args settings.Named) (settings.Plan, error) {
	old, plan, err := s.planOn(ctx, "Remove the plugin "+args.Name, args.Name, func(ctx context.Context) (Card, error) {
		return Card{Name: args.Name}, s.remove(ctx, who, args.Name)
	})
	plan.Before = strings.Join(old.card().Lines(), "\n")
	return plan, err
}

func (s *Service) planAccept(ctx context.Context, who api.Person, args acceptance) (settings.Plan, error) {
	p, plan, err := s.planOn(ctx, "Pin the changed tools of the plugin "+args.Name, args.Name, func(ctx context.Context) (Card, error) {
		return s.accept(ctx, who, args.Name, args.Review)
	})
	for _, change := range p.Changes {
		plan.After += change.Name + ": " + change.Kind + "\n"
	}
	return plan, err
}

func (s *Service) planLabel(ctx context.Context, who api.Person, args labelling) (settings.Plan, error) {
	p, plan, err := s.planOn(ctx, "Label "+args.Name+"."+args.Tool+" as "+args.Label, args.Name, nil)
	if err != nil {
		return plan, err
	}
	risk, known := map[string]tool.Risk{"read": tool.R0, "write": tool.R3, "sensitive": tool.R4, "destructive": tool.R5}[args.Label]
	if !known {
		return plan, tool.Fail("bad_label", "%.40q is no label. Use read, write, sensitive or destructive.", args.Label)
	}
	i := slices.IndexFunc(p.Tools, func(t Tool) bool { return t.Name == args.Tool })
	if i < 0 {
		return plan, tool.Fail("no_such_tool", "%s has no tool %.100q. `belay plugin show %[1]s` lists them.", args.Name, args.Tool)
	}
	plan.Before, plan.After = labelOf(p.Tools[i].Risk), args.Label
	plan.Apply = func(ctx context.Context, _ string) (settings.Result, error) {
		var card Card
		err := s.change(ctx, who, "label", args.Name, func(p *Plugin) error {
			for i := range p.Tools {
				if t := &p.Tools[i]; t.Name == args.Tool {
					t.Risk, t.Corrected = risk, true
				}
			}
			card = s.card(*p)
			return nil
		})
		return settings.Result{Value: card, Inverse: settings.NewOp("plugin.label", labelling{args.Name, args.Tool, plan.Before})}, err
	}
	return plan, nil
}
