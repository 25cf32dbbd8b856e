package host

import (
	"context"
	"slices"
	"time"

	"github.com/belay-host/belay/internal/drive"
	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/schedule"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

type agentsParts struct{}

func (h *host) composeAgents(ctx context.Context) error {
	jobs := &drive.Service{
		Runs: h.runs, Gate: h.gate, Ledger: h.ledger, Redact: h.redactor.Redact, Key: h.modelKey,
		Instructions: func(ctx context.Context, name string) (string, error) {
			agent, err := h.manage.Agent(ctx, name)
			return agent.Instructions, err
		},
		Screen: func(ctx context.Context, r *run.Run) (*screen.Screen, error) {
			shown, _, err := h.steer.Resolve(ctx, r, "")
			return shown, err
		},
	}
	jobs.Routes(h.api)
	h.manage.OnExcise(func(_ context.Context, e gate.Excision) error { return jobs.Excise(e) })
	h.onClose(jobs.Wait)

	schedules := schedule.New(schedule.Config{Store: h.store, Ledger: h.ledger, Manage: h.manage, Drive: jobs, Connected: h.connected, Now: time.Now})
	schedules.Routes(h.api)
	h.onClose(schedules.Start(ctx))
	return nil
}

func (h *host) modelKey(ctx context.Context, name, url string) (string, error) {
	info, err := h.secrets.Info(ctx, "", name)
	if err != nil {
		return "", err
	}
	grants, err := policy.Grants(tool.Access{Sites: info.Sites})
	bound := slices.ContainsFunc(grants, func(g policy.Grant) bool { return g.Covers(policy.Action{Capability: policy.Site, Verb: "read", Target: url}) })
	if err != nil || !bound && (len(grants) > 0 || !info.ForHost) {
		return "", tool.Deny("wrong_site", "the secret %s is not for %s.", name, url)
	}
	return h.secrets.Value(ctx, name)
}

// connected refuses access that names something which cannot be used now.
func (h *host) connected(ctx context.Context, access tool.Access) error {
	for _, name := range access.Secrets {
		info, err := h.secrets.Info(ctx, access.Project, name)
		if err != nil {
			return err
		}
		if info.Problem != "" || info.Status == "expired" {
			return tool.Fail("secret_unavailable", "the secret %s is %s. %s", name, info.Status, info.Problem)
		}
	}
	return nil
}
