package plugin

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

const (
	// RegistrySetting, in a plugin's Env, names another npm registry.
	RegistrySetting = "npm_config_registry"
	packageMount    = "/opt/plugin"
	fetchTimeout    = 5 * time.Minute
)

// Package is the fetched code of a plugin that was given as an npx command.
// npx would fetch the newest version at every start, and need the registry to.
type Package struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Program string `json:"program"`
	Dir     string `json:"dir"`
}

type request struct {
	pkg, name string // NAME[@VERSION], and NAME
	args      []string
}

var npmPackage = regexp.MustCompile(`^((?:@[a-z0-9][\w.-]*/)?[a-z0-9][\w.-]*)(?:@[\w.^~+-]+)?$`)

// npmRequest reads "npx [-y] PACKAGE ARGS…".
func npmRequest(command []string) (request, bool) {
	if len(command) == 0 || strings.TrimSuffix(filepath.Base(command[0]), ".cmd") != "npx" {
		return request{}, false
	}
	for i, arg := range command[1:] {
		if !slices.Contains([]string{"-y", "--yes", "-q", "--quiet", "--silent", "--"}, arg) {
			if m := npmPackage.FindStringSubmatch(arg); m != nil {
				return request{arg, m[1], command[i+2:]}, true
			}
			break
		}
	}
	return request{}, false
}

// Fetched reports whether the plugin's code comes from an npm registry.
func (s Spec) Fetched() bool {
	_, ok := npmRequest(s.Command)
	return ok
}

func (s Spec) registry() string { return cmp.Or(s.Env[RegistrySetting], "https://registry.npmjs.org") }

// fetch installs the package of an npx command, in a sandbox that reaches only
// the registry and has none of the plugin's folders or secrets. For any other
// command it returns nil.
func (s *Service) fetch(ctx context.Context, r *run.Run, spec Spec) (fetched *Package, err error) {
	wanted, ok := npmRequest(spec.Command)
	if !ok {
		return nil, nil
	}
	if err := errors.Join(r.Gate.Confine(spec.Surface(), tool.Access{Sites: []string{spec.registry()}}), os.MkdirAll(s.cfg.Dir, 0o700)); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(s.cfg.Dir, spec.Name+"-")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(dir)
		}
	}()
	if err := os.Chmod(dir, 0o755); err != nil { // the plugin may run as its folders' owner
		return nil, err
	}
	if err := s.npmInstall(ctx, r, spec, wanted.pkg, dir); err != nil {
		return nil, err
	}
	m := manifest(filepath.Join(dir, "node_modules", wanted.name))
	program := path.Base(wanted.name)
	if programs := m.Get("bin.@keys").Array(); m.Get("bin").IsObject() && len(programs) == 1 {
		program = path.Base(programs[0].Str)
	}
	if _, err := os.Lstat(filepath.Join(dir, "node_modules", ".bin", program)); err != nil {
		return nil, tool.Fail("bad_plugin", "the package %s has no one program to run. Install it yourself, and add its script with --read for its folder.", wanted.pkg)
	}
	return &Package{Name: wanted.name, Version: m.Get("version").Str, Program: program, Dir: dir}, nil
}

func (s *Service) npmInstall(ctx context.Context, r *run.Run, spec Spec, pkg, dir string) error {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	box, err := s.cfg.Launcher.Launch(ctx, r, spec.Surface(), sandbox.Spec{Name: string(spec.Surface()), Mounts: []sandbox.Mount{{Source: dir, Target: packageMount, Writable: true}}})
	if err != nil {
		return err
	}
	defer box.Close()
	npm, err := box.Exec(ctx, sandbox.Command{Dir: packageMount, Argv: []string{
		"npm", "install", "--prefix", packageMount, "--registry", spec.registry(), "--save-exact",
		"--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel", "error", "--fetch-retries", "1", pkg,
	}})
	if err != nil {
		return tool.Fail("fetch_failed", "npm cannot be started (%v). Install Node.js under /usr.", err)
	}
	log, logged := newTail(ctx), make(chan struct{})
	go func() { _, _ = io.Copy(io.Discard, npm.Stdout) }()
	go func() {
		defer close(logged)
		_, _ = io.Copy(log, npm.Stderr)
	}()
	code, err := npm.Wait(ctx)
	if err != nil {
		return tool.Fail("fetch_failed", "fetching %s did not finish: %v. Try again.", pkg, err)
	}
	if code != 0 {
		select {
		case <-logged:
		case <-ctx.Done():
		}
		return tool.Fail("fetch_failed", "npm could not fetch %s. Check its name. It printed: %.600q", pkg, log)
	}
	return nil
}
