package bench

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
)

const (
	pythonDocs = "/usr/share/doc/python3.11/html"
	counter    = `<button style="position:fixed;left:8px;top:8px;z-index:9" onclick="out.textContent='Count is '+(++this.value)+'.'">Count</button>` +
		`<p id=out style="margin-top:40px"></p>`
	// think lets one tool's background work end before the next is timed, as a
	// model's thinking would.
	think = 300 * time.Millisecond
)

// world is the apps, and the way to start each tool.
type world struct {
	results
	b          *testing.B
	host       *testenv.Host
	site       *testenv.Site
	forge      *testapp.Forge
	chromium   string
	attachment string
	start      map[string]func() driver
	tools      []string
	only       *regexp.Regexp
}

func since(t time.Time) float64 { return float64(time.Since(t).Microseconds()) / 1000 }

// BenchmarkPeers prints the tables of docs/performance.md. While tuning, narrow it
// with BENCH_ROUNDS, and the patterns BENCH_TOOLS and BENCH_WORK.
func BenchmarkPeers(b *testing.B) {
	w := newWorld(b)
	rounds, err := strconv.Atoi(cmp.Or(os.Getenv("BENCH_ROUNDS"), "10"))
	if err != nil {
		b.Fatal(err)
	}
	for round := range rounds {
		for i := range w.tools {
			w.round(w.tools[(i+round)%len(w.tools)])
		}
	}
	gateAndLedger(b, clickEvents(w.host, w.site), func(ms float64) { w.add(overheadsRow, belayName, ms) })
	w.print(os.Stdout)
}

// measure times work, unless it is left out. A failure is counted, not timed.
func (w *world) measure(row, tool string, work func()) (ok bool) {
	if !w.only.MatchString(row) {
		return false
	}
	time.Sleep(think)
	started := time.Now()
	if err := try(work); err != nil {
		w.failure(row, tool, err)
		return false
	}
	w.add(row, tool, since(started))
	return true
}

func (w *world) failure(row, tool string, err error) {
	w.failed[cell{row, tool}]++
	w.b.Logf("%s, %s: %v", tool, row, err)
}

// round does each piece of work once through one tool. Nothing of the other
// tools is running meanwhile.
func (w *world) round(tool string) {
	err := try(func() {
		switch tool {
		case cdpName:
			w.floor()
		case belayName:
			defer w.host.Belay("quit")
			w.pages(tool)
			w.warm()
			w.gitea(tool)
		default:
			w.pages(tool)
			w.gitea(tool)
		}
	})
	if err != nil {
		w.failure(coldRow, tool, err)
	}
}

func shows(snapshot, text string) {
	if !strings.Contains(snapshot, text) {
		fail("%q is missing from:\n%.1000s", text, snapshot)
	}
}

func (w *world) pages(tool string) {
	time.Sleep(think)
	started := time.Now()
	d := w.start[tool]()
	defer d.close()
	small := d.open(w.site.URL + "/small")
	shows(small, "Count")
	w.add(coldRow, tool, since(started))
	w.add(listRow, tool, float64(d.toolList())/1000)
	time.Sleep(3 * time.Second) // a browser goes on starting after its first page
	w.clicks(clickRow, tool, &agent{driver: d, shown: small})
	for _, path := range []string{"/" + w.forge.Repo + "/issues/1", "/explore/repos", "/" + w.forge.Repo} {
		d.open(w.forge.URL + path) // fills the cache
		d.open(w.site.URL + "/small")
		w.measure(openRow, tool, func() { shows(d.open(w.forge.URL+path), "Explore") })
	}
	var large string
	if w.measure(largeRow, tool, func() { large = d.open(w.site.URL + "/library/large.html"); shows(large, "Built-in Types") }) {
		w.add(memoryRow, tool, d.memory())
	}
	if tool == belayName && large != "" {
		w.clicks(largeClick, tool, &agent{driver: d, shown: large})
		w.clicks(hugeClick, tool, &agent{driver: d, shown: d.open(w.site.URL + "/library/huge.html")})
	}
}

func (w *world) clicks(row, tool string, a *agent) {
	button := a.find("button", "Count")
	for n := range 5 {
		w.measure(row, tool, func() { a.click(button, fmt.Sprintf("Count is %d.", n+1)) })
	}
}

// warm times a new run on a host that is up and has been idle for a moment.
func (w *world) warm() {
	time.Sleep(4 * time.Second)
	var d driver
	w.measure(warmRow, belayName, func() {
		d = w.start[belayName]()
		shows(d.open(w.site.URL+"/small"), "Count")
	})
	if d != nil {
		d.close()
	}
}

// gitea times the task in a browser that has started, with an empty cache.
func (w *world) gitea(tool string) {
	if !w.only.MatchString(giteaRow) {
		return
	}
	d := w.start[tool]()
	defer d.close()
	d.open(w.site.URL + "/small")
	time.Sleep(3 * time.Second)
	before, started := d.returned(), time.Now()
	var took float64
	if err := try(func() {
		title := fileIssue(d, w.forge, w.attachment)
		took = since(started)
		checkIssue(w.forge, title)
	}); err != nil {
		w.failure(giteaRow, tool, err)
		return
	}
	w.add(giteaRow, tool, took)
	w.add(giteaBytes, tool, float64(d.returned()-before)/1000)
}

