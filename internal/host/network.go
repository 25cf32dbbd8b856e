package host

import (
	"context"
	"path/filepath"

	"github.com/belay-host/belay/internal/egress"
)

type networkParts struct {
	proxy *egress.Proxy
}

func (h *host) composeNetwork(context.Context) (err error) {
	h.proxy, err = egress.New(egress.Config{
		Ledger: h.ledger, Settings: filepath.Join(h.dirs.Config, "network.yaml"), Spool: filepath.Join(h.dirs.State, "spool"),
	})
	h.launcher.Proxy, h.steer.Network = h.proxy, h.proxy
	return err
}
