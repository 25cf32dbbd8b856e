package plugin

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-host/belay/internal/folder/hostpath"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/state/awake"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

const (
	startTimeout = 45 * time.Second
	// Many servers exit or stay silent when their first message is not
	// initialize, so the last revision that has one is tried first.
	lastWithInitialize = "2025-11-25"
)

// connection is a session with a running plugin.
type connection struct {
	session *mcp.ClientSession
	stop    func()        // ends the server, or whatever waits on it
	log     *tail         // of a local plugin
	logged  chan struct{} // closed once all of that is in
	remote  *remote
	mounts  []sandbox.Mount // its declared folders, as it has them
	files   []os.FileInfo   // those of them that are single files
}

// connect starts a plugin for a run, confined to what it declared.
func (s *Service) connect(ctx context.Context, r *run.Run, p Plugin) (*connection, error) {
	if err := r.Gate.Confine(p.Surface(), p.access()); err != nil {
		return nil, err
	}
	open := s.openLocal
	if p.URL != "" {
		open = s.openRemote
	}
	ctx, cancel := awake.WithTimeout(ctx, startTimeout)
	defer cancel()
	client := mcp.NewClient(&mcp.Implementation{Name: "belay", Version: "1"}, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
	for version := lastWithInitialize; ; version = "" {
		c, transport, err := open(ctx, r, p)
		if err != nil {
			return nil, err
		}
		halt := context.AfterFunc(ctx, c.stop)
		c.session, err = client.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
		if halt(); err == nil {
			return c, nil
		}
		_, declined := errors.AsType[*jsonrpc.Error](err)
		err = c.explain(p, errors.Join(err, ctx.Err()))
		if c.stop(); version == "" || !declined && (p.URL == "" || tool.Reason(err) != "plugin_failed") {
			return nil, err
		}
	}
}

func (s *Service) openLocal(ctx context.Context, r *run.Run, p Plugin) (*connection, mcp.Transport, error) {
	spec, command, err := s.confinement(ctx, r, p)
	if err != nil {
		return nil, nil, err
	}
	box, err := s.cfg.Launcher.Launch(ctx, r, p.Surface(), spec)
	if err != nil {
		return nil, nil, err
	}
	life, end := context.WithCancel(r.Context())
	c := &connection{log: newTail(life), logged: make(chan struct{}), stop: func() {
		end()
		_ = box.Close() // what a failed close leaves, the runtime's end takes
	}}
	c.mounts = slices.DeleteFunc(slices.Clone(spec.Mounts), func(m sandbox.Mount) bool { return m.Target == packageMount })
	c.files = singleFiles(c.mounts)
	process, err := box.Exec(ctx, command)
	if err != nil {
		c.stop()
		if errors.Is(err, fs.ErrNotExist) {
			err = tool.Fail("plugin_failed", "%s or its working folder is not in the plugin's sandbox, which has only /usr and the declared folders. Give its full path, and its folder with --read.", command.Argv[0])
		}
		return nil, nil, err
	}
	go func() {
		defer close(c.logged)
		_, _ = io.Copy(c.log, process.Stderr) // it ends with the process
	}()
	return c, &frames{in: process.Stdin, out: bufio.NewReader(process.Stdout), log: c.log, close: func() error {
		go c.finish()
		return nil
	}}, nil
}

// confinement returns the sandbox and the command of a local plugin.
func (s *Service) confinement(ctx context.Context, r *run.Run, p Plugin) (spec sandbox.Spec, command sandbox.Command, err error) {
	spec.Name, command.Argv, command.Dir = string(p.Surface()), slices.Clone(p.Command), hostpath.InSandbox(p.Dir)
	if spec.Mounts, err = s.cfg.Mounts(ctx, r, p.Read, p.Write); err != nil {
		return spec, command, err
	}
	if request, ok := npmRequest(p.Command); ok && p.Package != nil {
		spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: p.Package.Dir, Target: packageMount})
		command.Argv = append([]string{packageMount + "/node_modules/.bin/" + p.Package.Program}, request.args...)
	}
	for i, arg := range command.Argv {
		if filepath.IsAbs(arg) {
			command.Argv[i] = hostpath.InSandbox(arg)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		spec.Env = append(spec.Env, name+"="+p.Env[name])
	}
	if len(p.Secrets) > 0 {
		placeholders, err := s.cfg.Secrets.Env(ctx, r.Gate, p.Secrets...)
		if err != nil {
			return spec, command, err
		}
		spec.Env = append(spec.Env, placeholders...)
	}
	return spec, command, nil
}

