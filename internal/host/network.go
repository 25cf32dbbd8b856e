package host

import (
	"context"
	"os"
	"path/filepath"

	"github.com/belay-host/belay/internal/proxy"
	"github.com/belay-host/belay/internal/proxy/secrets"
	"github.com/belay-host/belay/vault"
)

type networkParts struct {
	vault   *vault.Vault
	secrets *secrets.Service
	proxy   *proxy.Proxy
}

func (h *host) composeNetwork(ctx context.Context) (err error) {
	if h.vault, err = vault.Open(filepath.Join(h.dirs.State, "vault")); err != nil {
		return err
	}
	h.secrets, err = secrets.New(ctx, secrets.Config{Vault: h.vault, Redactor: h.redactor, Store: h.store, Ledger: h.ledger, Gate: h.gate})
	if err != nil {
		return err
	}
	h.onClose(closing("secrets", h.secrets))
	h.secrets.Routes(h.api)
	h.secrets.Operations(h.manage)
	spool := filepath.Join(h.dirs.State, "spool")
	if err := os.MkdirAll(spool, 0o700); err != nil {
		return err
	}
	h.proxy, err = proxy.New(proxy.Config{Ledger: h.ledger, Secrets: h.secrets, Settings: filepath.Join(h.dirs.Config, proxy.SettingsFile), Spool: spool})
	h.launcher.Proxy, h.screens.Network, h.screens.Secrets = h.proxy, h.proxy, h.secrets
	return err
}