func (w *world) floor() {
	started := time.Now()
	c := startCDP(w.chromium, w.host.Dir)
	defer c.close()
	shows(c.open(w.site.URL+"/small"), "Count")
	w.add(coldRow, cdpName, since(started))
	time.Sleep(3 * time.Second)
	clicks := func(row string) {
		for n := range 5 {
			w.measure(row, cdpName, func() { c.click(fmt.Sprintf("Count is %d.", n+1)) })
		}
	}
	clicks(clickRow)
	for _, path := range []string{"/" + w.forge.Repo + "/issues/1", "/explore/repos", "/" + w.forge.Repo} {
		c.open(w.forge.URL + path)
		c.open(w.site.URL + "/small")
		w.measure(openRow, cdpName, func() { shows(c.open(w.forge.URL+path), "Explore") })
	}
	if w.measure(largeRow, cdpName, func() { shows(c.open(w.site.URL+"/library/large.html"), "Built-in Types") }) {
		c.call("Accessibility.disable", args{}, nil)
		clicks(largeClick)
		c.load(w.site.URL + "/library/huge.html")
		clicks(hugeClick)
	}
}

func newWorld(b *testing.B) *world {
	w := &world{
		results: results{samples: map[cell][]float64{}, failed: map[cell]int{}},
		b:       b, host: testenv.NewHost(b), site: pages(b), forge: testapp.Gitea(b), only: regexp.MustCompile(os.Getenv("BENCH_WORK")),
	}
	w.forge.API(http.MethodPost, "/repos/"+w.forge.Repo+"/issues", args{"title": "An ordinary page", "body": "With a paragraph."}, nil)
	files := w.host.Folder("files", map[string]string{"report.txt": "12 m: sheath worn\n"})
	w.attachment, w.chromium = filepath.Join(files, "report.txt"), peerChromium(w.host.Dir)
	w.host.Env = append(w.host.Env, testapp.Keyring(b).Env)
	w.host.Pipe(testapp.Password, "secret", "set", "gitea", "--site", w.forge.Host)
	w.host.Belay("quit")

	node := func(pkg, bin string, flags ...string) *mcpClient {
		cmd := exec.Command(newNode(), append([]string{filepath.Join(pkg, "node_modules/.bin", bin)}, flags...)...)
		cmd.Dir, cmd.Env = files, append(os.Environ(), "CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS=1", "HOME="+w.host.Dir)
		return startMCP(cmd)
	}
	pw, cdt := testapp.NPM(b, "@playwright/mcp@0.0.86"), testapp.NPM(b, "chrome-devtools-mcp@1.13.0")
	native := filepath.Join(testapp.NPM(b, "agent-browser@0.41.2"), "node_modules/agent-browser/bin",
		"agent-browser-linux-"+strings.Replace(runtime.GOARCH, "amd64", "x64", 1))
	check(os.Chmod(native, 0o755))
	w.start = map[string]func() driver{
		belayName: func() driver {
			return belay{host: w.host.PID, mcpClient: startMCP(w.host.Command(b.Context(), "mcp", "--wait", "0s",
				"--site", w.site.Host, "--site", w.forge.Host, "--secret", "gitea", "--read", files,
				"--allow", "POST "+w.forge.Host+"/*", "--allow", "upload "+w.forge.Host))}
		},
		playwrightName: func() driver {
			return playwright{node(pw, "playwright-mcp", "--headless", "--isolated", "--executable-path", w.chromium)}
		},
		devtoolsName: func() driver {
			return devtools{node(cdt, "chrome-devtools-mcp", "--headless", "--isolated", "--executable-path", w.chromium,
				"--no-usage-statistics", "--no-performance-crux")}
		},
		agentName: func() driver { return startAgentBrowser(native, w.chromium, w.host.Dir) },
	}
	for _, tool := range columns {
		if regexp.MustCompile(os.Getenv("BENCH_TOOLS")).MatchString(tool) {
			w.tools = append(w.tools, tool)
		}
	}
	return w
}

// newNode returns the Node that `make bench` installs where the system's is too old.
func newNode() string {
	if node, err := exec.LookPath(filepath.Join(os.Getenv("BELAY_TOOLS"), "bin/node")); err == nil {
		return node
	}
	return "node"
}

// peerChromium writes a wrapper around the binary that Belay runs, which keeps
// the peers' browsers on loopback.
func peerChromium(dir string) string {
	flags := `--host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' --disable-background-networking --disable-component-update`
	if os.Geteuid() == 0 {
		flags += " --no-sandbox"
	}
	path := filepath.Join(dir, "chromium")
	check(os.WriteFile(path, []byte("#!/bin/sh\nexec /usr/lib/chromium/chromium "+flags+` "$@"`+"\n"), 0o755))
	return path
}

// pages serves a counter on a small page, on Python's stdtypes.html, and on ten of it.
func pages(b *testing.B) *testenv.Site {
	docs, err := os.ReadFile(pythonDocs + "/library/stdtypes.html")
	check(err)
	head, body, _ := strings.Cut(string(docs), "<body>")
	body, _, _ = strings.Cut(body, "</body>")
	large := func(times int) func(http.ResponseWriter, *http.Request) {
		return func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, head, "<body>", counter, strings.Repeat(body, times))
		}
	}
	site := testenv.NewSite(b, testenv.Pages{"/small": counter, "/library/large.html": large(1), "/library/huge.html": large(10)})
	static, err := os.ReadDir(pythonDocs + "/_static")
	check(err)
	for _, file := range static {
		site.Set("/_static/"+file.Name(), http.FileServer(http.Dir(pythonDocs)))
	}
	return site
}
