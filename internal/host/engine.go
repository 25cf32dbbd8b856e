package host

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"github.com/gofrs/flock"

	"github.com/belay-host/belay/browser"
	"github.com/belay-host/belay/internal/run/apps"
	"github.com/belay-host/belay/internal/run/sandboxes"
	"github.com/belay-host/belay/internal/state/home"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

// ServeEngine runs the sandboxes of the host at the other end of conn. It opens
// no ledger, vault or database.
func ServeEngine(ctx context.Context, dirs home.Dirs, version string, conn io.ReadWriteCloser) error {
	guest, err := sandboxes.Helper("belay-guest")
	if err != nil {
		return err
	}
	// Several hosts may be served at once. Each gets the first folder that is free,
	// and so sweeps up after whoever had it last.
	for n := 1; ; n++ {
		dir, free := filepath.Join(dirs.State, "engine", strconv.Itoa(n)), false
		lock := flock.New(filepath.Join(dir, "lock"))
		if err = os.MkdirAll(dir, 0o700); err == nil {
			free, err = lock.TryLock()
		}
		if err != nil {
			return tool.Fail("bad_home", "cannot use %s: %v. Set BELAY_HOME to a folder that you can write.", dir, err)
		} else if free {
			defer lock.Close()
			return sandbox.Serve(ctx, conn, sandbox.Config{Dir: dir, Guest: guest, Version: version}, Questions(dirs)...)
		}
	}
}

// Questions returns all that a host may ask an engine about its machine.
func Questions(dirs home.Dirs) []sandbox.Answerer {
	return append(apps.Questions(), browser.Program, examination(dirs))
}
