// Package apps finds the person's installed apps and starts them for runs.
//
// Each app of a run gets a sandbox of its own, with the run's folders in it.
// What the agent then does with it is package desktop's work.
package apps

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/belay-host/belay/desktop"
	"github.com/belay-host/belay/internal/folder/hostpath"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/run/sandboxes"
	"github.com/belay-host/belay/internal/tools/files"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// Service starts apps.
type Service struct {
	Launcher *sandboxes.Launcher
	Files    *files.Service
}

// Routes serves the list of apps.
func (s *Service) Routes(server *api.Server) {
	api.Handle(server, api.Op{Method: http.MethodGet, Path: "/api/apps", ID: "list-apps", Summary: "List the installed apps", Who: api.Anyone},
		func(ctx context.Context, _ api.Person, _ *api.None) ([]App, error) {
			rt, err := s.Launcher.Default()
			if err != nil {
				return nil, err
			}
			return listed.Ask(ctx, rt, struct{}{})
		})
}

// Has reports whether the default engine has an app.
func (s *Service) Has(ctx context.Context, name string) bool {
	rt, err := s.Launcher.Default()
	if err == nil {
		_, err = installed.Ask(ctx, rt, name)
	}
	return err == nil
}

// Start starts an app that the run has been allowed, with a file if one is given.
func (s *Service) Start(ctx context.Context, st *run.Step, refs *screen.Refs, name, file string) (screen.Surface, error) {
	rt, err := s.Launcher.RuntimeOf(st.Run)
	if err != nil {
		return nil, err
	}
	app, err := installed.Ask(ctx, rt, name)
	if err != nil {
		return nil, err
	}
	spec := desktop.Spec(name)
	if spec.Mounts, err = s.Files.Mounts(ctx, st.Run); err != nil {
		return nil, err
	}
	if _, err := within(spec.Mounts, file); err != nil {
		return nil, err
	}
	var bookmarks strings.Builder
	for _, dir := range folders(spec.Mounts) {
		bookmarks.WriteString((&url.URL{Scheme: "file", Path: dir}).String() + "\n")
	}
	spec.Files[sandbox.Home+"/.config/gtk-3.0/bookmarks"] = []byte(bookmarks.String()) // in every GTK file chooser
	config := desktop.Config{Name: name, Refs: refs}
	if dirs := folders(spec.Mounts); len(dirs) > 0 {
		config.Dir = dirs[0]
	}
	config.Command, spec.Env = App{Title: app.Title, argv: app.Argv}.command, append(spec.Env, app.Env...)
	maps.Copy(spec.Files, app.Files)
	for _, folder := range app.Folders {
		spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: folder[0], Target: folder[1], Installed: true})
	}
	box, err := s.Launcher.Launch(ctx, st.Run, tool.AppSurface(name), spec)
	if err != nil {
		return nil, err
	}
	started, err := desktop.New(ctx, box, config)
	if err != nil {
		_ = box.Close()
		return nil, err
	}
	surface := &scoped{started, s.Files, st.Run}
	if err := surface.Open(ctx, name, file); err != nil {
		_ = surface.Close()
		return nil, err
	}
	return surface, nil
}

// scoped is an app that is handed only files of the run's folders. It could
// see no other anyway, but would offer to make one that nobody will ever find.
type scoped struct {
	*desktop.App
	files *files.Service
	run   *run.Run
}

func (s *scoped) Open(ctx context.Context, name, file string) error {
	mounts, err := s.files.Mounts(ctx, s.run)
	if err == nil {
		file, err = within(mounts, file)
	}
	if err != nil {
		return err
	}
	return s.App.Open(ctx, name, file)
}

// folders returns the person's folders among the mounts, the writable ones first.
func folders(mounts []sandbox.Mount) (dirs []string) {
	for _, writable := range []bool{true, false} {
		for _, m := range mounts {
			dir := cmp.Or(m.Target, m.Source)
			if info, err := os.Stat(dir); m.Writable == writable && err == nil && info.IsDir() {
				dirs = append(dirs, hostpath.InSandbox(dir))
			}
		}
	}
	return dirs
}

// within returns the absolute path of a file in one of the mounts. A relative
// one is taken from the first folder.
func within(mounts []sandbox.Mount, file string) (string, error) {
	if file == "" {
		return "", nil
	}
	file = hostpath.InSandbox(file)
	if dirs := folders(mounts); !path.IsAbs(file) && len(dirs) > 0 {
		file = path.Join(dirs[0], file)
	}
	file = path.Clean(file)
	if !strings.ContainsRune(file, 0) && slices.ContainsFunc(mounts, func(m sandbox.Mount) bool {
		return strings.HasPrefix(file+"/", strings.TrimSuffix(hostpath.InSandbox(cmp.Or(m.Target, m.Source)), "/")+"/")
	}) {
		return file, nil
	}
	return "", tool.Deny("not_granted", "%.300q is in none of this run's folders. Ask for its folder with request.", file)
}
