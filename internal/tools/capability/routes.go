package capability

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/settings"
	"github.com/belay-host/belay/internal/tools/connector"
	"github.com/belay-host/belay/tool"
)

// addition is the arguments of connector.add.
type addition struct {
	Shipped string            `json:"shipped,omitempty"`
	Text    string            `json:"text,omitempty"`
	Upload  string            `json:"upload,omitempty"` // the digest of a file that is too large to be an argument
	Vars    map[string]string `json:"vars,omitempty"`
	Name    string            `json:"name,omitempty"`
}

// manager makes every change to connectors and preferences a management operation.
type manager struct {
	*Service
	manage  *settings.Service
	uploads sync.Map // of a connector.Source by digest, while its request lasts
}

// Routes registers the person's operations on connectors and the ladder.
func (s *Service) Routes(server *api.Server, management *settings.Service) {
	m := &manager{Service: s, manage: management}
	settings.Register(management, settings.Operation{Name: "connector.add", Summary: "Add or replace a connector", Args: "shipped (gitea) or text (a connector file), vars (object), name"}, m.planAdd)
	settings.Register(management, settings.Operation{Name: "connector.remove", Summary: "Remove a connector", Args: "name"}, m.planRemove)
	settings.Register(management, settings.Operation{Name: "ladder.prefer", Summary: "Set a project's order of rungs, and its hidden capabilities", Args: "project, order (list), exclude (list), hide (list), only (list)"}, m.planPrefer)

	type source struct{ Body connector.Source }
	type named struct {
		Name string `path:"name"`
	}
	type project struct {
		Project string `query:"project"`
	}
	api.Handle(server, api.Op{Method: http.MethodGet, Path: "/api/connectors", ID: "list-connectors", Summary: "List connectors, with their routes' health", Who: api.Anyone},
		m.list)
	api.Handle(server, api.Op{Method: http.MethodPost, Path: "/api/connectors/preview", ID: "preview-connector", Summary: "Check a connector and show its card"},
		func(ctx context.Context, _ api.Person, in *source) (Card, error) { return m.preview(ctx, in.Body) })
	api.Handle(server, api.Op{Method: http.MethodPost, Path: "/api/connectors", ID: "add-connector", Summary: "Add or replace a connector"},
		func(ctx context.Context, who api.Person, in *source) (settings.Receipt, error) {
			return m.add(ctx, who, in.Body)
		})
	api.Handle(server, api.Op{Method: http.MethodDelete, Path: "/api/connectors/{name}", ID: "remove-connector", Summary: "Remove a connector"},
		func(ctx context.Context, who api.Person, in *named) (settings.Receipt, error) {
			return management.Do(ctx, who.Name, *settings.NewOp("connector.remove", settings.Named{Name: in.Name}))
		})
	api.Handle(server, api.Op{Method: http.MethodPost, Path: "/api/ladder/explain", ID: "explain-ladder", Summary: "Probe a capability's routes, and show their order", Who: api.Anyone},
		func(ctx context.Context, who api.Person, in *struct{ Body Question }) ([]Place, error) {
			return s.explain(ctx, who, in.Body)
		})
	api.Handle(server, api.Op{Method: http.MethodGet, Path: "/api/ladder/preference", ID: "get-preference", Summary: "Show a project's privacy preference", Who: api.Anyone},
		func(ctx context.Context, _ api.Person, in *project) (Preference, error) {
			return s.preference(ctx, in.Project)
		})
	api.Handle(server, api.Op{Method: http.MethodPut, Path: "/api/ladder/preference", ID: "set-preference", Summary: "Set a project's privacy preference"},
		func(ctx context.Context, who api.Person, in *struct{ Body Preference }) (settings.Receipt, error) {
			return management.Do(ctx, who.Name, *settings.NewOp("ladder.prefer", in.Body))
		})
}

// list keeps the causes of failures from members: one may quote someone else's run.
func (m *manager) list(ctx context.Context, who api.Person, _ *api.None) ([]Card, error) {
	cards, err := m.cards(ctx)
	if who.Admin {
		return cards, err
	}
	for _, card := range cards {
		for _, capability := range card.Capabilities {
			for i := range capability.Routes {
				capability.Routes[i].Health.Cause = ""
			}
		}
	}
	return cards, err
}

