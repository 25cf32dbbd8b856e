package host

import (
	"context"
	"path/filepath"

	"github.com/belay-host/belay/internal/person/doctor"
	"github.com/belay-host/belay/internal/run/homes"
	"github.com/belay-host/belay/internal/run/ports"
	"github.com/belay-host/belay/internal/tools/ask"
	"github.com/belay-host/belay/internal/tools/files"
	"github.com/belay-host/belay/internal/tools/shell"
)

type filesParts struct {
	files *files.Service
	shell *shell.Service
	ports *ports.Service
}

func (h *host) composeFiles(ctx context.Context) error {
	h.files = files.New(ctx, files.Config{
		Dirs: h.dirs, Store: h.store, Ledger: h.ledger, Gate: h.gate, Runs: h.runs, Launcher: h.launcher, Redact: h.redactor.Redact,
		LendToGit: h.proxy.LendToGit,
	})
	h.files.Routes(h.api)
	doctor.Routes(h.api, func(ctx context.Context) ([]doctor.Check, error) {
		return diagnose(ctx, h.dirs, h.version, "", h.vault.Check)
	})
	h.screens.Files = h.files
	h.shell = &shell.Service{
		Launcher: h.launcher, Files: h.files, Env: h.secrets.Env, Causes: h.proxy.Causes, Keep: h.ledger.Put, Redact: h.redactor.Redact,
	}
	h.shell.Register(h.runs)
	saved := homes.New(homes.Config{Dir: filepath.Join(h.dirs.State, "homes"), Store: h.store, Gate: h.gate, Ledger: h.ledger})
	saved.Routes(h.api)
	h.launcher.Furnishers = append(h.launcher.Furnishers, h.shell.Furnish, saved.Furnish)
	h.runs.Handle("request", ask.Handler(h.manage, h.shell.ToolchainsRequest))
	h.composePorts()
	return nil
}
