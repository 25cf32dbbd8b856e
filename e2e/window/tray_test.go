package window_test

import (
	"strings"
	"testing"

	"github.com/godbus/dbus/v5"

	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
)

// The test is the panel: it reads the icon and its menu over a real session bus.
func TestTheTrayCountsPausesAndStops(t *testing.T) {
	session := testapp.Keyring(t)
	bus, err := dbus.Connect(session.Address)
	must(t, err)
	defer bus.Close()
	h := testenv.NewHost(t)
	h.Env = append(h.Env, session.Env)
	h.Agent().Do("request", "kind", "question", "target", "Which day?").Pending()

	var item string
	testenv.Until(t, "the icon shows the card", func() bool {
		var names []string
		must(t, bus.BusObject().Call("org.freedesktop.DBus.ListNames", 0).Store(&names))
		for _, item = range names {
			if strings.HasPrefix(item, "org.kde.StatusNotifierItem-") {
				title, _ := bus.Object(item, "/StatusNotifierItem").GetProperty("org.kde.StatusNotifierItem.Title")
				return title.Value() == "Belay: 1 waiting for you"
			}
		}
		return false
	})
	menu := bus.Object(item, "/StatusNotifierItem/menu")
	choose := func(label, result string) {
		var entries []struct {
			ID         int32
			Properties map[string]dbus.Variant
		}
		must(t, menu.Call("com.canonical.dbusmenu.GetGroupProperties", 0, []int32{1, 2, 3}, []string{}).Store(&entries))
		testenv.Until(t, label+" has taken effect", func() bool {
			for _, e := range entries {
				if e.Properties["label"].Value() == label {
					must(t, menu.Call("com.canonical.dbusmenu.Event", 0, e.ID, "clicked", dbus.MakeVariant(""), uint32(0)).Err)
				}
			}
			return strings.Contains(h.Belay("runs"), result)
		})
	}
	choose("Pause all", "paused")
	choose("Stop all", "stopped")
}
