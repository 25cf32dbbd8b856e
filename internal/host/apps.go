package host

import (
	"context"

	"github.com/belay-host/belay/internal/apps"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/sandbox"
)

type appsParts struct{}

func (h *host) composeApps(context.Context) error {
	service := &apps.Service{Catalog: apps.System(), Launcher: h.launcher, Mounts: func(context.Context, *run.Run) ([]sandbox.Mount, error) { return nil, nil }}
	service.Routes(h.api)
	h.steer.App = service.Start
	return nil
}