func (m *manager) preview(ctx context.Context, source connector.Source) (Card, error) {
	c, err := parse(source)
	if err != nil {
		return Card{}, err
	}
	card := m.card(c, source.File)
	_, card.Replaces, err = m.connectors.rows.Get(ctx, c.Name)
	return card, err
}

func (m *manager) add(ctx context.Context, who api.Person, source connector.Source) (settings.Receipt, error) {
	digest := source.Digest()
	m.uploads.Store(digest, source)
	defer m.uploads.Delete(digest)
	return m.manage.Do(ctx, who.Name, *settings.NewOp("connector.add", addition{Upload: digest, Vars: source.Vars, Name: source.Name}))
}

func (m *manager) planAdd(ctx context.Context, _ api.Person, args addition) (settings.Plan, error) {
	source, ok := connector.Shipped(args.Shipped)
	uploaded, _ := m.uploads.Load(args.Upload)
	if upload, isUpload := uploaded.(connector.Source); isUpload {
		source = upload
	} else if !ok {
		source = connector.Source{File: "the proposed connector", Text: args.Text}
	}
	source.Vars, source.Name = args.Vars, args.Name
	c, err := parse(source)
	if err != nil {
		return settings.Plan{}, err
	}
	source.Name = c.Name
	plan, err := m.planOn(ctx, c.Name)
	plan.Summary, plan.After = "Add the connector "+c.Name, describe(m.card(c, source.File))
	if args.Text != "" {
		plan.After += "\n\n" + args.Text // a card does not show a task's steps
	}
	plan.Apply = func(ctx context.Context, _ string) (settings.Result, error) {
		var result settings.Result
		if plan.Before == "" {
			result.Inverse = settings.NewOp("connector.remove", settings.Named{Name: c.Name})
		}
		return result, m.connectors.set(ctx, c.Name, &source, c)
	}
	return plan, err
}

// describe returns a card's text, within what a ledger event should hold.
func describe(card Card) string {
	const most = 200
	lines := card.Lines()
	if len(lines) > most {
		lines = append(lines[:most], fmt.Sprintf("… and %d more lines", len(lines)-most))
	}
	return strings.Join(lines, "\n")
}

// planOn starts a plan that changes the named connector.
func (m *manager) planOn(ctx context.Context, name string) (settings.Plan, error) {
	plan := settings.Plan{Target: "connector:" + name}
	cards, err := m.cards(ctx)
	if err != nil {
		return plan, err
	}
	for _, card := range cards {
		if card.Name == name {
			plan.Before = describe(card)
		}
	}
	plan.Revision, err = m.connectors.rows.Revision(ctx, name)
	return plan, err
}

func (m *manager) planRemove(ctx context.Context, _ api.Person, args settings.Named) (settings.Plan, error) {
	plan, err := m.planOn(ctx, args.Name)
	if err == nil && plan.Before == "" {
		err = tool.Fail("no_such_connector", "no connector is named %.60q. `belay connector list` shows those that are installed.", args.Name)
	}
	plan.Summary = "Remove the connector " + args.Name
	plan.Apply = func(ctx context.Context, _ string) (settings.Result, error) {
		return settings.Result{}, m.connectors.set(ctx, args.Name, nil, nil)
	}
	return plan, err
}

func (m *manager) planPrefer(ctx context.Context, _ api.Person, pref Preference) (settings.Plan, error) {
	pref.Project = cmp.Or(pref.Project, gate.DefaultProject)
	if err := pref.check(); err != nil {
		return settings.Plan{}, err
	}
	old, err := m.preference(ctx, pref.Project)
	if err != nil {
		return settings.Plan{}, err
	}
	revision, err := m.preferences.Revision(ctx, pref.Project)
	return settings.Plan{
		Summary: "Set the ladder of the project " + pref.Project, Target: "ladder:" + pref.Project, Revision: revision,
		Before: old.String(), After: pref.String(),
		Apply: func(ctx context.Context, _ string) (settings.Result, error) {
			return settings.Result{Inverse: settings.NewOp("ladder.prefer", old)}, m.preferences.Put(ctx, pref.Project, pref)
		},
	}, err
}
