package browser

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/accessibility"
	"github.com/chromedp/cdproto/cdp"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/google/go-cmp/cmp"

	"github.com/belay-host/belay/browser/internal/devtools"
	"github.com/belay-host/belay/internal/testing/sandboxtest"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// rig is a browser whose proxy is the test, which answers every request itself.
type rig struct {
	*Browser
	testing.TB
	pages *sync.Map
}

const docs = "/usr/share/doc/python3.11/html"

func newRig(t testing.TB) rig {
	program, err := Find()
	if err != nil {
		t.Fatal(err)
	}
	spec, err := Spec(program)
	if err != nil {
		t.Fatal(err)
	}
	box := sandboxtest.Box(t, sandboxtest.Runtime(t), spec)
	r := rig{TB: t, pages: new(sync.Map)}
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if page, ok := r.pages.Load(req.URL.Path); ok {
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
			_, _ = io.WriteString(w, page.(string))
			return
		}
		w.Header().Set("Cache-Control", "max-age=600")
		http.FileServer(http.Dir(docs)).ServeHTTP(w, req)
	})}
	go func() { _ = server.Serve(box.Egress()) }()
	t.Cleanup(func() { _ = server.Close() })
	r.Browser, err = Start(t.Context(), box, Options{Program: program})
	r.must(err)
	return r
}

func (r rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r rig) look() *screen.Screen {
	r.Helper()
	r.must(r.Settle(r.Context()))
	s, err := r.Capture(r.Context())
	r.must(err)
	return s
}

func (r rig) open(html string) *screen.Screen {
	r.Helper()
	r.pages.Store("/library/page.html", html)
	r.must(r.Open(r.Context(), "http://127.0.0.1:8000/library/page.html", ""))
	return r.look()
}

func (r rig) click(s *screen.Screen, name string) error {
	n, err := new(screen.View).Resolve(s, screen.Target{Role: "button", Name: name})
	r.must(err)
	_, err = r.Deliver(r.Context(), tool.DOM, screen.Action{Verb: "click", Node: n})
	return err
}

func TestBrowser(t *testing.T) {
	shared := newRig(t)
	for _, test := range []struct {
		name string
		run  func(rig)
	}{
		{"roles and names are Chromium's", agreesWithChromium},
		{"a tree kept by mutations equals one read afresh", keepsItsTree},
		{"Chromium's own sandbox and site isolation are on", isSandboxed},
		{"a recording covers a password that was shown since the last capture", coversWhatItWasNotTold},
		{"a region is drawn in more detail, and its points lead back", zooms},
		{"a zoom and a recording do not spoil each other", zoomsBesideARecording},
		{"a crash is reported and survived", survivesACrash},
		{"a hang is reported and survived", survivesAHang},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(rig{shared.Browser, t, shared.pages}) })
	}
}

func agreesWithChromium(r rig) {
	source, err := os.ReadFile("testdata/names.html")
	r.must(err)
	compared := strings.Fields(`alert banner button checkbox combobox contentinfo dialog heading img link listbox main menuitem
		navigation note timer progressbar radio region searchbox slider spinbutton switch tab textbox`)
	var ours, theirs []string
	for n := range r.open(string(source)).Root.All() {
		if slices.Contains(compared, n.Role) {
			ours = append(ours, n.Role+" "+n.Name)
		}
	}
	tree, err := devtools.Start(r.tabs.current.session, accessibility.GetFullAXTree, accessibility.GetFullAXTreeParams{}).Wait(r.Context())
	r.must(err)
	inControl := map[accessibility.NodeID]bool{} // what is there is only a part of the control's name
	for _, n := range tree.Nodes {
		var role, name string
		inControl[n.NodeID] = inControl[n.ParentID] || n.Role != nil && slices.Contains([]string{`"link"`, `"button"`}, string(n.Role.Value))
		if n.Ignored || inControl[n.ParentID] || n.Role == nil || n.Name == nil || devtools.Decode(n.Role.Value, &role) != nil || devtools.Decode(n.Name.Value, &name) != nil {
			continue
		}
		if role = strings.NewReplacer("image", "img", "DisclosureTriangle", "button").Replace(role); slices.Contains(compared, role) {
			theirs = append(theirs, role+" "+strings.Join(strings.Fields(name), " "))
		}
	}
	slices.Sort(ours)
	slices.Sort(theirs)
	if diff := cmp.Diff(theirs, ours); diff != "" || len(ours) < 50 {
		r.Errorf("of %d elements (-Chromium +Belay):\n%s", len(ours), diff)
	}
}

