package desktop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"sync"
	"sync/atomic"
	"time"

	"github.com/belay-host/belay/desktop/internal/atspi"
	"github.com/belay-host/belay/desktop/internal/motion"
	"github.com/belay-host/belay/desktop/internal/outline"
	"github.com/belay-host/belay/desktop/internal/x11"
	"github.com/belay-host/belay/internal/text/ocr"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// Config says which app to run.
type Config struct {
	Name    string                     // what replies call it
	Command func(file string) []string // starts it, or hands it a file; file may be empty
	Dir     string                     // where it starts; its home if empty
	Refs    *screen.Refs
}

// App is a desktop app in a sandbox, as a [screen.Surface].
type App struct {
	config  Config
	box     *sandbox.Box
	display *x11.Display
	hands   *hands
	camera  *camera
	bus     *atspi.Bus
	reader  *ocr.Reader
	motion  *motion.Tracker
	stop    context.CancelFunc

	view atomic.Pointer[view] // the last capture

	turn      chan struct{} // holding it guards hands, and the fields down to notices
	process   *process
	outliner  outline.Builder
	labels    map[place]*ocr.Labels
	shortcuts map[uint32][]atspi.Shortcut
	dirty     bool     // changes were taken that no capture reflects
	wait      patience // for the last action
	typedIn   string   // the ref of a field that was filled without the focus

	notices notices
}

var (
	_ screen.Surface = (*App)(nil)
	_ screen.Reader  = (*App)(nil)
)

// New connects to a sandbox made from [Spec]. [App.Open] starts the app, and
// [App.Close] closes the sandbox.
func New(ctx context.Context, box *sandbox.Box, c Config) (*App, error) {
	a := &App{
		config: c, box: box, reader: ocr.New(box), motion: motion.NewTracker(time.Now), turn: make(chan struct{}, 1),
		outliner: outline.Builder{Refs: c.Refs}, shortcuts: map[uint32][]atspi.Shortcut{},
	}
	a.view.Store(&view{screen: &screen.Screen{Root: &screen.Node{}}})
	conn, err := box.Dial(ctx, sandbox.X11)
	if err != nil {
		return nil, fmt.Errorf("dial the display: %w", err)
	}
	if a.display, err = x11.Connect(ctx, conn, a.motion); err != nil {
		return nil, err
	}
	a.camera = &camera{display: a.display, motion: a.motion, masks: map[uint32][]image.Rectangle{}}
	a.hands = &hands{input: a.display, display: a.display, motion: a.motion, camera: a.camera}
	if err = a.display.Advertise(ctx, "unix:path="+sandbox.A11yBus); err == nil {
		a.bus, err = atspi.Connect(ctx, box.Dial, sandbox.A11yBus, a.motion.Heard)
	}
	if err != nil {
		_ = a.display.Close()
		return nil, err
	}
	a.bus.Working = a.working
	// In the middle, where it starts, the pointer would bring up tooltips.
	_ = a.hands.input.Move(ctx, a.display.Bounds.Max)
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	a.stop = stop
	go a.watchRest(life)
	return a, nil
}

// Close ends the app and its sandbox.
func (a *App) Close() error {
	a.stop()
	_, _ = a.bus.Close(), a.display.Close()
	return a.box.Close()
}

// Notices implements [screen.Surface].
func (a *App) Notices() []screen.Notice { return a.notices.take() }

// notices are those that nobody has collected yet.
type notices struct {
	mu   sync.Mutex
	list []screen.Notice
}

func (ns *notices) take() []screen.Notice {
	ns.mu.Lock()
	defer ns.mu.Unlock()
	list := ns.list
	ns.list = nil
	return list
}

func (ns *notices) add(n screen.Notice) {
	const most = 32
	ns.mu.Lock()
	defer ns.mu.Unlock()
	if len(ns.list) < most {
		ns.list = append(ns.list, n)
	}
}

// inTurn runs f when no other call is talking to the app, and words its error for an agent.
func (a *App) inTurn(ctx context.Context, f func() error) error {
	select {
	case a.turn <- struct{}{}:
		defer func() { <-a.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	err := f()
	if err == nil || ctx.Err() != nil {
		return err
	}
	select {
	case <-a.box.Done():
		return cmp.Or(a.box.Cause(), tool.Fail("sandbox_died", "The sandbox of %s has stopped, and unsaved work is lost. Open it again.", a.config.Name))
	default:
	}
	if errors.Is(err, atspi.ErrHung) || errors.Is(err, x11.ErrHung) {
		return tool.Fail("app_not_responding", "%s does not answer. It may be busy: take a snapshot later. "+
			"If it stays so, open it again, which restarts it and loses unsaved work.", a.config.Name)
	}
	return err
}

// sleep waits for d, or until wake is closed.
func sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err()
}
