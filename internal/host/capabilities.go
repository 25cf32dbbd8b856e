package host

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/belay-host/belay/internal/tools/capability"
	"github.com/belay-host/belay/internal/tools/plugin"
)

type capabilityParts struct {
	plugins *plugin.Service
}

func (h *host) composeCapabilities(ctx context.Context) error {
	h.plugins = plugin.New(plugin.Config{
		Gate: h.gate, Dir: filepath.Join(h.dirs.State, "plugins"), Store: h.store, Ledger: h.ledger, Runs: h.runs, Launcher: h.launcher,
		Secrets: h.secrets, Mounts: h.files.MountsOf, Carrier: h.proxy.Carrier, Key: h.vault.Key, Conceal: h.redactor.Add,
	})
	h.plugins.Routes(h.api, h.manage)
	capabilities, err := capability.New(ctx, capability.Config{
		Store: h.store, Ledger: h.ledger, Gate: h.gate, Runs: h.runs, Launcher: h.launcher, Plugins: h.plugins, Secrets: h.secrets, Proxy: h.proxy,
	})
	if err != nil {
		return fmt.Errorf("load the connectors: %w", err)
	}
	capabilities.Routes(h.api, h.manage)
	h.screens.Hint = capabilities.Hint
	go capabilities.Resume()
	return nil
}
