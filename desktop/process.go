package desktop

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/belay-host/belay/desktop/internal/atspi"
	"github.com/belay-host/belay/desktop/internal/x11"
	"github.com/belay-host/belay/internal/state/awake"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

const (
	startTime = 60 * time.Second // for the first window to appear
	treeTime  = 4 * time.Second  // for a toolkit's window to appear on the bus too
	handTime  = 10 * time.Second // for a running app to take a file
)

// javaSplash matches the title that Java gives a window with no frame.
var javaSplash = regexp.MustCompile(`^win[0-9]+$`)

// process is a started app, with the end of what it has printed.
type process struct {
	*sandbox.Process
	exited chan struct{} // closed once code is set
	code   int

	mu   sync.Mutex
	tail []byte
}

func (p *process) Write(data []byte) (int, error) {
	const kept = 300
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tail = append(p.tail, data...)
	p.tail = slices.Clone(p.tail[max(len(p.tail)-kept, 0):])
	return len(data), nil
}

// ended reports whether the app is over. One that exits well may have left a
// child to do the work.
func (p *process) ended() bool {
	select {
	case <-p.Gone():
		<-p.exited
		return true
	case <-p.exited:
		return p.code != 0
	default:
		return false
	}
}

func (p *process) ending() string {
	how := fmt.Sprintf("exit status %d", p.code)
	if p.code > 128 {
		how = fmt.Sprintf("signal %d", p.code-128)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if lines := strings.Split(strings.TrimSpace(string(p.tail)), "\n"); lines[0] != "" {
		return fmt.Sprintf("%s; it last printed %q", how, lines[len(lines)-1])
	}
	return how
}

func (a *App) start(ctx context.Context, file string) (*process, error) {
	argv := a.config.Command(file)
	started, err := a.box.Exec(ctx, sandbox.Command{Argv: argv, Dir: a.config.Dir})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, tool.Fail("no_such_app", "%s is not in the sandbox, which has only /usr and the app's own folder in /opt.", argv[0])
	}
	if err != nil {
		return nil, err
	}
	p := &process{Process: started, exited: make(chan struct{})}
	_ = p.Stdin.Close()
	go func() { _, _ = io.Copy(io.Discard, p.Stdout) }()
	go func() { _, _ = io.Copy(p, p.Stderr) }()
	go func() {
		p.code, _ = p.Wait(context.WithoutCancel(ctx))
		close(p.exited)
		a.motion.WindowsChanged()
		<-p.Gone()
		a.motion.WindowsChanged()
	}()
	return p, nil
}

// working reports whether any thread of a process in the sandbox is running or waiting for a disk.
func (a *App) working(ctx context.Context, pid uint32) bool {
	look := fmt.Sprintf(`grep -qE '^State:.[RD]' /proc/%d/task/*/status`, pid)
	p, err := a.box.Exec(ctx, sandbox.Command{Argv: []string{"sh", "-c", look}, Quiet: true})
	if err != nil {
		return false
	}
	code, err := p.Wait(ctx)
	return err == nil && code == 0
}

// Open starts the app, or starts it again if it has ended or hangs. If it is
// running, it is handed the file, if there is one.
func (a *App) Open(ctx context.Context, _, file string) error {
	return a.inTurn(ctx, func() error {
		running := false
		if a.process != nil {
			v, err := a.capture(ctx)
			if err != nil && !errors.Is(err, atspi.ErrHung) && tool.Reason(err) != "app_crashed" {
				return err
			}
			if running = err == nil && len(v.windows) > 0; !running {
				_ = a.process.Kill()
			}
		}
		a.motion.Act()
		a.wait, a.dirty = patience{quiet: 150 * time.Millisecond}, true
		if running && file == "" {
			return nil
		}
		before, err := a.display.Windows(ctx)
		if err != nil {
			return err
		}
		p, err := a.start(ctx, file)
		if err != nil {
			return err
		}
		if running {
			return p.awaitFile(ctx, a.display, before)
		}
		a.process = p
		return a.awaitWindow(ctx)
	})
}

// awaitFile returns when the windows or their titles have changed.
func (p *process) awaitFile(ctx context.Context, display *x11.Display, before []x11.Window) error {
	for deadline := awake.Now().Add(handTime); awake.Now().Before(deadline); {
		now, err := display.Windows(ctx)
		if err != nil || !slices.Equal(before, now) {
			return err
		}
		if p.ended() && time.Until(deadline) > time.Second {
			deadline = awake.Now().Add(time.Second) // it has passed the file on
		}
		if err := sleep(ctx, 50*time.Millisecond, nil); err != nil {
			return err
		}
	}
	return nil
}

func (a *App) awaitWindow(ctx context.Context) error {
	for deadline := awake.Now().Add(startTime); ; {
		windows, err := a.display.Windows(ctx)
		switch {
		case err != nil:
			return err
		case slices.ContainsFunc(windows, func(w x11.Window) bool { return !w.Popup && !w.Splash && !javaSplash.MatchString(w.Title) }):
			return a.awaitTree(ctx)
		case a.process.ended():
			return tool.Fail("app_exited", "%s ended without showing a window (%s). A command-line program needs the shell tool.",
				a.config.Name, a.process.ending())
		case awake.Now().After(deadline):
			_ = a.process.Kill()
			return tool.Fail("app_not_responding", "%s showed no window in %v, and was ended.", a.config.Name, startTime)
		}
		if err := sleep(ctx, 30*time.Millisecond, nil); err != nil {
			return err
		}
	}
}

// awaitTree gives the app time to join the accessibility bus. An app that
// answers the window manager's pings is made with a toolkit that may.
func (a *App) awaitTree(ctx context.Context) error {
	start, answered := awake.Now(), time.Time{}
	for awake.Since(start) < startTime && !a.process.ended() {
		apps, err := a.bus.Apps(ctx)
		if err != nil {
			return err
		}
		if len(apps) > 0 {
			if err := apps[0].Ping(ctx); !errors.Is(err, atspi.ErrHung) {
				return nil
			}
			continue // it is still starting
		}
		if answered.IsZero() && a.display.Drain(ctx, treeTime) {
			answered = awake.Now()
		}
		if answered.IsZero() && awake.Since(start) > treeTime/10 || !answered.IsZero() && awake.Since(answered) > treeTime {
			return nil
		}
		if err := sleep(ctx, 30*time.Millisecond, nil); err != nil {
			return err
		}
	}
	return nil
}
