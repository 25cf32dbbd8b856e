//go:build !linux

package vault

import (
	"context"
	"strings"

	"github.com/zalando/go-keyring"

	"github.com/belay-host/belay/tool"
)

// BrowserPassword returns what "chrome" or "chromium" keeps in the keychain to
// encrypt its cookies with. The system asks the person first.
func BrowserPassword(_ context.Context, browser string) (string, error) {
	name := "C" + strings.TrimPrefix(browser, "c")
	password, err := keyring.Get(name+" Safe Storage", name)
	if err != nil {
		return "", tool.Fail("no_browser_key", "Your keychain did not give the key of %s (%v). Allow it when asked, or export a cookies.txt.", browser, err)
	}
	return password, nil
}
