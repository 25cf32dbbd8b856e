//go:build linux

package logins

import (
	"strings"
	"testing"
	"time"

	"github.com/pquerna/otp/totp"

	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

func TestAOneTimeCodeGoesIntoABoxForEachDigit(t *testing.T) {
	const seed = "JBSWY3DPEHPK3PXPJBSWY3DPEHPK3PXP"
	h := testenv.NewHost(t)
	h.Env = append(h.Env, testapp.Keyring(t).Env)
	site := testenv.NewSite(t, testenv.Pages{"/": `<div id=g>` + strings.Repeat(`<input maxlength=1 aria-label=Digit>`, 6) + `</div><script>
		g.oninput = e => e.target.nextSibling ? e.target.nextSibling.focus() : saw([...g.children].map(box => box.value).join(''))</script>`})
	h.Pipe(seed, "secret", "set", "code", "--site", site.Host, "--kind", "totp")
	a := h.Visit(site, "--secret", "code")
	a.On("Digit", "type", "secret", "code").Among(tool.Verified)
	testenv.Until(t, "the page has the code", func() bool { return len(site.Seen()) > 0 })
	if valid, err := totp.ValidateCustom(site.Seen()[0], seed, time.Now(), totp.ValidateOpts{Skew: 2, Digits: 6}); !valid {
		t.Errorf("the page got %q: %v", site.Seen(), err)
	}
	if shown := a.Do("snapshot").Text; strings.Count(shown, `"••••"`) != 6 {
		t.Errorf("the code can be read:\n%s", shown)
	}
}
