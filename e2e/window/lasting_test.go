package window_test

import (
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belay-host/belay/internal/testing/testenv"
)

func TestTwentyWindowsStayLive(t *testing.T) {
	h := testenv.NewHost(t)
	link := h.Belay("url")
	windows := []*page{open(t, link).shows("New run")}
	base, _, _ := strings.Cut(link, "#")
	for len(windows) < 20 {
		windows = append(windows, windows[0].tab(base).shows("New run"))
	}
	var slowest time.Duration
	for _, p := range windows {
		a := h.Agent()
		stop := p.front().await(true, "aim", "Stop everything")
		clicked := time.Now()
		p.clickAt(stop)
		p.lacks("Stop everything")
		slowest = max(slowest, time.Since(clicked))
		expect(t, h.Belay("ledger", "show", a.Run), "stopped")
	}
	t.Log("the slowest Stop took", slowest)
}

func TestAWindowOutlastsItsHost(t *testing.T) {
	h := testenv.NewHost(t)
	link := strings.TrimSpace(h.Belay("url"))
	p := open(t, link).shows("New run")
	at, err := url.Parse(link)
	must(t, err)
	invite := func(name string) string {
		return "http://" + at.Host + "/#invite=" + regexp.MustCompile(`[A-Z2-7]{26}`).FindString(h.Belay("people", "invite", name))
	}

	t.Log("an invitation does not sign the owner out, and still works for its person")
	invitation := invite("ana")
	second := p.tab(invitation).shows("That invitation is unused", "Ledger")
	ana := signIn(t, http.DefaultClient, invitation)

	t.Log("whoever takes the port meanwhile is shown no credential")
	h.Belay("quit")
	second.shows("Belay is not running")
	p.front().shows("Belay is not running")
	listener, err := net.Listen("tcp", at.Host)
	must(t, err)
	var asked, told atomic.Int32
	squatter := &http.Server{Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if asked.Add(1); r.Header.Get("Authorization")+r.Header.Get("Sec-WebSocket-Protocol") != "" {
			told.Add(1)
		}
	})}
	go func() { _ = squatter.Serve(listener) }()
	testenv.Until(t, "the window has tried twice", func() bool { return asked.Load() >= 2 })
	if must(t, squatter.Close()); told.Load() > 0 {
		t.Error("the window sent its credential to another program")
	}

	h.Belay("runs")
	p.shows("New run")
	expect(t, ana.want(200, "GET", "/api/session", ""), "ana")
	h.Belay("url", "--sign-out")
	p.tab("http://" + at.Host).shows("This window is signed out")
}
