package host

import (
	"cmp"
	"context"
	"time"

	"github.com/belay-host/belay/internal/agent/hosted"
	"github.com/belay-host/belay/internal/agent/schedule"
	"github.com/belay-host/belay/internal/agent/wrap"
	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/settings/profile"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

func (h *host) composeAgents(ctx context.Context) error {
	h.gate.OnBegin(h.checkNames)
	jobs := &hosted.Service{
		Runs: h.runs, Gate: h.gate, Ledger: h.ledger, Redact: h.redactor.Redact, Key: h.secrets.ValueFor,
		Instructions: func(ctx context.Context, name string) (string, error) {
			agent, err := h.manage.Agent(ctx, name)
			return agent.Instructions, err
		},
		Record: func(ctx context.Context, who api.Person, r *run.Run) error { return h.window.Record(ctx, who, r, true) },
		Screen: func(ctx context.Context, r *run.Run) (*screen.Screen, error) {
			shown, _, err := h.screens.Resolve(ctx, r, "")
			return shown, err
		},
	}
	jobs.Routes(h.api)
	h.manage.OnExcise(func(_ context.Context, e event.Excision) error { return jobs.Excise(e) })
	h.onClose(jobs.Wait)

	schedules := schedule.New(schedule.Config{Store: h.store, Ledger: h.ledger, Manage: h.manage, Drive: jobs, Connected: h.connected, Now: time.Now})
	schedules.Routes(h.api)
	h.onClose(schedules.Start(ctx))

	wrapper := &wrap.Service{
		Runs: h.runs, Launcher: h.launcher, Mounts: h.files.Mounts, Proxy: h.proxy, Secrets: h.secrets,
		Private: []string{h.dirs.State, h.dirs.Config, h.dirs.Runtime},
	}
	wrapper.Routes(h.api)
	return nil
}

// connected refuses access that names something which cannot be used now.
func (h *host) connected(ctx context.Context, access tool.Access) (err error) {
	for _, name := range access.Secrets {
		err = cmp.Or(err, h.secrets.Check(ctx, cmp.Or(access.Project, gate.DefaultProject), name))
	}
	for _, name := range access.Plugins {
		if _, missing := h.plugins.Get(ctx, name); name != "*" {
			err = cmp.Or(err, missing)
		}
	}
	if err == nil && access.Profile != "" {
		_, err = profile.NewStore(h.store, h.vault).Open(ctx, access.Profile, time.Now())
	}
	return err
}
