package vault

import (
	"context"

	"github.com/godbus/dbus/v5"
	secretservice "github.com/zalando/go-keyring/secret_service"

	"github.com/belay-host/belay/tool"
)

// BrowserPassword returns what "chrome" or "chromium" keeps in the keychain to
// encrypt its cookies with. It opens no prompt.
func BrowserPassword(ctx context.Context, browser string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, keychainTimeout)
	defer cancel()
	if err := probeKeychain(ctx); tool.Reason(err) == Locked {
		return "", err
	} else if err != nil {
		return "", tool.Fail(Absent, "The key to the cookies of %s is in your keychain, and none answers. Run this in your desktop session.", browser)
	}
	keys, err := secretservice.NewSecretService()
	if err != nil {
		return "", err
	}
	var items, closed []dbus.ObjectPath
	search := keys.Object("org.freedesktop.secrets", "/org/freedesktop/secrets").
		CallWithContext(ctx, "org.freedesktop.Secret.Service.SearchItems", 0, map[string]string{"application": browser})
	switch err := search.Store(&items, &closed); {
	case err != nil:
		return "", err
	case len(items) == 0 && len(closed) > 0:
		return "", locked()
	case len(items) == 0:
		return "", tool.Fail("no_browser_key", "Your keychain has no key of %s. Check --from, or export a cookies.txt.", browser)
	}
	session, err := keys.OpenSession()
	if err != nil {
		return "", err
	}
	defer func() { _ = keys.Close(session) }()
	secret, err := keys.GetSecret(items[0], session.Path())
	if err != nil {
		return "", err
	}
	return string(secret.Value), nil
}
