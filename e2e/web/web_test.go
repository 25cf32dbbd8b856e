// Package web_test drives the real browser through the real binary, on pages
// that are known to make browser tools miss, hang or claim a false success.
package web_test

import (
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belay-host/belay/internal/testing/testenv"
)

// world is one run with two sites, which all the pages share: a browser for
// each would take a second each.
type world struct {
	agent       *testenv.Agent
	site, other *testenv.Site
	docs, kept  string
}

// page is a world as one subtest sees it.
type page struct {
	*testenv.Agent
	*world
	t     *testing.T
	known []string // what the sites had seen before it
}

func TestPages(t *testing.T) {
	h := testenv.NewHost(t)
	w := &world{
		site: testenv.NewSite(t, nil), other: testenv.NewSite(t, nil).AsLocalhost(),
		docs: h.Folder("docs", map[string]string{"plan b.txt": "north ridge", "two.txt": "south face", "trip/a.txt": "a", "trip/maps/b.txt": "b", "trip/.env": "KEY=1"}),
		kept: h.Folder("kept", nil),
	}
	w.agent = h.Agent("--site", w.site.Host, "--site", w.other.Host, "--read", w.docs, "--write", w.kept,
		"--allow", "POST "+w.site.Host+"/*", "--allow", "POST "+w.other.Host+"/api", "--allow", "upload "+w.site.Host, "--allow", "upload "+w.other.Host)
	for _, group := range []struct {
		name  string
		cases map[string]func(*page)
	}{
		{"seeing", seeing}, {"secrets", secrets}, {"clicking", clicking}, {"typing", typing},
		{"judging", judging}, {"interruptions", interruptions}, {"reading", reading}, {"widgets", widgets},
	} {
		for _, name := range slices.Sorted(maps.Keys(group.cases)) {
			t.Run(group.name+"/"+name, func(t *testing.T) {
				group.cases[name](&page{Agent: w.agent.In(t), world: w, t: t, known: w.seen()})
			})
		}
	}
}

func (w *world) seen() []string { return append(w.site.Seen(), w.other.Seen()...) }

// serve puts a page on the site. {other} stands for the second site's address.
func (p *page) serve(path, html string) string {
	p.site.Set(path, strings.NewReplacer("{other}", p.other.URL, "{site}", p.site.URL).Replace(html))
	return p.site.URL + path
}

func (p *page) open(html string) testenv.Reply {
	p.t.Helper()
	return p.Do("open", "target", p.serve("/", html)).Worked()
}

// click clicks an element by role and name.
func (p *page) click(target string, args ...any) testenv.Reply {
	p.t.Helper()
	return p.Do("click", append([]any{"target", target}, args...)...)
}

// saw asserts that pages have reported exactly these values during the subtest.
func (p *page) saw(want ...string) {
	p.t.Helper()
	got := func() []string {
		seen := p.seen()
		for _, old := range p.known {
			seen = slices.Delete(seen, slices.Index(seen, old), slices.Index(seen, old)+1)
		}
		slices.Sort(seen)
		return seen
	}
	slices.Sort(want)
	for deadline := time.Now().Add(10 * time.Second); len(got()) < len(want) && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
	if !slices.Equal(got(), want) {
		p.t.Fatalf("the page saw %q, want %q\n%s", got(), want, p.Transcript())
	}
}

// answer returns a handler that sends a body with headers given as name, value.
func answer(status int, body string, header ...string) func(http.ResponseWriter, *http.Request) {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// slowly returns a handler that takes a while to answer.
func slowly(body string) func(http.ResponseWriter, *http.Request) {
	return func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(300 * time.Millisecond)
		answer(http.StatusOK, body)(w, r)
	}
}

// trigger returns a script that runs code once the test calls fire, which
// returns when the code has run. The page waits on a stream, so nothing settles on it.
func (p *page) trigger(code string) (script string, fire func()) {
	fired, done := make(chan struct{}), make(chan struct{})
	p.site.Set("/trigger", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_ = http.NewResponseController(w).Flush()
		select {
		case <-fired:
			_, _ = io.WriteString(w, "data: go\n\n")
		case <-r.Context().Done():
		}
	})
	p.site.Set("/triggered", func(http.ResponseWriter, *http.Request) { close(done) })
	return `<script>{ const s = new EventSource('/trigger'); s.onmessage = () => { s.close(); ` + code + `; new Image().src = '/triggered?' + Math.random() } }</script>`,
		func() {
			close(fired)
			select {
			case <-done:
			case <-time.After(30 * time.Second):
				p.t.Fatal("the page never ran its trigger")
			}
		}
}
