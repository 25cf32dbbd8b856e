package cli

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/client"
	"github.com/belay-host/belay/internal/folder/hostpath"
	"github.com/belay-host/belay/tool"
)

// grantFlags adds the flags that name what may be reached. The function that it
// returns reads them, with folders made absolute.
func grantFlags(cmd *cobra.Command) func() (tool.Access, error) {
	var a tool.Access
	f := cmd.Flags()
	f.StringArrayVar(&a.Sites, "site", nil, "allow reading `HOST[:PORT]`; *.example.com, '*' and a URL work too")
	f.StringArrayVar(&a.Allow, "allow", nil, "allow a change up to R3, as `'ACTION TARGET'`: 'POST host/api/*', 'upload host'")
	f.StringArrayVar(&a.Read, "read", nil, "allow reading the folder `DIR`")
	f.StringArrayVar(&a.Write, "write", nil, "allow staged writes in the folder `DIR`")
	f.StringArrayVar(&a.Secrets, "secret", nil, "allow using the secret `NAME`")
	f.StringArrayVar(&a.Ports, "port", nil, "let sandboxes reach `HOST:PORT` over plain TCP, which Belay cannot see inside; the first connection asks")
	f.StringArrayVar(&a.Git, "git", nil, "allow fetching `REPOSITORY` over SSH with your key: git@host:owner/name, 'host/owner/*'")
	return func() (tool.Access, error) {
		access := a
		var err error
		if access.Read, err = absolute(a.Read); err == nil {
			access.Write, err = absolute(a.Write)
		}
		return access, err
	}
}

// runFlags adds the flags of every command that starts a run. The function that
// it returns reads them into a request for a leased run.
func runFlags(cmd *cobra.Command) func(name, door string) (client.StartRequest, error) {
	grants := grantFlags(cmd)
	var req client.StartRequest
	var wait time.Duration
	f := cmd.Flags()
	f.StringArrayVar(&req.Access.Apps, "app", nil, "allow the desktop app `NAME`")
	f.BoolVar(&req.Access.Shell, "shell", false, "allow the confined shell")
	f.BoolVar(&req.Access.Toolchains, "toolchains", false, "show sandboxes the toolchains on your PATH, read-only")
	f.StringArrayVar(&req.Access.Env, "env", nil, "set `NAME=VALUE` in sandboxes, or pass on your NAME; for a key, use --secret")
	f.StringVar(&req.Access.Home, "home", "", "keep the sandboxes' home folder, with its caches, under this `NAME`")
	f.StringVar(&req.Access.Engine, "engine", "", "run the sandboxes on the engine `NAME`")
	f.StringArrayVar(&req.Access.Plugins, "plugin", nil, "allow the plugin `NAME`")
	f.StringVar(&req.Access.Project, "project", "", "apply the rules of the project `NAME`")
	f.StringVar(&req.Access.Profile, "profile", "", "load the saved browser login `NAME`")
	f.StringVar(&req.Access.Policy, "policy", "", "what marks restrict: standard, strict, or a `FILE`")
	f.StringVar(&req.Access.Destructive, "destructive", "", "`deny` or ask, for R5 actions")
	f.StringVar(&req.Agent, "agent", "", "run as the saved agent `NAME`")
	f.StringVar(&req.Name, "name", "", "a `NAME` for the run")
	f.DurationVar(&wait, "wait", tool.DefaultWait, "how long a call waits for you before it answers pending")
	f.BoolVar(&req.DryRun, "dry-run", false, "gate and show actions, but deliver none")
	return func(name, door string) (client.StartRequest, error) {
		r := req
		g, err := grants()
		r.Access.Sites, r.Access.Allow, r.Access.Read, r.Access.Write, r.Access.Secrets = g.Sites, g.Allow, g.Read, g.Write, g.Secrets
		r.Access.Ports, r.Access.Git = g.Ports, g.Git
		r.Door, r.Wait, r.Leased = door, wait.String(), true
		r.Access.Path, r.Access.Env = filepath.SplitList(os.Getenv("PATH")), nil
		for _, variable := range req.Access.Env {
			if value, ok := os.LookupEnv(variable); ok {
				variable += "=" + value
			} else if !strings.Contains(variable, "=") && err == nil {
				err = tool.Fail("bad_flag", "--env %.60q has no value, and is not set here. Write NAME=VALUE.", variable)
			}
			r.Access.Env = append(r.Access.Env, variable)
		}
		if r.Name == "" {
			r.Name = name
		}
		if err == nil && strings.ContainsAny(r.Access.Policy, "./") {
			r.Access.Policy, err = absolutePath(r.Access.Policy)
		}
		return r, err
	}
}

func absolute(paths []string) ([]string, error) {
	var all []string
	for _, path := range paths {
		abs, err := absolutePath(path)
		if err != nil {
			return nil, err
		}
		all = append(all, abs)
	}
	return all, nil
}

// absolutePath expands ~ as well, since an MCP client runs no shell to do it.
func absolutePath(path string) (string, error) {
	if path == "" {
		return "", tool.Fail("bad_path", "a path is empty. Name a folder, or . for this one.")
	}
	return filepath.Abs(hostpath.Expand(path))
}
