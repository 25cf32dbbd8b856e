package vault

import (
	"context"

	"github.com/godbus/dbus/v5"
)

// probeKeychain tells a locked Secret Service from a missing one, without
// starting a bus or opening a prompt, both of which go-keyring would do.
func probeKeychain(ctx context.Context) error {
	bus, err := dbus.SessionBusPrivateNoAutoStartup(dbus.WithContext(ctx))
	if err != nil {
		return absent("there is no session bus")
	}
	defer func() { _ = bus.Close() }()
	if bus.Auth(nil) != nil || bus.Hello() != nil {
		return absent("the session bus does not answer")
	}
	const name, root = "org.freedesktop.secrets", "/org/freedesktop/secrets"
	var usual dbus.ObjectPath
	if bus.Object(name, root).CallWithContext(ctx, "org.freedesktop.Secret.Service.ReadAlias", 0, "default").Store(&usual) != nil {
		return absent("the session bus has no Secret Service")
	}
	for _, collection := range []dbus.ObjectPath{root + "/collection/login", usual} { // in go-keyring's order
		var isLocked bool
		call := bus.Object(name, collection).CallWithContext(ctx, "org.freedesktop.DBus.Properties.Get", 0, "org.freedesktop.Secret.Collection", "Locked")
		if call.Store(&isLocked) != nil {
			continue
		}
		if isLocked {
			return locked()
		}
		return nil
	}
	return absent("the Secret Service has no default keyring")
}
