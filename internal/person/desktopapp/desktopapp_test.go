package desktopapp

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"
)

// daemon is the desktop's side of the notification protocol.
type daemon struct{ calls chan string }

func (daemon) GetCapabilities() ([]string, *dbus.Error) { return []string{"body-markup"}, nil }

func (d daemon) Notify(_ string, _ uint32, _, title, body string, _ []string, _ map[string]dbus.Variant, _ int32) (uint32, *dbus.Error) {
	d.calls <- title + ": " + body
	return 7, nil
}

func (d daemon) CloseNotification(uint32) *dbus.Error {
	d.calls <- "closed"
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestNoticesStayTextOpenOnAClickAndAreWithdrawn(t *testing.T) {
	const name, path = "org.freedesktop.Notifications", "/org/freedesktop/Notifications"
	cmd := exec.CommandContext(t.Context(), "dbus-daemon", "--session", "--nofork", "--print-address")
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	address, err := bufio.NewReader(out).ReadString('\n')
	must(t, err)
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", strings.TrimSpace(address))
	bus, err := dbus.Connect(strings.TrimSpace(address), dbus.WithContext(t.Context()))
	must(t, err)
	d := daemon{make(chan string, 4)}
	must(t, bus.Export(d, path, name))
	_, err = bus.RequestName(name, 0)
	must(t, err)
	expect := func(want string) {
		t.Helper()
		select {
		case got := <-d.calls:
			if got != want {
				t.Fatalf("got %q, want %q", got, want)
			}
		case <-time.After(time.Minute):
			t.Fatalf("no %q", want)
		}
	}

	n := NewNotifier(t.Context())
	n.Show(Notice{Key: "a", Title: "Approve?", Body: "<a href=x>\u202eok</a>", Open: func() { d.calls <- "opened" }})
	expect(`Approve?: &lt;a href=x&gt;\u202eok&lt;/a&gt;`)
	must(t, bus.Emit(path, name+".ActionInvoked", uint32(7), "default"))
	expect("opened")
	n.Withdraw("a")
	expect("closed")
}

func TestEntryQuotesTheProgram(t *testing.T) {
	data := t.TempDir()
	must(t, Install(data, `/opt/my $apps/100%/belay`, []byte("<svg/>")))
	text, err := os.ReadFile(filepath.Join(data, "applications", "belay.desktop"))
	must(t, err)
	if want := `Exec="/opt/my \\$apps/100%%/belay"` + "\n"; !strings.Contains(string(text), want) {
		t.Errorf("no %s in\n%s", want, text)
	}
	must(t, Uninstall(data))
	if left, _ := filepath.Glob(data + "/applications/*"); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}
