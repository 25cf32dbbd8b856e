package web_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/belay-host/belay/browser"
	"github.com/belay-host/belay/internal/testing/testenv"
)

// intended are the probes on which Belay's Chromium differs from a plain one, and why.
var intended = map[string]string{
	"PDF viewer":    "the viewer has no tree, so a PDF is downloaded and read as a file",
	"notifications": "nobody would see the question, so it is answered no",
	"geolocation":   "where the person is, is not the agent's to give away",
}

func TestParityWithAPlainChromium(t *testing.T) {
	person := []string{"LANGUAGE=de_DE", "LC_ALL=", "TZ=Asia/Kathmandu"}
	h := testenv.NewHost(t)
	h.Env = append(h.Env, person...)
	ours := probe(t, func(site *testenv.Site) { h.Visit(site).Do("click", "target", `"Probe"`) })
	plain := probe(t, func(site *testenv.Site) {
		program, err := browser.Find()
		if err != nil {
			t.Fatal(err)
		}
		// It is plain but for having no display, no graphics card and no way out.
		ctx, release := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()),
			chromedp.ExecPath(program), chromedp.Env(person...), chromedp.Headless, chromedp.NoFirstRun, chromedp.DisableGPU,
			chromedp.Flag("enable-unsafe-swiftshader", true), chromedp.Flag("accept-lang", "de-DE,de,en-US,en"),
			chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("password-store", "basic"), chromedp.Flag("no-proxy-server", true),
			chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("disable-quic", true),
			chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true))
		t.Cleanup(release)
		ctx, closeBrowser := chromedp.NewContext(ctx)
		t.Cleanup(closeBrowser)
		if err := chromedp.Do(ctx, chromedp.Navigate(site.URL+"/")); err != nil {
			t.Fatal(err)
		}
		if _, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true}); err != nil {
			t.Fatal(err)
		}
		if _, err := chromedp.Call(ctx, runtime.Evaluate, runtime.EvaluateParams{Expression: "probeAll()", UserGesture: new(true)}); err != nil {
			t.Fatal(err)
		}
	})
	for name, want := range plain {
		switch same := ours[name] == want; {
		case strings.HasPrefix(want, "failed"):
			t.Errorf("%s proves nothing: in a plain Chromium it %s", name, want)
		case !same && intended[name] == "":
			t.Errorf("%s is %s, and in a plain Chromium %s", name, ours[name], want)
		case same && intended[name] != "":
			t.Errorf("%s no longer differs: take it off the list", name)
		}
	}
}

// probe serves the page of probes to a browser, and returns what each one found.
func probe(t *testing.T, visit func(*testenv.Site)) (results map[string]string) {
	source, err := os.ReadFile("testdata/parity.html")
	if err != nil {
		t.Fatal(err)
	}
	script := func(source string) any { return answer(http.StatusOK, source, "Content-Type", "text/javascript") }
	site := testenv.NewSite(t, testenv.Pages{
		"/":          answer(http.StatusOK, string(source), "Content-Type", "text/html"),
		"/worker.js": script("postMessage(6 * 7)"),
		"/service.js": script(`onactivate = () => clients.claim()
onfetch = e => { e.request.url.endsWith("/from-service") && e.respondWith(new Response("served")) }`),
		"/digits": func(w http.ResponseWriter, r *http.Request) {
			http.ServeContent(w, r, "digits.txt", time.Time{}, strings.NewReader("0123456789"))
		},
		"/language": func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, r.Header.Get("Accept-Language"))
		},
		"/stream": func(w http.ResponseWriter, r *http.Request) {
			answer(http.StatusOK, "data: first\n\n", "Content-Type", "text/event-stream", "Cache-Control", "no-store")(w, r)
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		},
	})
	visit(site)
	testenv.Until(t, "the probes report", func() bool { return len(site.Seen()) > 0 })
	if err := json.Unmarshal([]byte(site.Seen()[0]), &results); err != nil || len(results) == 0 {
		t.Fatalf("the probes reported %q: %v", site.Seen(), err)
	}
	return results
}
