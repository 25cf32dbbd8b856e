package atspi

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync"

	"github.com/godbus/dbus/v5"
	"golang.org/x/mod/semver"

	"github.com/belay-host/belay/internal/state/awake"
)

const (
	registry = "org.a11y.atspi.Registry"
	rootPath = "/org/a11y/atspi/accessible/root"
	maxApps  = 16
)

// Dialer connects to the accessibility bus, or to the path of an app's own socket.
type Dialer func(ctx context.Context, address string) (net.Conn, error)

// Event is an app's word that one of its objects changed.
type Event struct {
	ID
	Kind   string // such as StateChanged
	Detail string // such as checked
}

// Bus is a connection to an accessibility bus. Its methods and those of its
// apps are for one goroutine at a time.
type Bus struct {
	// Working, if set, reports whether a process is computing, which earns it more patience.
	Working func(ctx context.Context, pid uint32) bool

	conn *dbus.Conn
	dial Dialer
	apps map[string]*App
	java sync.Map // has the names of the apps that are Java
}

// Connect joins the bus at address. onEvent must not block.
func Connect(ctx context.Context, dial Dialer, address string, onEvent func(Event)) (*Bus, error) {
	b := &Bus{dial: dial, apps: map[string]*App{}}
	conn, err := connect(ctx, dial, address, func(m *dbus.Message) {
		sender, _ := m.Headers[dbus.FieldSender].Value().(string)
		path, _ := m.Headers[dbus.FieldPath].Value().(Path)
		kind, _ := m.Headers[dbus.FieldMember].Value().(string)
		// Java draws a list's rows with one label, and reports a change whenever a row is read.
		if _, java := b.java.Load(sender); !java || kind != "VisibleDataChanged" {
			onEvent(Event{ID{sender, path}, kind, as[string](m.Body, 0)})
		}
	})
	if err != nil {
		return nil, err
	}
	b.conn = conn
	if err := b.listen(ctx); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("listen for accessibility events: %w", err)
	}
	return b, nil
}

func (b *Bus) listen(ctx context.Context) error {
	ctx, cancel := awake.WithTimeout(ctx, 4*Patience)
	defer cancel()
	if err := b.conn.BusObject().CallWithContext(ctx, "org.freedesktop.DBus.Hello", 0).Err; err != nil {
		return err
	}
	for _, family := range []string{"Event.Object", "Event.Window"} {
		if err := b.conn.AddMatchSignalContext(ctx, dbus.WithMatchInterface(prefix+family)); err != nil {
			return err
		}
	}
	// Apps send only the kinds that somebody has registered for.
	for _, kind := range []string{
		"window:", "object:state-changed", "object:children-changed", "object:text-changed", "object:property-change",
		"object:selection-changed", "object:visible-data-changed", "object:active-descendant-changed", "object:model-changed",
	} {
		call := b.conn.Object(registry, "/org/a11y/atspi/registry").CallWithContext(ctx, registry+".RegisterEvent", 0, kind, []string{}, "")
		if call.Err != nil {
			return call.Err
		}
	}
	return nil
}

// Apps returns the programs that are on the bus now.
func (b *Bus) Apps(ctx context.Context) ([]*App, error) {
	var names []string
	list := batch{conn: b.conn, name: registry}
	list.ask(rootPath, "Accessible.GetChildren", func(r reply) {
		for _, child := range as[[][]any](r, 0) {
			names = append(names, as[string](child, 0))
		}
	})
	if err := list.wait(ctx); err != nil {
		return nil, err
	}
	var apps []*App
	present := map[string]bool{}
	for _, name := range names[:min(len(names), maxApps)] {
		if b.apps[name] == nil {
			b.apps[name] = &App{bus: b, name: name, conn: b.conn}
		}
		if !present[name] {
			apps = append(apps, b.apps[name])
		}
		present[name] = true
	}
	for name, app := range b.apps {
		if !present[name] {
			app.close()
			delete(b.apps, name)
		}
	}
	return apps, nil
}

// Close leaves the bus. It may be called at any time, and ends calls in flight.
func (b *Bus) Close() error { return b.conn.Close() }

// Toolkit names the family of an app's widgets, whose habits differ.
type Toolkit int

// The toolkits. GTK3 stands for all that use its bridge, LibreOffice included.
const (
	GTK3 Toolkit = iota
	GTK4
	Qt
)

// App is one program on the bus.
type App struct {
	Toolkit Toolkit // known after the first Read
	// These use the bridge of GTK 3, and count as it but for a few habits.
	Java, GTK2 bool

	bus      *Bus
	name     string
	conn     *dbus.Conn // the app's own socket if it has one, or else the bus
	socket   string
	greeted  bool
	contains bool             // it knows which points a widget contains, as GTK 4.8 does and 4.18 does not
	last     map[Path]*Object // from the last Read
}

func (a *App) batch() *batch { return &batch{conn: a.conn, name: a.name, working: a.working} }

func (a *App) working(ctx context.Context) bool {
	ctx, cancel := awake.WithTimeout(ctx, Patience)
	defer cancel()
	call := a.bus.conn.BusObject().CallWithContext(ctx, "org.freedesktop.DBus.GetConnectionUnixProcessID", 0, a.name)
	return call.Err == nil && a.bus.Working != nil && a.bus.Working(ctx, as[uint32](call.Body, 0))
}

// greet learns the toolkit and moves to the app's own socket, which halves the
// cost of a call. Asking for its address also makes GTK 3 build its cache.
func (a *App) greet(ctx context.Context) error {
	if a.greeted {
		return nil
	}
	var toolkit, version string
	b := a.batch()
	b.get(rootPath, "Application", "ToolkitName", func(r reply) { toolkit = strings.ToLower(as[string](r, 0)) })
	b.get(rootPath, "Application", "Version", func(r reply) { version = as[string](r, 0) })
	if err := b.wait(ctx); err != nil {
		return err
	}
	switch {
	case toolkit == "qt":
		a.Toolkit = Qt
	case toolkit == "gtk" && version >= "4":
		a.Toolkit, a.contains = GTK4, semver.Compare("v"+version, "v4.10") < 0
	default:
		b.ask(rootPath, "Application.GetApplicationBusAddress", func(r reply) {
			if rest, ok := strings.CutPrefix(as[string](r, 0), "unix:path="); ok {
				a.socket, _, _ = strings.Cut(rest, ",")
			}
		})
		if err := b.wait(ctx); err != nil {
			return err
		}
	}
	a.greeted, a.Java, a.GTK2 = true, strings.HasPrefix(toolkit, "j2se"), toolkit == "gail"
	if a.Java {
		a.bus.java.Store(a.name, true)
	}
	if a.socket != "" {
		if conn, err := a.direct(ctx); err == nil {
			a.conn = conn
		}
	}
	return nil
}

// direct opens a connection to the app's own socket, which ends with the bus.
func (a *App) direct(ctx context.Context) (*dbus.Conn, error) {
	conn, err := connect(ctx, a.bus.dial, a.socket, nil)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(a.bus.conn.Context(), func() { _ = conn.Close() })
	context.AfterFunc(conn.Context(), func() { stop() })
	return conn, nil
}

func (a *App) close() {
	if a.conn != a.bus.conn {
		_ = a.conn.Close()
	}
}

// Ping returns when the app's main loop has come round. It goes by way of the
// bus, so every event that the app sent before it has arrived too.
func (a *App) Ping(ctx context.Context) error {
	b := batch{conn: a.bus.conn, name: a.name, working: a.working}
	b.ask(rootPath, "Accessible.GetRole", func(reply) {})
	return b.wait(ctx)
}
