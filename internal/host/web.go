package host

import (
	"context"

	"github.com/belay-host/belay/internal/run/browsers"
	"github.com/belay-host/belay/internal/settings/profile"
	"github.com/belay-host/belay/internal/tools/read"
)

type webParts struct {
	web *browsers.Service
}

func (h *host) composeWeb(ctx context.Context) error {
	h.web = browsers.New(ctx, browsers.Config{
		Runs: h.runs, Launcher: h.launcher, KeyHash: h.proxy.KeyHash(), Causes: h.proxy.Causes,
		Profiles: profile.NewStore(h.store, h.vault), Ledger: h.ledger,
	})
	h.web.Routes(h.api)
	h.onClose(h.web.Close)
	h.onClose(h.runs.Subscribe(h.web.Prewarm))
	h.screens.Browser = h.web.Browser
	reader := &read.Service{Steer: h.screens, Launcher: h.launcher, Artifacts: h.ledger, Network: ownFirst{h.proxy, h.ports}, Browsers: h.web}
	h.runs.Handle("read", reader.Handle)
	return nil
}
