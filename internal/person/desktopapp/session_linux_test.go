package desktopapp

import (
	"os"
	"testing"

	"github.com/godbus/dbus/v5"
	"github.com/godbus/dbus/v5/prop"

	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
)

func TestAHostFindsTheDesktopSession(t *testing.T) {
	address := testapp.Keyring(t).Address
	bus, err := dbus.Connect(address)
	testenv.Must(t, err)
	defer bus.Close()
	_, err = prop.Export(bus, "/org/freedesktop/systemd1", prop.Map{"org.freedesktop.systemd1.Manager": {
		"Environment": {Value: []string{"WAYLAND_DISPLAY=wayland-7", "DISPLAY=:7", "no_proxy=wiki.example", "BELAY_TOKEN=another"}},
	}})
	testenv.Must(t, err)
	_, err = bus.RequestName("org.freedesktop.systemd1", 0)
	testenv.Must(t, err)

	t.Setenv("DBUS_SESSION_BUS_ADDRESS", address)
	t.Setenv("DISPLAY", "")
	for _, name := range []string{"WAYLAND_DISPLAY", "no_proxy", "BELAY_TOKEN"} {
		t.Setenv(name, "")
		testenv.Must(t, os.Unsetenv(name))
	}
	testenv.Until(t, "it has a display", func() bool { JoinSession(t.Context()); return HasDisplay() })
	if got := os.ExpandEnv("$WAYLAND_DISPLAY,$DISPLAY,$no_proxy,$BELAY_TOKEN"); got != "wayland-7,,wiki.example," {
		t.Errorf("the variables are %s", got)
	}
}
