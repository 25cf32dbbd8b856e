package host

import (
	"context"

	"github.com/belay-host/belay/internal/web"
)

type webParts struct {
	web *web.Service
}

func (h *host) composeWeb(ctx context.Context) error {
	h.web = web.New(ctx, web.Config{Runs: h.runs, Launcher: h.launcher, KeyHash: h.proxy.KeyHash()})
	h.onClose(h.web.Close)
	h.onClose(h.runs.Subscribe(h.web.Foresee))
	h.steer.Browser = h.web.Browser
	return nil
}
