//go:build unix

package logins

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/belay-host/belay/browser"
	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
)

// desktop is a person's home folder and keychain, with two sites that they sign in to.
type desktop struct {
	*testenv.Host
	keys         *testapp.Keychain
	home         string
	env          []string
	wanted, rest *testenv.Site
}

func newDesktop(t *testing.T) *desktop {
	d := &desktop{Host: testenv.NewHost(t), keys: testapp.Keyring(t), home: t.TempDir()}
	d.env = []string{d.keys.Env, "HOME=" + d.home, "XDG_CONFIG_HOME=" + filepath.Join(d.home, ".config")}
	d.Env = append(d.Env, d.keys.Env)
	pages := testenv.Pages{
		"/in": func(w http.ResponseWriter, r *http.Request) {
			w.Header()["Set-Cookie"] = []string{"sid=vole; HttpOnly; Max-Age=86400", "tab=hare", "old=mole; Max-Age=0"}
			_, _ = fmt.Fprintf(w, `<!doctype html><meta charset=utf-8><script>localStorage.token = 'pika-é'; localStorage.long = 'ж'.repeat(900); location = %q</script>`, r.FormValue("next"))
		},
		"/": func(w http.ResponseWriter, r *http.Request) {
			_, _ = fmt.Fprintf(w, `<!doctype html><meta charset=utf-8><p>Cookies: %s. <script>document.write('Token: ', localStorage.token, ' ', localStorage.long === 'ж'.repeat(900),
			  ' Hidden: ', !document.cookie.includes('sid'))</script>`, r.Header.Get("Cookie"))
		},
		"/done": "<p>Done</p>",
	}
	d.wanted, d.rest = testenv.NewSite(t, pages), testenv.NewSite(t, pages).AsLocalhost()
	return d
}

func (d *desktop) signInAt() string {
	return d.rest.URL + "/in?next=" + d.wanted.URL + "/in?next=/done"
}

func (d *desktop) signedIn() bool {
	requests := d.wanted.Requests()
	return len(requests) > 1 && strings.Contains(fmt.Sprint(requests), "/done")
}

// take imports as the person would, in their own environment.
func (d *desktop) take(t *testing.T, args ...string) (string, error) {
	d.Belay("runs") // the host is started without that environment
	cmd := d.Command(t.Context(), append([]string{"profile", "import", "work", "--domain", "127.0.0.1"}, args...)...)
	cmd.Env = append(cmd.Env, d.env...)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (d *desktop) refuses(t *testing.T, cause string, args ...string) {
	t.Helper()
	if out, err := d.take(t, args...); err == nil || !strings.Contains(out, cause) {
		t.Errorf("%v: want %s, got %s", args, cause, out)
	}
}

func (d *desktop) checkLogin(cookies ...string) {
	a := d.Agent("--site", d.wanted.Host, "--site", d.rest.Host, "--profile", "work")
	a.Do("open", "target", d.wanted.URL).Has(append(cookies, "Token: pika-é true Hidden: true")...).Lacks("mole")
	a.Do("open", "target", d.rest.URL).Has("Cookies: .", "Token: undefined")
}

func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	testenv.Must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink != 0 {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			data, _ := os.ReadFile(path) // a folder has only its time
			files[path] = fmt.Sprint(info.ModTime(), sha256.Sum256(data))
		}
		return err
	}))
	return files
}

