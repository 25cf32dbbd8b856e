package bench

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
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
	// settle is for a browser, which goes on starting after its first page.
	settle = 2 * time.Second
)

// world is the apps, and the way to start each tool.
type world struct {
	results
	b          *testing.B
	host       *testenv.Host
	connected  *testenv.Host // it has the connector, and none of the marks that browsing leaves
	site       *testenv.Site
	forge      *testapp.Forge
	blog       *testapp.Site
	chromium   string
	attachment string
	start      map[string]func() driver
	tools      []string
	only       *regexp.Regexp
}

func since(t time.Time) float64 { return float64(time.Since(t).Microseconds()) / 1000 }

// BenchmarkPeers prints the tables of docs/performance.md. While tuning, narrow it
// with BENCH_ROUNDS, and the patterns BENCH_TOOLS and BENCH_WORK. BENCH_SLOW_ROUNDS
// gives the two slow peers fewer rounds, and BENCH_SHOW prints what the agent reads.
func BenchmarkPeers(b *testing.B) {
	w := newWorld(b)
	rounds := setting("BENCH_ROUNDS", 10)
	for round := range rounds {
		for i := range w.tools {
			if tool := w.tools[(i+round)%len(w.tools)]; tool != playwrightName && tool != devtoolsName || round < setting("BENCH_SLOW_ROUNDS", rounds) {
				w.round(tool)
			}
		}
	}
	gateAndLedger(b, clickEvents(w.host, w.site), func(ms float64) { w.add(overheadsRow, belayName, ms) })
	w.print(os.Stdout)
}

func setting(name string, usual int) int {
	n, err := strconv.Atoi(cmp.Or(os.Getenv(name), strconv.Itoa(usual)))
	check(err)
	return n
}

func (w *world) wants(rows ...string) bool { return slices.ContainsFunc(rows, w.only.MatchString) }

// ordinary returns the pages to open.
func (w *world) ordinary() []string {
	if !w.wants(openRow) {
		return nil
	}
	return []string{"/" + w.forge.Repo + "/issues/1", "/explore/repos", "/" + w.forge.Repo}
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
			w.floorOfTasks()
		case belayName:
			defer w.host.Belay("quit")
			w.pages(tool)
			w.tasks(tool)
			w.host.Belay("quit")
			w.connector()
		default:
			w.pages(tool)
			w.tasks(tool)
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
	if !w.wants(pageRows...) {
		return
	}
	time.Sleep(think)
	started := time.Now()
	d := w.start[tool]()
	defer d.close()
	small := d.open(w.site.URL + "/small")
	shows(small, "Count")
	w.add(coldRow, tool, since(started))
	w.add(listRow, tool, float64(d.toolList())/1000)
	time.Sleep(settle)
	w.clicks(clickRow, tool, &agent{driver: d, shown: small})
	for _, path := range w.ordinary() {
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
	if tool == belayName {
		w.tables(tool, func(url string) { shows(d.open(url), "Count") })
	}
}

func (w *world) clicks(row, tool string, a *agent) {
	button := a.find("button", "Count")
	for n := range 5 {
		w.measure(row, tool, func() { a.click(button, fmt.Sprintf("Count is %d.", n+1)) })
	}
}

// tables times how long a long table takes to open.
func (w *world) tables(tool string, open func(url string)) {
	for _, row := range []string{tableRow, longTableRow} {
		if w.wants(row) {
			open(w.site.URL + "/small")
			w.measure(row, tool, func() { open(w.site.URL + map[string]string{tableRow: "/table", longTableRow: "/long-table"}[row]) })
		}
	}
}

// each gives the tasks that are wanted, with their rows and their checks.
func (w *world) each(do func(rows taskRows, t task, done func())) {
	if w.wants(giteaRows.time) {
		t, done := fileIssue(w.forge, w.attachment)
		do(giteaRows, t, done)
	}
	if w.wants(blogRows.time) {
		t, done := arrangeBlog(w.blog)
		do(blogRows, t, done)
	}
}

// tasks times each task in a browser that has started, and has not seen its site.
// For Belay that start is a new run's, on a host that has been idle for a moment.
func (w *world) tasks(tool string) {
	if !w.wants(giteaRows.time, blogRows.time, warmRow) {
		return
	}
	if tool == belayName {
		time.Sleep(3 * time.Second)
	}
	started := time.Now()
	d := w.start[tool]()
	defer d.close()
	if shows(d.open(w.site.URL+"/small"), "Count"); tool == belayName && w.wants(pageRows...) {
		w.add(warmRow, tool, since(started))
	}
	time.Sleep(settle)
	w.each(func(rows taskRows, t task, done func()) {
		w.task(rows, tool, d.used, func() func() { t.through(d); return done })
	})
}

// task measures work, which returns its check.
func (w *world) task(rows taskRows, tool string, used func() meter, work func() (done func())) {
	time.Sleep(think)
	before, started := used(), time.Now()
	var took float64
	if err := try(func() {
		done := work()
		took = since(started)
		done()
	}); err != nil {
		w.failure(rows.time, tool, err)
		return
	}
	if w.add(rows.time, tool, took); tool != cdpName {
		w.add(rows.bytes, tool, float64(used().bytes-before.bytes)/1000)
		w.add(rows.calls, tool, float64(used().calls-before.calls))
	}
}

func (w *world) connector() {
	if w.wants(connectorRows.time) {
		defer w.connected.Belay("quit")
		b := belay{mcpClient: startMCP(w.connected.Command(w.b.Context(), "mcp", "--wait", "0s", "--site", w.forge.Host, "--secret", "gitea",
			"--allow", "issue.create "+w.forge.Repo, "--allow", "issue.close "+w.forge.Repo))}
		defer b.close()
		time.Sleep(settle)
		w.task(connectorRows, belayName, b.used, func() func() { return fileIssueByConnector(b, w.forge) })
	}
}

func (w *world) floorOfTasks() {
	if !w.wants(giteaRows.time, blogRows.time) {
		return
	}
	c := startCDP(w.chromium, w.host.Dir)
	defer c.close()
	c.load(w.site.URL + "/small")
	time.Sleep(settle)
	w.each(func(rows taskRows, t task, done func()) {
		w.task(rows, cdpName, new(meter).used, func() func() { c.play(t); return done })
	})
}

func (w *world) floor() {
	if !w.wants(pageRows...) {
		return
	}
	started := time.Now()
	c := startCDP(w.chromium, w.host.Dir)
	defer c.close()
	shows(c.open(w.site.URL+"/small"), "Count")
	w.add(coldRow, cdpName, since(started))
	time.Sleep(settle)
	clicks := func(row string) {
		for n := range 5 {
			w.measure(row, cdpName, func() { c.click(fmt.Sprintf("Count is %d.", n+1)) })
		}
	}
	clicks(clickRow)
	for _, path := range w.ordinary() {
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
	w.tables(cdpName, c.load)
}
