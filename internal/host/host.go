// Package host composes Belay's services and serves them. It holds no logic of
// its own: each file builds one area from what the files before it have built,
// so a reader can see who is handed the vault, the gate and the sandboxes.
package host

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/run/sandboxes"
	"github.com/belay-host/belay/internal/state/home"
	"github.com/belay-host/belay/internal/state/store"
	"github.com/belay-host/belay/internal/tools/screens"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/vault"
)

// host is the graph of services.
type host struct {
	dirs     home.Dirs
	version  string
	redactor *vault.Redactor
	ledger   *ledger.Ledger
	store    *store.Store
	gate     *gate.Gate
	runs     *run.Manager
	api      *api.Server
	launcher *sandboxes.Launcher
	screens  *screens.Service

	authorityParts
	networkParts
	filesParts
	appsParts
	webParts
	capabilityParts
	windowParts

	undo []func()
}

// compose builds the services. ctx ends when the host is told to quit.
func (h *host) compose(ctx context.Context) error {
	for _, step := range []func(context.Context) error{
		h.composeCore,
		h.composeAuthority,
		h.composeNetwork,
		h.composeFiles,
		h.composeApps,
		h.composeWeb,
		h.composeCapabilities,
		h.composeAgents,
		h.composeWindow,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// onClose registers what to undo, last first, once every run has ended.
func (h *host) onClose(undo func()) { h.undo = append(h.undo, undo) }

func (h *host) close(ctx context.Context) {
	if h.runs != nil {
		h.runs.Close(ctx)
	}
	for _, undo := range slices.Backward(h.undo) {
		undo()
	}
}

func (h *host) composeCore(ctx context.Context) (err error) {
	h.launcher = sandboxes.New(h.dirs, h.version)
	h.onClose(closing("sandboxes", h.launcher))
	if h.ledger, err = ledger.Open(filepath.Join(h.dirs.State, "ledger"), h.redactor); err != nil {
		return err
	}
	h.onClose(closing("ledger", h.ledger))
	if h.store, err = store.Open(filepath.Join(h.dirs.State, "state.db")); err != nil {
		return err
	}
	h.onClose(closing("store", h.store))
	expiry, err := gate.ParseExpiry(os.Getenv("BELAY_APPROVAL_EXPIRY"))
	if err != nil {
		return fmt.Errorf("BELAY_APPROVAL_EXPIRY: %w", err)
	}
	h.gate, err = gate.New(ctx, gate.Config{Store: h.store, Ledger: h.ledger, Redact: h.redactor.Redact, Now: time.Now, Expiry: expiry})
	if err != nil {
		return fmt.Errorf("start the gate: %w", err)
	}
	h.runs = run.NewManager(run.Config{Dirs: h.dirs, Gate: h.gate, Ledger: h.ledger, Redact: h.redactor.Redact})
	h.api = api.New(func(ctx context.Context, id string) (string, error) {
		info, err := h.gate.Info(ctx, id)
		return info.Person, err
	}, h.redactor.Redact)
	h.runs.Routes(h.api)
	h.screens = &screens.Service{Artifacts: h.ledger}
	h.screens.Register(h.runs)
	return nil
}

// personDoor serves the owner: only their own processes can open its socket.
func (h *host) personDoor() http.Handler {
	return h.api.Handler(func(r *http.Request) (api.Person, error) {
		if r.URL.Path == quitPath { // whatever their role, it is their process
			return api.Person{Name: gate.Owner, Admin: true}, nil
		}
		return h.manage.Person(r.Context(), gate.Owner)
	})
}
