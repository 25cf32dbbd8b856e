package testapp

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/godbus/dbus/v5"
)

// busConfig has no service folders, so nothing starts on demand.
const busConfig = `<busconfig><type>session</type><listen>$ADDRESS</listen>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`

const (
	secretsName = "org.freedesktop.secrets"
	secretsPath = "/org/freedesktop/secrets"
)

// Keychain is a gnome-keyring on a session bus of its own.
type Keychain struct {
	Address string // of the bus
	Env     string // DBUS_SESSION_BUS_ADDRESS=…, for a command's environment
	Dir     string // the daemon's home
	bus     *dbus.Conn
	t       testing.TB
}

// Keyring starts an empty, unlocked keychain.
func Keyring(t testing.TB) *Keychain {
	t.Helper()
	dir := tempDir(t)
	k := &Keychain{Address: "unix:path=" + filepath.Join(dir, "bus"), Dir: dir, t: t}
	k.Env = "DBUS_SESSION_BUS_ADDRESS=" + k.Address
	config := filepath.Join(dir, "bus.conf")
	write(t, config, strings.ReplaceAll(busConfig, "$ADDRESS", k.Address))
	bus := start(t, command(t, "dbus-daemon", "--nofork", "--config-file", config))
	if !bus.await(t, k.connect) {
		t.Fatalf("dbus-daemon exited:\n%s", bus.output())
	}
	t.Cleanup(func() { _ = k.bus.Close() })

	cmd := command(t, "gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets")
	cmd.Env = []string{k.Env, "PATH=" + os.Getenv("PATH"), "HOME=" + dir, "XDG_DATA_HOME=" + dir, "XDG_RUNTIME_DIR=" + dir}
	cmd.Stdin = strings.NewReader("test")
	if daemon := start(t, cmd); !daemon.await(t, func() bool { return k.collection() != "/" }) {
		t.Fatalf("gnome-keyring-daemon exited:\n%s", daemon.output())
	}
	return k
}

// LockedKeyring starts an empty keychain that is locked.
func LockedKeyring(t testing.TB) *Keychain {
	t.Helper()
	k := Keyring(t)
	k.Lock()
	return k
}

// Lock locks the keychain.
func (k *Keychain) Lock() {
	k.t.Helper()
	service := k.bus.Object(secretsName, secretsPath)
	must(k.t, service.Call("org.freedesktop.Secret.Service.Lock", 0, []dbus.ObjectPath{k.collection()}).Err)
}

// Items returns how many secrets the keychain holds.
func (k *Keychain) Items() int {
	k.t.Helper()
	var items []dbus.ObjectPath
	must(k.t, k.bus.Object(secretsName, k.collection()).StoreProperty("org.freedesktop.Secret.Collection.Items", &items))
	return len(items)
}

func (k *Keychain) connect() bool {
	bus, err := dbus.Connect(k.Address)
	k.bus = bus
	return err == nil
}

// collection returns the default collection, or "/" while there is none.
func (k *Keychain) collection() dbus.ObjectPath {
	var path dbus.ObjectPath
	if k.bus.Object(secretsName, secretsPath).Call("org.freedesktop.Secret.Service.ReadAlias", 0, "default").Store(&path) != nil {
		return "/"
	}
	return path
}
