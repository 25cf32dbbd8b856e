package apps

import (
	"context"

	"github.com/belay-host/belay/sandbox"
)

// Apps are those of the machine that runs the sandbox, so it is asked for them.
var (
	listed = sandbox.Question[struct{}, []App]{Name: "apps", Answer: func(context.Context, struct{}) ([]App, error) {
		return System().List(), nil
	}}
	installed = sandbox.Question[string, installation]{Name: "app", Answer: func(_ context.Context, name string) (installation, error) {
		c, spec := System(), sandbox.Spec{Files: map[string][]byte{}}
		app, err := c.Find(name)
		if err != nil {
			return installation{}, err
		}
		app = c.furnish(&spec, app)
		found := installation{Title: app.Title, Argv: app.argv, Env: spec.Env, Files: spec.Files}
		for _, m := range spec.Mounts {
			found.Folders = append(found.Folders, [2]string{m.Source, m.Target})
		}
		return found, nil
	}}
)

// Questions returns what an engine must answer for apps.
func Questions() []sandbox.Answerer { return []sandbox.Answerer{listed, installed} }

// installation is what it takes to start an app.
type installation struct {
	Title     string
	Argv, Env []string
	Files     map[string][]byte
	Folders   [][2]string // on the engine, and in the sandbox
}

// Exists returns an error unless an engine has an app.
func (s *Service) Exists(ctx context.Context, engine, name string) error {
	rt, err := s.Launcher.Runtime(engine)
	if err == nil {
		_, err = installed.Ask(ctx, rt, name)
	}
	return err
}
