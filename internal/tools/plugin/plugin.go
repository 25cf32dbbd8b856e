// Package plugin runs MCP servers behind Belay's gate.
//
// A plugin is what its [Spec] declares and no more. A local one runs in a
// sandbox of its own for each run, and a remote one is reached through the
// proxy; either way the gate confines it to its declared sites and secrets.
// Its tools are labelled and pinned when it is added. Agents see only the
// pinned text, and before each call the server's list is compared with it.
//
// Whether a run may call a tool is not decided here: see package capability.
package plugin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/proxy/secrets"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/run/sandboxes"
	"github.com/belay-host/belay/internal/state/store"
	"github.com/belay-host/belay/internal/tools/health"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

// Config is what a [Service] works with.
type Config struct {
	Dir      string // for fetched packages
	Store    *store.Store
	Ledger   *ledger.Ledger
	Gate     *gate.Gate
	Runs     *run.Manager
	Launcher *sandboxes.Launcher
	Secrets  *secrets.Service
	// Mounts shows folders with their secret paths hidden and their writes staged.
	Mounts func(ctx context.Context, r *run.Run, read, write []string) ([]sandbox.Mount, error)
	// Carrier is the proxy, for a protocol whose calls are gated one level up.
	Carrier func(r *gate.Run, surface tool.Surface) http.RoundTripper
	// Key returns a key from the keychain, under which OAuth tokens are kept.
	Key func(ctx context.Context, name string) ([]byte, error)
	// Conceal masks a token wherever the host would show it.
	Conceal func(value string)
}

// Service holds the installed plugins and their running instances.
type Service struct {
	cfg     Config
	plugins *store.Table[Plugin]
	tokens  *tokens
	health  health.Board

	mu        sync.Mutex // guards the fields below
	instances map[seat]*instance
	signIns   map[string]*signIn
}

// seat is one plugin in one run.
type seat struct {
	run  *run.Run
	name string
}

// New returns the service. It starts nothing.
func New(cfg Config) *Service {
	return &Service{
		cfg: cfg, plugins: store.NewTable[Plugin](cfg.Store, "plugins"), instances: map[seat]*instance{}, signIns: map[string]*signIn{},
		tokens: &tokens{table: store.NewTable[[]byte](cfg.Store, "plugin_tokens"), key: cfg.Key, conceal: cfg.Conceal},
	}
}

// List returns the installed plugins, by name.
func (s *Service) List(ctx context.Context) ([]Plugin, error) { return s.plugins.List(ctx, "") }

// Get returns an installed plugin.
func (s *Service) Get(ctx context.Context, name string) (Plugin, error) {
	p, ok, err := s.plugins.Get(ctx, name)
	if err == nil && !ok {
		err = noSuchPlugin(name)
	}
	return p, err
}

func noSuchPlugin(name string) error {
	return tool.Fail("no_such_plugin", "no plugin is named %.60q. `belay plugin list` shows those that are installed.", name)
}

// Health returns how the plugin has fared, in any run.
func (s *Service) Health(name string) health.Status { return s.health.Status(name) }

func (s *Service) card(p Plugin) Card {
	c := p.card()
	c.Health = s.Health(p.Name)
	return c
}

// preview returns the card of a plugin that is not added yet. Nothing runs.
func (s *Service) preview(ctx context.Context, spec Spec) (Card, error) {
	if err := spec.Check(); err != nil {
		return Card{}, err
	}
	c := Plugin{Spec: spec}.card()
	c.Health = new(health.Board).Status(spec.Name)
	_, installed, err := s.plugins.Get(ctx, spec.Name)
	c.Replaces = installed
	return c, err
}

// add installs a plugin, or replaces the one of its name. The server is started
// once to list its tools, which are labelled and pinned. For a plugin with
// OAuth, the card has an address at which the person signs in, and the plugin
// is added once they have.
func (s *Service) add(ctx context.Context, who api.Person, project string, spec Spec) (Card, error) {
	if err := spec.Check(); err != nil {
		return Card{}, err
	}
	p := Plugin{Spec: spec}
	if spec.OAuth {
		return s.signIn(ctx, who, p, func(ctx context.Context, r *run.Run) (Card, error) { return s.install(ctx, who, r, p) })
	}
	r, err := s.ownRun(ctx, who, project, "add the plugin "+p.Name)
	if err != nil {
		return Card{}, err
	}
	defer r.Leave(ctx, "host")
	if p.Package, err = s.fetch(ctx, r, spec); err != nil {
		return Card{}, err
	}
	card, err := s.install(ctx, who, r, p)
	if err != nil {
		return Card{}, errors.Join(err, p.removePackage())
	}
	return card, nil
}