// current makes a local plugin's folders show what is in them now, and reports
// whether that is enough. It must start again if the run has begun to stage one,
// or if a single file that it has was replaced.
func (s *Service) current(ctx context.Context, r *run.Run, p Plugin, c *connection) bool {
	if len(c.mounts) == 0 {
		return true
	}
	mounts, err := s.cfg.Mounts(ctx, r, p.Read, p.Write)
	return err == nil && slices.Equal(mounts, c.mounts) && slices.EqualFunc(singleFiles(mounts), c.files, os.SameFile)
}

func singleFiles(mounts []sandbox.Mount) (files []os.FileInfo) {
	for _, m := range mounts {
		if info, err := os.Stat(m.Source); err == nil && !info.IsDir() {
			files = append(files, info)
		}
	}
	return files
}

// finish stops a local plugin, after a moment for the last words of one that is exiting.
func (c *connection) finish() {
	select {
	case <-c.logged:
	case <-time.After(250 * time.Millisecond):
	}
	c.stop()
}

func (c *connection) close() {
	if c.remote == nil {
		c.stop()
	}
	go func() {
		defer c.stop()
		defer time.AfterFunc(5*time.Second, c.stop).Stop()
		_ = c.session.Close() // tells a remote server, if it still listens
	}()
}

func (c *connection) server() string {
	if info := c.session.InitializeResult().ServerInfo; info != nil {
		return strings.TrimSpace(fmt.Sprintf("%.80s %.40s", info.Name, info.Version))
	}
	return ""
}

// tools returns what the server offers now.
func (c *connection) tools(ctx context.Context, plugin string) ([]Tool, error) {
	ctx, cancel := awake.WithTimeout(ctx, startTimeout)
	defer cancel()
	var tools []Tool
	seen := map[string]bool{}
	for offered, err := range c.session.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		if offered == nil {
			continue
		}
		if seen[offered.Name] || len(seen) == MaxTools {
			return nil, tool.Fail("plugin_failed", "%s lists a tool twice, or more than %d tools. It needs fixing, or a setting that offers fewer.", plugin, MaxTools)
		}
		seen[offered.Name] = true
		if t, ok := define(plugin, offered); ok {
			tools = append(tools, t)
		}
	}
	return tools, nil
}

// explain words the failure of a session.
func (c *connection) explain(p Plugin, err error) error {
	if c.remote != nil {
		if refusal := c.remote.failure(); refusal != nil {
			return refusal
		}
	}
	switch {
	case tool.Reason(err) != "":
		return err
	case errors.Is(err, context.DeadlineExceeded):
		return tool.Fail("plugin_timeout", "%s did not answer in time, and was stopped. It starts again at the next call.", p.Name)
	case errors.Is(err, errTooLarge), strings.Contains(err.Error(), errTooLarge.Error()):
		return tool.Fail("too_large", "%s answered with more than %d MiB, and was stopped. Ask it for less.", p.Name, MaxMessage>>20)
	case c.log == nil:
		return tool.Fail("plugin_failed", "%s failed: %.300s. Check its address, or try later.", p.Name, err)
	}
	c.finish()
	said, log := "It printed nothing.", c.log.String()
	if log != "" {
		said = fmt.Sprintf("It printed: %q.", strings.ToValidUTF8(log[max(0, len(log)-700):], ""))
	}
	return tool.Fail("plugin_failed", "%s stopped or broke the protocol (%.200s). %s%s", p.Name, err, said, p.undeclared())
}

// undeclared points at a path in the command that the sandbox does not have.
func (p Plugin) undeclared() string {
	for _, arg := range p.Command {
		within := func(folder string) bool { return hostpath.Within(arg, folder) }
		if _, err := os.Stat(arg); err == nil && filepath.IsAbs(arg) && !systemPath(arg) && !slices.ContainsFunc(slices.Concat(p.Read, p.Write), within) {
			return " It cannot see " + arg + ": add it again with --read for that folder."
		}
	}
	return ""
}
