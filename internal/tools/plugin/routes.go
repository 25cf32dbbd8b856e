package plugin

import (
	"context"
	"net/http"

	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/settings"
)

type declared struct {
	Project string `query:"project" doc:"Whose secrets to start it with"`
	Body    Spec
}

type named struct {
	Name string `path:"name"`
}

type checked struct {
	Name    string `path:"name"`
	Project string `query:"project" doc:"Whose secrets to start it with"`
}

type reviewed struct {
	Name string `path:"name"`
	Body struct {
		Review string `json:"review" doc:"From the card that showed the changes"`
	}
}

type labelled struct {
	Name string `path:"name"`
	Body struct {
		Tool  string `json:"tool"`
		Label string `json:"label" doc:"read, write, sensitive or destructive"`
	}
}

// Routes registers the person's operations on plugins.
func (s *Service) Routes(server *api.Server, management *settings.Service) {
	s.register(management)
	do := func(ctx context.Context, who api.Person, name string, args any) (card Card, err error) {
		receipt, err := management.Do(ctx, who.Name, *settings.NewOp(name, args))
		if err == nil && len(receipt.Values) == 1 {
			card, _ = receipt.Values[0].(Card)
		}
		return card, err
	}
	op := func(method, path, id, summary string) api.Op {
		o := api.Op{Method: method, Path: "/api/plugins" + path, ID: id, Summary: summary}
		if method == http.MethodGet {
			o.Who = api.Anyone
		}
		return o
	}
	api.Handle(server, op(http.MethodGet, "", "list-plugins", "List plugins, with their tools and health"), s.cards)
	api.Handle(server, op(http.MethodGet, "/{name}", "get-plugin", "Show a plugin's card"), func(ctx context.Context, who api.Person, in *named) (Card, error) {
		p, err := s.Get(ctx, in.Name)
		return s.cardFor(who, p), err
	})
	api.Handle(server, op(http.MethodPost, "/preview", "preview-plugin", "Show the card of a plugin before adding it"), func(ctx context.Context, _ api.Person, in *declared) (Card, error) {
		return s.preview(ctx, in.Body)
	})
	api.Handle(server, op(http.MethodPost, "", "add-plugin", "Add a plugin and pin its tools"), func(ctx context.Context, who api.Person, in *declared) (Card, error) {
		return do(ctx, who, "plugin.add", addition{in.Body, in.Project})
	})
	api.Handle(server, op(http.MethodDelete, "/{name}", "remove-plugin", "Remove a plugin"), func(ctx context.Context, who api.Person, in *named) (api.None, error) {
		_, err := do(ctx, who, "plugin.remove", settings.Named{Name: in.Name})
		return api.None{}, err
	})
	api.Handle(server, op(http.MethodPost, "/{name}/check", "check-plugin", "Start a plugin and compare its tools with their pins"), func(ctx context.Context, who api.Person, in *checked) (Card, error) {
		return s.check(ctx, who, in.Project, in.Name)
	})
	api.Handle(server, op(http.MethodPost, "/{name}/accept", "accept-plugin-changes", "Pin the changes that were shown"), func(ctx context.Context, who api.Person, in *reviewed) (Card, error) {
		return do(ctx, who, "plugin.accept", acceptance{in.Name, in.Body.Review})
	})
	api.Handle(server, op(http.MethodPost, "/{name}/label", "label-plugin-tool", "Correct a tool's label"), func(ctx context.Context, who api.Person, in *labelled) (Card, error) {
		return do(ctx, who, "plugin.label", labelling{in.Name, in.Body.Tool, in.Body.Label})
	})
	api.Handle(server, op(http.MethodPost, "/{name}/login", "sign-in-to-plugin", "Start an OAuth sign-in"), func(ctx context.Context, who api.Person, in *named) (Card, error) {
		return s.signInAgain(ctx, who, in.Name)
	})
	api.Handle(server, op(http.MethodPost, "/{name}/login/wait", "await-plugin-sign-in", "Wait for an OAuth sign-in to end"), func(ctx context.Context, _ api.Person, in *named) (Card, error) {
		return s.awaitSignIn(ctx, in.Name)
	})
}

func (s *Service) cards(ctx context.Context, who api.Person, _ *api.None) ([]Card, error) {
	plugins, err := s.List(ctx)
	cards := make([]Card, len(plugins))
	for i, p := range plugins {
		cards[i] = s.cardFor(who, p)
	}
	return cards, err
}

// cardFor keeps a failure's cause from members: it may quote someone else's run.
func (s *Service) cardFor(who api.Person, p Plugin) Card {
	card := s.card(p)
	if !who.Admin {
		card.Health.Cause = ""
	}
	return card
}
