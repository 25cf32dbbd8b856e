package sandbox

import (
	"cmp"
	_ "embed"
	"image"
	"os"
	"strings"

	"github.com/belay-host/belay/internal/folder/hostpath"
	"github.com/belay-host/belay/sandbox/internal/wire"
)

// Places in every box.
const (
	Home       = wire.Home       // the user's home: empty, writable, and gone with the box
	RunDir     = wire.RunDir     // for sockets and other files that last as long as the box
	ProxyAddr  = wire.ProxyAddr  // connections to it come out of [Box.Egress]
	X11        = wire.X11        // the display, for [Box.Dial]
	VNC        = wire.VNC        // the display's RFB server, which asks for no password
	SessionBus = wire.SessionBus // D-Bus
	A11yBus    = wire.A11yBus    // D-Bus, for AT-SPI
)

// Path is where a box looks for programs, unless it is given another PATH.
const Path = "/usr/local/bin:/usr/bin:/bin:/usr/local/go/bin:/usr/games"

// UID is the user of everything in a box. D-Bus clients authenticate as it.
const UID = wire.UID

// Spec describes a box.
type Spec struct {
	Name   string // for messages
	Mounts []Mount
	Files  map[string][]byte // by absolute path, not below /usr; read-only unless below Home or /tmp
	Env    []string          // added to every command's environment
	Home   string            // a host folder that is the box's [Home], and outlasts it; writes reach it

	Display       image.Point // its size, with a window manager; zero for none
	Bus           bool        // a session bus and an accessibility bus
	NestedSandbox bool        // lets programs make namespaces, as Chromium's own sandbox does
	Limits        Limits
}

// Mount shows a host folder, a host file or a [View] in a box.
//
// With a local engine and a host that is root, a box acts on files as the owner of its first writable
// mount, or else of its first mount, or else as nobody.
type Mount struct {
	Source   string // a host path; with View, a path in that view's folder
	View     *View  // if nil, Source is shown as it is and writes reach it
	Target   string // where it appears; Source if empty
	Writable bool
	// Installed makes Source a path on the engine's machine. A relative one is
	// among Belay's own programs there.
	Installed bool
}

func (m Mount) target() string { return hostpath.InSandbox(cmp.Or(m.Target, m.Source)) }

// Limits bound a box. A zero field takes its default.
type Limits struct {
	Memory    int64   // bytes; 4 GiB
	Processes int64   // processes and threads; 2,048
	CPUs      float64 // cores' worth of time; no limit
	Scratch   int64   // bytes in each of Home, /tmp, /var/tmp and /dev/shm; 2 GiB
}

func (l Limits) orDefaults() Limits {
	return Limits{cmp.Or(l.Memory, 4<<30), cmp.Or(l.Processes, 2048), l.CPUs, cmp.Or(l.Scratch, 2<<30)}
}

//go:embed openbox.xml
var wmConfig []byte

// environment is all that a command inherits. Of the host's it takes only the
// time zone.
func (s Spec) environment() []string {
	env := []string{
		"PATH=" + Path, "HOME=" + Home, "USER=agent", "LOGNAME=agent",
		"SHELL=/bin/bash", "LANG=C.UTF-8", "XDG_RUNTIME_DIR=" + wire.RunDir,
		"NO_PROXY=", "no_proxy=", "NODE_USE_ENV_PROXY=1",
		"GIT_SSH_COMMAND=" + wire.GuestPath + " ssh", "GIT_SSH_VARIANT=ssh",
	}
	for _, name := range []string{"http_proxy", "https_proxy"} {
		env = append(env, name+"=http://"+ProxyAddr, strings.ToUpper(name)+"=http://"+ProxyAddr)
	}
	if zone := os.Getenv("TZ"); zone != "" {
		env = append(env, "TZ="+zone)
	}
	if s.Display != (image.Point{}) {
		env = append(env, "DISPLAY=:0")
	}
	if s.Bus {
		env = append(env, "DBUS_SESSION_BUS_ADDRESS=unix:path="+SessionBus, "AT_SPI_BUS_ADDRESS=unix:path="+A11yBus)
	}
	return append(env, s.Env...)
}

// below reports whether path is dir or inside it.
func below(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}