// ownRun starts a run with no agent, so that the host's own use of a plugin
// passes the same gate and is in the same ledger.
func (s *Service) ownRun(ctx context.Context, who api.Person, project, name string) (*run.Run, error) {
	spec := gate.Spec{Name: name, Door: "host", Person: who.Name, Access: tool.Access{Project: project}}
	return s.cfg.Runs.Start(ctx, run.Options{Spec: spec, Wait: time.Minute})
}

func (s *Service) install(ctx context.Context, who api.Person, r *run.Run, p Plugin) (Card, error) {
	looking := p
	looking.Read, looking.Write = slices.Concat(p.Read, p.Write), nil
	conn, err := s.connect(ctx, r, looking)
	if err != nil {
		return Card{}, err
	}
	defer conn.close()
	offered, err := conn.tools(ctx, p.Name)
	if err != nil {
		return Card{}, conn.explain(p, err)
	}
	ctx = context.WithoutCancel(ctx) // from here on it is added whole
	p.Server, p.Changes = conn.server(), compare(nil, offered)
	p.accept()
	var replaced Plugin
	err = s.change(ctx, who, "add", p.Name, func(stored *Plugin) error {
		for _, old := range stored.Tools {
			if i := slices.IndexFunc(p.Tools, func(t Tool) bool { return t.Name == old.Name }); i >= 0 {
				p.Tools[i].succeed(old)
			}
		}
		replaced, *stored = *stored, p
		return nil
	})
	if err != nil {
		return Card{}, err
	}
	s.stop(p.Name)
	s.health.Worked(p.Name)
	_ = replaced.removePackage() // what is left only takes up space
	if replaced.OAuth && (!p.OAuth || replaced.tokenKey() != p.tokenKey()) {
		if err := s.tokens.table.Delete(ctx, replaced.tokenKey()); err != nil {
			return Card{}, fmt.Errorf("the plugin is added, but its earlier sign-in is still stored: %w", err)
		}
	}
	return s.card(p), nil
}

// change edits a plugin's row, and records what the person now has.
func (s *Service) change(ctx context.Context, who api.Person, action, name string, edit func(*Plugin) error) error {
	return s.plugins.Update(ctx, name, func(p *Plugin, exists bool) error {
		if !exists && action != "add" {
			return noSuchPlugin(name)
		}
		if err := edit(p); err != nil {
			return err
		}
		risks := map[string]string{}
		for _, t := range p.Tools {
			risks[t.Name] = t.Risk.String()
		}
		return s.record(ctx, who, event.Plugin{Action: action, Name: name, Declares: p.Spec, Tools: risks, Pin: digest(p.Tools)})
	})
}

func (s *Service) record(ctx context.Context, who api.Person, data event.Plugin) error {
	_, err := s.cfg.Ledger.Record(ctx, ledger.Event{Actor: who.Actor()}, data)
	return err
}

// remove uninstalls a plugin, and ends it in every run.
func (s *Service) remove(ctx context.Context, who api.Person, name string) error {
	p, err := s.Get(ctx, name)
	if err == nil {
		err = s.record(ctx, who, event.Plugin{Action: "remove", Name: name})
	}
	if err == nil {
		err = s.plugins.Delete(ctx, name)
	}
	if err != nil {
		return err
	}
	s.stop(name)
	// What was granted to this plugin must not pass to the next of its name.
	_, err = s.cfg.Gate.Revoke(ctx, who.Actor(), func(g policy.Grant) bool {
		return !g.Deny && (g.Capability == policy.Plugin && g.Resource == name ||
			g.Capability == policy.External && slices.ContainsFunc(g.Actions, func(action string) bool { return strings.HasPrefix(action, name+".") }))
	})
	return errors.Join(err, s.tokens.table.Delete(ctx, p.tokenKey()), p.removePackage())
}

func (p Plugin) removePackage() error {
	if p.Package == nil {
		return nil
	}
	return os.RemoveAll(p.Package.Dir)
}

// check starts the plugin and compares its tools with the pinned ones. If it
// does not answer, the card's health says why.
func (s *Service) check(ctx context.Context, who api.Person, project, name string) (Card, error) {
	if _, err := s.Get(ctx, name); err != nil {
		return Card{}, err
	}
	r, err := s.ownRun(ctx, who, project, "check the plugin "+name)
	if err != nil {
		return Card{}, err
	}
	defer r.Leave(ctx, "host")
	_ = s.Probe(ctx, r, name) // its health keeps the cause
	p, err := s.Get(ctx, name)
	return s.card(p), err
}

// accept pins the changes of the card that had this review handle.
func (s *Service) accept(ctx context.Context, who api.Person, name, review string) (card Card, err error) {
	err = s.change(ctx, who, "review", name, func(p *Plugin) error {
		if digest(p.Changes) != review {
			return tool.Fail("stale_review", "the tools of %s have changed again since they were shown. Review it again.", name)
		}
		p.accept()
		card = s.card(*p)
		return nil
	})
	return card, err
}
