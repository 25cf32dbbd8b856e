package host

import (
	"context"
	"net/http"
	"path/filepath"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy"
	"github.com/belay-host/belay/internal/proxy/gitssh"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/run/ports"
	"github.com/belay-host/belay/internal/run/sandboxes"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

// composePorts adds the ways out of a sandbox that are not web requests.
func (h *host) composePorts() {
	h.ports = &ports.Service{Runs: h.runs, Launcher: h.launcher, Network: h.proxy, HasSecret: h.secrets.Granted}
	h.ports.Routes(h.api)
	h.proxy.Front, h.runs.Serves, h.shell.Notes = h.ports.Front, h.ports.Serves, h.ports.Notes
	h.gate.Subscribe(func(n gate.Notice) {
		for _, r := range h.runs.All() {
			if n.Grants && (n.Run == "" || n.Run == r.ID()) {
				h.ports.Follow(r)
			}
		}
	})
	ssh := &gitssh.Service{Spool: filepath.Join(h.dirs.State, "spool"), Folder: func(ctx context.Context, r *run.Run) string {
		dir, _, _ := h.files.Folders(ctx, r) // with none, no remote is known
		return dir
	}}
	h.launcher.OnBind = func(r *run.Run, surface tool.Surface, box *sandbox.Box) {
		if h.files.Bound(r, box); sandboxes.Workplace(surface) {
			h.ports.Follow(r)
			ssh.Bind(r, surface, box)
		}
	}
}

// ownFirst is the proxy for a fetch that tries the run's own servers first.
type ownFirst struct {
	*proxy.Proxy
	ports *ports.Service
}

func (n ownFirst) Transport(r *gate.Run, surface tool.Surface) http.RoundTripper {
	return n.ports.Fetcher(r, n.Proxy.Transport(r, surface))
}
