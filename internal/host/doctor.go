package host

import (
	"context"
	"os"
	"path/filepath"

	"github.com/belay-host/belay/browser"
	"github.com/belay-host/belay/internal/agent/mcpconfig"
	"github.com/belay-host/belay/internal/person/doctor"
	"github.com/belay-host/belay/internal/run/sandboxes"
	"github.com/belay-host/belay/internal/state/home"
	"github.com/belay-host/belay/vault"
)

// Diagnose checks what a host would need, without starting one.
func Diagnose(ctx context.Context, dirs home.Dirs) ([]doctor.Check, error) {
	return diagnose(ctx, dirs, func(ctx context.Context) error {
		v, err := vault.Open(filepath.Join(dirs.State, "vault"))
		if err != nil {
			return err
		}
		return v.Check(ctx)
	})
}

func diagnose(ctx context.Context, dirs home.Dirs, keychain func(context.Context) error) ([]doctor.Check, error) {
	guest, err := sandboxes.Helper("belay-guest")
	if err != nil {
		return nil, err
	}
	return doctor.Run(ctx, doctor.Machine{
		State: dirs.State, Guest: guest, Chromium: browser.Find, Keychain: keychain, Clients: mcpconfig.Clients(),
		Root: "/", Path: filepath.SplitList(os.Getenv("PATH")),
	}), nil
}
