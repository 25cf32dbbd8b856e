package host

import (
	"context"

	"github.com/belay-host/belay/internal/person/doctor"
	"github.com/belay-host/belay/internal/tools/files"
	"github.com/belay-host/belay/internal/tools/shell"
)

type filesParts struct {
	files *files.Service
}

func (h *host) composeFiles(ctx context.Context) error {
	h.files = files.New(ctx, files.Config{
		Dirs: h.dirs, Store: h.store, Ledger: h.ledger, Gate: h.gate, Runs: h.runs, Launcher: h.launcher, Redact: h.redactor.Redact,
		LendToGit: h.proxy.LendToGit,
	})
	h.files.Routes(h.api)
	doctor.Routes(h.api, func(ctx context.Context) ([]doctor.Check, error) { return diagnose(ctx, h.dirs, h.vault.Check) })
	h.screens.Files, h.launcher.OnBind = h.files, h.files.Bound
	commands := &shell.Service{
		Launcher: h.launcher, Files: h.files, Env: h.secrets.Env, Refusals: h.proxy.Refusals, Keep: h.ledger.Put, Redact: h.redactor.Redact,
	}
	commands.Register(h.runs)
	return nil
}
