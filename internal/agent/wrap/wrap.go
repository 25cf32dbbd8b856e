// Package wrap runs a terminal agent itself in a sandbox.
//
// The program gets a terminal, the run's folders, the proxy, and one socket
// that is the agent's door of its own run. The person's socket, the window's
// port, the other runs and the real keys are simply not there.
//
// The terminal crosses one WebSocket on the person's socket. Each message is a
// byte that names its channel, and then the payload.
package wrap

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/belay-host/belay/client"
	"github.com/belay-host/belay/internal/folder/hostpath"
	"github.com/belay-host/belay/internal/proxy"
	"github.com/belay-host/belay/internal/proxy/secrets"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/run/sandboxes"
	"github.com/belay-host/belay/internal/state/home"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

// Places in the sandbox, where no granted folder covers them.
const (
	binDir     = "/run/belay/bin"
	doorPath   = home.WrappedSocket
	configPath = "/run/belay/mcp.json"
)

// Spec is the program to run.
type Spec struct {
	Argv       []string `json:"argv"`
	Program    string   `json:"program,omitempty"` // where Argv[0] really is on the host, if it is there
	Link       string   `json:"link,omitempty"`    // and its name in /usr, by which it may tell what to do
	Node       string   `json:"node,omitempty"`    // the Node that it runs on, if any
	Dir        string   `json:"dir,omitempty"`     // used if a granted folder holds it
	Path       []string `json:"path,omitempty"`    // likewise, for PATH, or if /usr does
	Env        []string `json:"env,omitempty"`
	ModelHosts []string `json:"model_hosts,omitempty"`
	Size       *Size    `json:"size,omitempty"` // of its terminal; nil for plain pipes

	Preset *Preset           `json:"preset,omitempty"`
	Keys   map[string]string `json:"keys,omitempty"` // by variable; the program gets placeholders
}

// Size is a terminal's.
type Size struct{ Cols, Rows int }

// Service runs wrapped programs.
type Service struct {
	Runs     *run.Manager
	Launcher *sandboxes.Launcher
	// Mounts returns the run's folders.
	Mounts func(context.Context, *run.Run) ([]sandbox.Mount, error)
	// Proxy lets the program reach its model, with an account that Secrets keeps.
	Proxy   *proxy.Proxy
	Secrets *secrets.Service
	// Private holds Belay's own folders, from which no program is taken.
	Private []string
}

// start launches the sandbox and the program in it.
func (s *Service) start(ctx context.Context, r *run.Run, spec Spec) (*sandbox.Process, error) {
	if len(spec.Argv) == 0 {
		return nil, tool.Fail("bad_arguments", "name the program to run, after --.")
	}
	if err := r.Record(ctx, event.Wrap{Argv: spec.Argv, ModelHosts: spec.ModelHosts}); err != nil {
		return nil, err
	}
	spec.Env = append(spec.Env, s.converse(r, spec)...)
	boxSpec, command, err := s.furnish(ctx, r, spec)
	if err != nil {
		return nil, err
	}
	box, err := s.Launcher.Launch(ctx, r, tool.AgentSurface, boxSpec)
	if err == nil && spec.Preset != nil {
		err = spec.Preset.seed(ctx, box)
	}
	if err != nil {
		return nil, err
	}
	door, err := box.Listen(doorPath)
	if err != nil {
		return nil, err
	}
	server := &http.Server{Handler: s.Runs.Door(r), ReadHeaderTimeout: time.Minute}
	r.OnEnd(func() { _ = server.Close() }) // its listener goes with the box anyway
	go func() { _ = server.Serve(door) }() // it ends only by being closed
	process, err := box.Exec(ctx, command)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, tool.Fail("no_such_program", "%s, or what it runs on, is not in the sandbox. That has /usr and your granted folders: add its installation with --read DIR.", spec.Argv[0])
	}
	return process, err
}

// converse opens the way to the program's model, and returns its keys' variables.
func (s *Service) converse(r *run.Run, spec Spec) (env []string) {
	var vendor proxy.Vendor
	if p := spec.Preset; p != nil {
		vendor = p.vendor()
		sites, _ := vendor.Sites() // a bad route matches nothing
		account, keys := s.Secrets.Account(r.Gate, p.Name, append(sites, spec.ModelHosts...), spec.Keys)
		vendor.Account, env = account, keys
		r.OnEnd(account.Settle)
	}
	s.Proxy.UseVendor(r.Gate, tool.AgentSurface, vendor, spec.ModelHosts...)
	return env
}

func within(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool {
		return hostpath.Within(path, folder)
	})
}

// furnish returns what the sandbox holds, and the command as it is run there.
func (s *Service) furnish(ctx context.Context, r *run.Run, spec Spec) (sandbox.Spec, sandbox.Command, error) {
	command := sandbox.Command{Argv: slices.Clone(spec.Argv), TTY: spec.Size != nil}
	if command.TTY {
		command.Cols, command.Rows = spec.Size.Cols, spec.Size.Rows
	}
	mounts, err := s.Mounts(ctx, r)
	placeholders, envErr := s.Secrets.Env(ctx, r.Gate)
	self, selfErr := os.Executable()
	config, configErr := json.Marshal(map[string]any{"mcpServers": map[string]any{"belay": map[string]any{"command": binDir + "/belay", "args": []string{"mcp"}}}})
	if err := errors.Join(err, envErr, selfErr, configErr); err != nil {
		return sandbox.Spec{}, command, err
	}
	var granted []string
	for _, m := range mounts {
		granted = append(granted, cmp.Or(m.Target, m.Source))
	}
	if within(spec.Dir, granted...) {
		command.Dir = hostpath.InSandbox(spec.Dir)
	}
	visible := append(granted, "/usr")
	program, installed, err := s.install(spec, self, visible)
	command.Argv[0] = program
	path := slices.DeleteFunc(slices.Clone(spec.Path), func(dir string) bool { return !within(dir, visible...) })
	if spec.Node != "" && !within(spec.Node, visible...) {
		path = slices.Insert(path, 0, nodeDir+"/bin")
	}
	env := slices.Concat([]string{
		fmt.Sprintf("PATH=%s:/usr/local/bin:/usr/bin:/bin", strings.Join(slices.Insert(path, 0, binDir), ":")),
	}, spec.Env, placeholders, []string{
		client.AgentSocketVariable + "=" + doorPath, client.TokenVariable + "=" + r.Token, "BELAY_MCP_CONFIG=" + configPath,
	})
	files := map[string][]byte{configPath: config, home.WrappedToken: []byte(r.Token)}
	if spec.Preset != nil {
		for name, content := range spec.Preset.Files {
			files[name] = []byte(content)
		}
	}
	own := sandbox.Mount{Source: self, Target: binDir + "/belay"}
	if rt, err := s.Launcher.RuntimeOf(r); err == nil && rt.Remote() {
		own.Source, own.Installed = "belay", true // this one may be for another system
	}
	mounts = slices.Concat(mounts, []sandbox.Mount{own}, installed)
	return sandbox.Spec{Name: string(tool.AgentSurface), Mounts: mounts, Env: env, Files: files}, command, err
}