func TestImportFromChromium(t *testing.T) {
	d := newDesktop(t)
	d.refuses(t, "no_browser_profile", "--from", "chromium")
	program, err := browser.Find()
	testenv.Must(t, err)
	folder := filepath.Join(d.home, ".config", "chromium")
	ctx, release := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), chromedp.ExecPath(program), chromedp.Env(d.env...), chromedp.UserDataDir(folder),
		chromedp.Headless, chromedp.NoFirstRun, chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("password-store", "gnome-libsecret"),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true))
	t.Cleanup(release)
	ctx, _ = chromedp.NewContext(ctx)
	testenv.Must(t, chromedp.Do(ctx, chromedp.Navigate(d.signInAt())))
	testenv.Until(t, "Chromium is signed in", d.signedIn)
	testenv.Must(t, chromedp.Cancel(ctx))
	release()
	if d.keys.Items() == 0 {
		t.Fatal("Chromium kept no key in the keychain")
	}

	before := contents(t, filepath.Join(folder, "Default"))
	if out, err := d.take(t, "--from", "chromium"); err != nil {
		t.Fatal(out)
	}
	d.checkLogin("sid=vole")
	d.refuses(t, "It has: Default", "--from", "chromium", "--browser-profile", "Work")
	d.refuses(t, "no_browser_key", "--from", "chrome", "--browser-profile", filepath.Join(folder, "Default"))
	d.refuses(t, "bad_browser", "--from", "mosaic")
	d.keys.Lock()
	d.refuses(t, "keychain_locked", "--from", "chromium")
	if !maps.Equal(before, contents(t, filepath.Join(folder, "Default"))) {
		t.Error("the browser's profile was changed")
	}
	testenv.Must(t, os.WriteFile(filepath.Join(d.Folder("broken", nil), "Cookies"), []byte(strings.Repeat("no database ", 100)), 0o600))
	d.refuses(t, "profile_unreadable", "--from", "chromium", "--browser-profile", d.Folder("broken", nil))
}

// firefoxPreferences save the session often, and send whatever is not for loopback to a proxy that refuses it.
const firefoxPreferences = `user_pref("browser.sessionstore.interval", 200); user_pref("browser.sessionstore.interval.idle", 200);
user_pref("network.proxy.type", 1); user_pref("network.proxy.failover_direct", false); user_pref("network.proxy.allow_bypass", false);
user_pref("network.proxy.http", "127.0.0.1"); user_pref("network.proxy.http_port", %[1]s);
user_pref("network.proxy.ssl", "127.0.0.1"); user_pref("network.proxy.ssl_port", %[1]s);
user_pref("network.dns.forceResolve", "127.0.0.1"); user_pref("network.trr.mode", 5); user_pref("network.dns.native_https_query", false);
user_pref("network.captive-portal-service.enabled", false); user_pref("network.connectivity-service.enabled", false);
user_pref("datareporting.policy.dataSubmissionEnabled", false); user_pref("datareporting.healthreport.uploadEnabled", false);
user_pref("toolkit.telemetry.enabled", false); user_pref("app.normandy.enabled", false); user_pref("app.update.auto", false);
user_pref("extensions.update.enabled", false); user_pref("browser.aboutwelcome.enabled", false); user_pref("termsofuse.bypassNotification", true);`

func TestImportFromARunningFirefox(t *testing.T) {
	d := newDesktop(t)
	folder := filepath.Join(d.home, ".mozilla", "firefox", "x7k2.default-esr")
	_, nowhere, _ := strings.Cut(testenv.NewSite(t, nil).Host, ":")
	testenv.Must(t, os.MkdirAll(folder, 0o700))
	testenv.Must(t, os.WriteFile(filepath.Join(folder, "user.js"), fmt.Appendf(nil, firefoxPreferences, nowhere), 0o600))
	firefox := exec.Command("firefox-esr", "--headless", "--no-remote", "--profile", folder, d.signInAt())
	firefox.Env, firefox.SysProcAttr = append(os.Environ(), d.env...), &syscall.SysProcAttr{Setpgid: true}
	testenv.Must(t, firefox.Start())
	stop := func() { _, _ = syscall.Kill(-firefox.Process.Pid, syscall.SIGKILL), firefox.Wait() }
	t.Cleanup(stop)
	testenv.Until(t, "Firefox is signed in", d.signedIn)
	testenv.Until(t, "Firefox has saved the login", func() bool {
		out, _ := d.take(t, "--from", "firefox")
		return strings.Contains(out, "cookies: 2, origins with storage: 1")
	})
	d.checkLogin("sid=vole", "tab=hare")
}
