package host

import (
	"context"

	"github.com/belay-host/belay/internal/person/demo"
	"github.com/belay-host/belay/internal/run/apps"
)

type appsParts struct {
	apps *apps.Service
}

func (h *host) composeApps(context.Context) error {
	h.apps = &apps.Service{Launcher: h.launcher, Files: h.files}
	h.apps.Routes(h.api)
	h.screens.App, h.screens.Clipboard = h.apps.Start, h.apps.CarryClipboard
	(&demo.Service{Runs: h.runs, Ledger: h.ledger, HasApp: h.apps.Has}).Routes(h.api)
	return nil
}
