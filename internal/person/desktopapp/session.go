package desktopapp

import (
	"context"
	"os"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/godbus/dbus/v5"
)

var sessionVariable = regexp.MustCompile(`^(DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|XDG_RUNTIME_DIR|XDG_CURRENT_DESKTOP|XDG_SESSION_TYPE|(?i:(https?|no)_proxy))$`)

// JoinSession gives this process what it lacks of the desktop session's
// variables, which desktops hand to the user's systemd. A host needs that when
// cron, SSH or a service started it. A variable that is set, even to nothing, stays.
func JoinSession(ctx context.Context) {
	if runtime.GOOS != "linux" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	bus, err := connectBus(ctx)
	if err != nil {
		return // there is no session, or none yet
	}
	defer bus.Close()
	var variables []string
	_ = bus.Object("org.freedesktop.systemd1", "/org/freedesktop/systemd1").CallWithContext(ctx, // there may be no systemd
		"org.freedesktop.DBus.Properties.Get", dbus.FlagNoAutoStart, "org.freedesktop.systemd1.Manager", "Environment").Store(&variables)
	for _, entry := range variables {
		name, value, _ := strings.Cut(entry, "=")
		if _, set := os.LookupEnv(name); !set && sessionVariable.MatchString(name) {
			_ = os.Setenv(name, value) // it came from an environment
		}
	}
}

// connectBus reaches the session bus, in its usual place if no variable names one.
func connectBus(ctx context.Context) (*dbus.Conn, error) {
	bus, err := dbus.SessionBusPrivateNoAutoStartup(dbus.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	if err = bus.Auth(nil); err == nil {
		err = bus.Hello()
	}
	if err != nil {
		_ = bus.Close()
		return nil, err
	}
	return bus, nil
}