// keepsItsTree mutates a page at random, and compares the result with the tree of a copy.
func keepsItsTree(r rig) {
	source, err := os.ReadFile("testdata/mutations.html")
	r.must(err)
	r.open(string(source))
	outline := func(s *screen.Screen) (lines []string) {
		for n := range s.Root.All() {
			if n.Name != "" {
				lines = append(lines, fmt.Sprint(n.Role, " ", n.Name, " ", n.Value, " ", n.States&(screen.Checked|screen.Disabled)))
			}
		}
		return lines
	}
	after := func(script string) *screen.Screen {
		_, err := r.Evaluate(r.Context(), script, nil)
		r.must(err)
		return r.look()
	}
	for round := range 8 {
		for range 3 {
			after("mutate(6)")
		}
		kept := outline(after("mutate(6)"))
		if diff := cmp.Diff(outline(after("copy()")), kept); diff != "" || len(kept) == 0 {
			r.Fatalf("round %d (-afresh +kept):\n%s", round, diff)
		}
	}
}

func isSandboxed(r rig) {
	r.pages.Store("/inner", "<p>Inner")
	r.open(`<iframe src="http://localhost:8000/inner"></iframe>`)
	if sessions := locked(r.tabs, func() int { return len(r.tabs.sessions) }); sessions != 2 {
		r.Errorf("a cross-site frame makes %d targets, want one of its own", sessions)
	}
	// The box has one seccomp filter, and a renderer adds its own, in a PID namespace of its own.
	out, _ := sandboxtest.Shell(r.TB, r.box, `for p in $(grep -la type=renderer /proc/[0-9]*/cmdline | cut -d/ -f3); do
		grep -qs ^Name:.chrom /proc/$p/status && echo $(grep -h '^NSpid' /proc/$p/status | wc -w) $(grep -h ^Seccomp_filters /proc/$p/status /proc/self/status | cut -f2); done`)
	for line := range strings.Lines(out) {
		var words, filters, outside int
		if _, err := fmt.Sscan(line, &words, &filters, &outside); err != nil || words < 3 || filters <= outside {
			r.Errorf("a renderer is not sandboxed: %q", line)
		}
	}
	if out == "" {
		r.Error("no renderer was found")
	}
}

func survivesACrash(r rig) {
	s := r.open(`<button>Go</button>`)
	devtools.Start(r.tabs.current.session, cdppage.Crash, cdp.Empty{})
	_, err := r.tabs.until(r.Context(), time.Minute, func() bool { return r.tabs.current.crashed })
	r.must(err)
	if notices := r.Notices(); !slices.ContainsFunc(notices, func(n screen.Notice) bool { return n.Kind == "crash" && n.Failure }) {
		r.Errorf("the notices are %v", notices)
	}
	if err := r.click(s, "Go"); tool.Reason(err) != "crash" {
		r.Errorf("a click gave %v", err)
	}
	r.must(screen.Check(r.open(`<p>Back again`), tool.Expect{Text: "Back again"}, nil))
}

func survivesAHang(r rig) {
	s := r.open(`<button onclick="for (;;);">Spin</button>`)
	r.tabs.patience = 2 * time.Second
	err := r.click(s, "Spin")
	if r.tabs.patience = answerPatience; tool.Reason(err) != "page_unresponsive" {
		r.Errorf("the click gave %v", err)
	}
	r.must(screen.Check(r.open(`<p>Back again`), tool.Expect{Text: "Back again"}, nil))
}

// sized returns a page with a button, and copies of the 700 KB of stdtypes.html.
func sized(t testing.TB, copies int) string {
	source, err := os.ReadFile(docs + "/library/stdtypes.html")
	if err != nil {
		t.Fatal(err)
	}
	head, body, _ := strings.Cut(string(source), "<body>")
	return head + `<body><button onclick="out.textContent = Math.random()">Count</button><p id=out></p>` + strings.Repeat(body, copies)
}

func BenchmarkPages(b *testing.B) {
	shared := newRig(b)
	for _, copies := range []int{0, 1, 10} {
		page := sized(b, copies)
		b.Run(fmt.Sprintf("open/%dKB", len(page)>>10), func(b *testing.B) {
			r := rig{shared.Browser, b, shared.pages}
			for b.Loop() {
				_, err := new(screen.View).Snapshot(r.open(page), screen.Options{})
				r.must(err)
			}
		})
		b.Run(fmt.Sprintf("click/%dKB", len(page)>>10), func(b *testing.B) {
			r, view := rig{shared.Browser, b, shared.pages}, new(screen.View)
			r.open(page)
			for b.Loop() {
				before := r.look()
				r.must(r.click(before, "Count"))
				if _, changed := view.Diff(before, r.look()); !changed {
					b.Fatal("the click changed nothing")
				}
			}
		})
	}
}
