// Package screens does the tools that work on a page or an app: the same code
// for both, over a [screen.Surface].
//
// Whatever changes a screen is a [ladder.Action]. Start at input.go, which has
// the phases of a click in their order.
package screens

import (
	"context"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy/cause"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// Service holds each run's surfaces. The host sets its fields before any run starts.
type Service struct {
	// Browser and App start a surface.
	Browser func(ctx context.Context, r *run.Run, refs *screen.Refs) (screen.Surface, error)
	App     func(ctx context.Context, st *run.Step, refs *screen.Refs, name, file string) (screen.Surface, error)

	Files     Files
	Secrets   Secrets
	Network   Network
	Artifacts Artifacts

	// Hint returns a line about a better way to use a site, at most once.
	Hint func(ctx context.Context, r *run.Run, url string) string

	// Clipboard carries what was copied on one surface to another.
	Clipboard func(ctx context.Context, r *run.Run, from, to tool.Surface) error

	desks run.Slot[*desk]
}

// Files passes files between the run's folders and a page.
type Files interface {
	Upload(ctx context.Context, st *run.Step, paths []string) ([]screen.File, error)
	Download(ctx context.Context, r *run.Run, f screen.Download) (note string, err error)
}

// Field is where a secret would be typed.
type Field struct {
	URL, App          string
	Password, OneTime bool
	Split             bool // it has a box for each character, where no placeholder fits
}

// Secrets stands in for stored secrets.
type Secrets interface {
	// Text asks the gate, and returns what to type for the named secret.
	Text(ctx context.Context, st *run.Step, name string, f Field) (string, error)
	// Names returns the secrets that the run could use in the field.
	Names(ctx context.Context, r *gate.Run, f Field) []string
	// Conceal masks a literal password wherever the host would show it.
	Conceal(r *run.Run, text string)
	// SignIn judges a sign-in that was sent since it was last asked.
	SignIn(r *gate.Run, after *screen.Screen, expected bool) (failed bool, note string)
}

// Network is what the proxy knows that a surface does not.
type Network interface {
	// Causes returns the record from which a surface's requests get their cause.
	Causes(r *gate.Run, surface tool.Surface) *cause.Record
}

// Artifacts stores evidence.
type Artifacts interface {
	Put(ctx context.Context, mediaType string, content []byte) (id string, err error)
}

// Register sets the handlers of the screen tools.
func (s *Service) Register(m *run.Manager) {
	for _, name := range []string{"click", "hover", "select", "press", "scroll", "drag", "dialog", "type", "upload"} {
		m.Handle(name, s.input)
	}
	m.Handle("fill", s.fillForm)
	m.Handle("open", s.open)
	m.Handle("windows", s.windows)
	m.Handle("evaluate", s.evaluate)
	m.Handle("snapshot", s.snapshot)
	m.Handle("screenshot", s.screenshot)
	m.Handle("wait", s.wait)
	m.Handle("finish", s.finish)
}

// Current returns the surface that the run's tools work on. It refuses while
// that surface is waiting for the person to let it navigate.
func (s *Service) Current(r *run.Run) (screen.Surface, error) {
	p, err := s.desk(r).front()
	if err != nil {
		return nil, err
	}
	return p.Surface, nil
}

// Resolve captures the current surface, and finds the target if there is one.
func (s *Service) Resolve(ctx context.Context, r *run.Run, target string) (*screen.Screen, *screen.Node, error) {
	d := s.desk(r)
	p, err := d.front()
	if err != nil {
		return nil, nil, err
	}
	now, err := p.Capture(ctx)
	if err != nil {
		return nil, nil, err
	}
	node, err := d.element(now, target)
	return now, node, err
}

// Reset closes the run's surfaces, and with them whatever they held.
func (s *Service) Reset(r *run.Run) { s.desk(r).closeAll() }
