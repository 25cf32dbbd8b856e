package screens

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"maps"
	"slices"
	"sync"

	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// desk is a run's surfaces, and what its agent knows of them.
type desk struct {
	run    *run.Run
	refs   screen.Refs
	view   screen.View
	camera camera

	mu      sync.Mutex // guards the fields below, and each pane's knowledge
	panes   map[tool.Surface]*pane
	current *pane
	copier  tool.Surface // which had the last input, and so has the newest clipboard
	call    *run.Step    // the latest that was told of held requests
	cards   []string     // and of which
}

// pane is one surface.
type pane struct {
	screen.Surface
	name tool.Surface

	shown    *screen.Screen // what the agent was last told of
	surprise *run.Step      // the call within which a modal came up unexpected
}

func (s *Service) desk(r *run.Run) *desk {
	d, _ := s.desks.Get(r, func() (*desk, error) {
		d := &desk{run: r, panes: map[tool.Surface]*pane{}}
		d.camera.desk, d.camera.store = d, s.Artifacts
		r.Gate.OnPreview(d.camera.preview)
		return d, nil
	})
	return d
}

// front returns the current pane, if it can answer: a page whose navigation is
// held answers nothing until the person has.
func (d *desk) front() (*pane, error) {
	p := d.top()
	if p == nil {
		return nil, tool.Fail("nothing_open", "no page or app is open. Call open first.")
	}
	return p, d.unblocked(p)
}

func (d *desk) unblocked(p *pane) error {
	for _, a := range d.run.Open() {
		if a.Held && a.Navigation && a.Surface == p.name {
			return run.Pending(a)
		}
	}
	return nil
}

func (d *desk) top() *pane {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.current
}

func (d *desk) pane(name tool.Surface) *pane {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.panes[name]
}

func (d *desk) all() []*pane {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.SortedFunc(maps.Values(d.panes), func(a, b *pane) int { return cmp.Compare(a.name, b.name) })
}

// add keeps a new surface until the run ends.
func (d *desk) add(name tool.Surface, surface screen.Surface) *pane {
	p := &pane{Surface: surface, name: name}
	d.raise(p)
	d.run.OnEnd(func() { d.close(p) })
	return p
}

func (d *desk) raise(p *pane) {
	d.mu.Lock()
	d.panes[p.name], d.current = p, p
	d.mu.Unlock()
	d.run.Show(func(l *run.Live) {
		if l.Surface != p.name {
			l.Surface, l.Box = p.name, nil
		}
	})
}

func (d *desk) close(p *pane) {
	d.mu.Lock()
	open := d.panes[p.name] == p
	if open {
		delete(d.panes, p.name)
	}
	if d.current == p {
		d.current = nil
	}
	d.mu.Unlock()
	if open {
		_ = p.Close() // its sandbox goes with it, or with the run
	}
}

func (d *desk) closeAll() {
	for _, p := range d.all() {
		d.close(p)
	}
}

// told notes that the agent has been told of a screen.
func (d *desk) told(p *pane, s *screen.Screen) {
	d.mu.Lock()
	p.shown = s
	d.mu.Unlock()
	d.run.Show(func(l *run.Live) {
		if l.URL != s.URL {
			l.Box = nil // it was on the page before
		}
		l.URL, l.Title = s.URL, s.Title
	})
}

func (d *desk) lastTold(p *pane) *screen.Screen {
	d.mu.Lock()
	defer d.mu.Unlock()
	return p.shown
}

// firstIn reports whether the agent's call has yet to be told of a card. A batch is told once.
func (d *desk) firstIn(call *run.Step, card string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.call != call {
		d.call, d.cards = call, nil
	}
	first := !slices.Contains(d.cards, card)
	d.cards = append(d.cards, card)
	return first
}

// locate finds a target, which is an element or a point. An empty one is neither.
func (d *desk) locate(s *screen.Screen, target string) (*screen.Node, *image.Point, error) {
	if target == "" {
		return nil, nil, nil
	}
	t, err := screen.ParseTarget(target)
	if err != nil || t.Point != nil {
		return nil, t.Point, err
	}
	node, err := d.view.Resolve(s, t)
	return node, nil, err
}

// element is locate for a tool that has no use for a point.
func (d *desk) element(s *screen.Screen, target string) (*screen.Node, error) {
	node, point, err := d.locate(s, target)
	if point != nil {
		return nil, tool.Fail("bad_target", "this tool takes an element, not a point. Give a ref, or a role and name.")
	}
	return node, err
}

// bringClipboard gives the attempt's surface the run's clipboard, before its first input after another's.
func (a *attempt) bringClipboard(ctx context.Context) {
	a.desk.mu.Lock()
	from := a.desk.copier
	a.desk.copier = a.pane.name
	a.desk.mu.Unlock()
	if from == "" || from == a.pane.name {
		return
	}
	if err := a.Clipboard(ctx, a.step.Run, from, a.pane.name); err != nil {
		a.note(fmt.Sprintf("What was copied in %s cannot be pasted here: %v.", from, err))
	}
}
