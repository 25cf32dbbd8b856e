package host

import (
	"context"

	"github.com/belay-host/belay/internal/apps"
)

type appsParts struct{}

func (h *host) composeApps(context.Context) error {
	service := &apps.Service{Catalog: apps.System(), Launcher: h.launcher, Files: h.files}
	service.Routes(h.api)
	h.steer.App = service.Start
	return nil
}
