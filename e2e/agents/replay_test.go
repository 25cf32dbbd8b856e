//go:build linux

package agents_test

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
)

var rows = flag.Int("rows", 6, "how many rows to file as issues: 6 to 50")

func titles(forge *testapp.Forge, prefix string) []string {
	var found []string
	for _, issue := range forge.Issues(forge.Repo) {
		if strings.HasPrefix(issue.Title, prefix) {
			found = append(found, issue.Title+": "+issue.Body)
		}
	}
	slices.Sort(found)
	return found
}

// record files an issue through `belay do`, by refs, and returns the export.
func record(t *testing.T, h *testenv.Host, forge *testapp.Forge) string {
	t.Helper()
	a := h.Agent("--site", forge.Host, "--site", "unused.example", "--secret", "forge", "--allow", "POST "+forge.Host+"/*", "--shell")
	do := func(args ...string) string { return h.Belay(append([]string{"do", "--token", a.Token}, args...)...) }
	ref := func(label string) string { return a.Do("snapshot").Ref(label) }
	do("open", forge.URL+"/user/login")
	do("type", ref(`textbox "Username`), testapp.User)
	do("type", ref(`textbox "Password`), "--secret", "forge", "--submit")
	do("open", forge.URL+"/"+forge.Repo+"/issues")
	a.Do("click", "target", `button "No such button"`).Has("no_such_target")
	do("click", ref(`"New Issue"`))
	do("type", ref(`textbox "Title"`), "Recorded once")
	do("type", ref(`textbox "Leave a comment"`), "The first body")
	do("click", ref(`button "Create Issue"`), "--expect", "url=/issues/1")
	do("finish", "Filed.", "--expect", "text=Recorded once")
	h.Belay("stop", a.Run)
	return h.Belay("export", a.Run)
}

func TestAGiteaRunIsReplayed(t *testing.T) {
	forge, host := testapp.Gitea(t), newHost(t)
	host.Pipe(testapp.Password, "secret", "set", "forge", "--site", forge.Host)
	exported := record(t, host, forge)
	t.Log(exported)
	has(t, exported, `- click: button "Create Issue"`, "title: Recorded once", "secret: forge", "- POST ${site}/alice/site/issues/new\n", "setup:")
	for _, unwanted := range []string{"unused.example", "shell", "/*", "No such button", "bra=", "snapshot"} {
		if strings.Contains(exported, unwanted) {
			t.Errorf("the export holds %q", unwanted)
		}
	}

	t.Run("with other values", func(t *testing.T) {
		h := host.In(t)
		h.Belay("run", write(t, h, "issue.yaml", exported), "--yes", "--wait", "0s", "--var", `title=Again "ą" ${x}`, "--var", "leave_a_comment=Another body")
		if got := titles(forge, "Again"); !slices.Equal(got, []string{`Again "ą" ${x}: Another body`}) {
			t.Errorf("the issues are %q", got)
		}
	})
	t.Run("for many rows, killed half-way", func(t *testing.T) {
		h := host.In(t)
		csv, want := "\ufeffTitle;Leave a comment\r\n", []string{}
		for i := range *rows {
			csv, want = csv+fmt.Sprintf("Row %02d;\"Body; %d\"\r\n", i, i), append(want, fmt.Sprintf("Row %02d: Body; %d", i, i))
		}
		const readback = "readback:\n  - open: http://${site}/alice/site/issues?sort=latest\n    expect: ${title}\n"
		direct := strings.Replace(exported, "/issues\n  - click: link \"New Issue\"", "/issues/new", 1) // one page fewer a row
		args := []string{"run", write(t, h, "rows.yaml", direct+readback), "--each", write(t, h, "rows.csv", csv), "--yes", "--wait", "0s"}
		p := start(t, h, false, args...)
		half := *rows/2 - 1
		for row := range half {
			p.await(fmt.Sprintf("[%d/%d]", row+1, *rows))
		}
		// The worst moment: the issue exists, and its row is not yet noted as done.
		testenv.Until(t, "the next issue exists", func() bool { return len(titles(forge, "Row")) > half })
		if err := p.Process.Kill(); err != nil {
			t.Fatal(err)
		}
		_ = p.Wait()
		p = start(t, h, false, args...)
		for row := half + 3; row < *rows; row++ {
			p.await(fmt.Sprintf("[%d/%d]", row+1, *rows))
		}
		if err := p.Wait(); err != nil {
			t.Fatal(err)
		}
		has(t, h.Belay(args...), fmt.Sprint(*rows, " of them from before"))
		if got := titles(forge, "Row"); !slices.Equal(got, want) {
			t.Errorf("the issues are %q", got)
		}
	})
}

func TestRowsOutliveTheHost(t *testing.T) {
	h, arrived := testenv.NewHost(t), make(chan struct{})
	var once sync.Once
	site := testenv.NewSite(t, testenv.Pages{"/note": func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery == "b" {
			once.Do(func() { close(arrived) })
			<-r.Context().Done()
		}
	}})
	const post = "vars: {site: , note: }\ngrants: {shell: true, sites: '${site}', allow: 'POST ${site}/note'}\nsteps:\n- shell: curl -sf -d x http://${site}/note?${note|url}\n"
	args := []string{"run", write(t, h, "t.yaml", post), "--each", write(t, h, "r.csv", "note\na\nb\nc\n"), "--var", "site=" + site.Host, "--yes"}
	p := start(t, h, false, args...)
	p.await("[1/3]")
	<-arrived
	h.Kill()
	_ = p.Wait()
	has(t, fails(t, h, append(args, "--results", "out.csv")...), "line 3 unknown", "--again 3", "2 of 3 rows are done")
	results, _ := os.ReadFile(filepath.Join(h.Dir, "out.csv"))
	if has(t, string(results), "3,unknown,run_", "4,done,run_"); len(site.Writes()) != 3 {
		t.Errorf("the writes are %v", site.Writes())
	}

	args[3] = write(t, h, "r (copy).csv", "note\na\nb\nc\nd\n")
	has(t, fails(t, h, args...), "3 of these rows", "--resume", "--restart")
	if has(t, fails(t, h, append(args, "--resume")...), "3 of 4 rows are done, 2 of them from before"); len(site.Writes()) != 4 {
		t.Errorf("with the rows in a new file, the writes are %v", site.Writes())
	}
}

// Each row first sends what every other row sends, and is then held at the site
// until three are there. The fourth run has no room, and waits for it.
func TestRowsAtOnceAreEachSentOnce(t *testing.T) {
	h := testenv.NewHost(t)
	h.Env = append(h.Env, "BELAY_MAX_RUNS=3")
	var drafts atomic.Int32
	three, killed := make(chan struct{}), make(chan struct{})
	site := testenv.NewSite(t, testenv.Pages{"/draft": func(_ http.ResponseWriter, r *http.Request) {
		if drafts.Add(1) == 3 {
			close(three)
		}
		select {
		case <-three:
		case <-r.Context().Done():
		}
	}, "/note": func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery == "e" {
			<-killed
		}
	}})
	const post = "vars: {site: , note: }\ngrants: {shell: true, sites: '${site}', allow: 'POST ${site}'}\n" +
		"steps:\n- shell: curl -sf -d x http://${site}/draft && curl -sf -d x http://${site}/note?${note|url}\n"
	args := []string{
		"run", write(t, h, "t.yaml", post), "--each", write(t, h, "r.csv", "note\na\nb\nc\nd\ne\nf\ng\nh\n"),
		"--var", "site=" + site.Host, "--yes", "--parallel", "4", "--results", "out.csv",
	}
	p := start(t, h, false, args...)
	p.await("[7/8]")
	testenv.Until(t, "the last is at the site", func() bool { return len(site.Writes()) == 16 })
	testenv.Must(t, p.Process.Kill())
	_ = p.Wait()
	close(killed)
	has(t, fails(t, h, args...), "--again 6", "7 of 8 rows are done, 7 of them from before")
	results, _ := os.ReadFile(filepath.Join(h.Dir, "out.csv"))
	if !regexp.MustCompile(`(?s)2,done.*5,done.*6,un.*7,done.*9,done`).Match(results) || len(site.Writes()) != 16 {
		t.Errorf("the results are\n%s\nand the writes %v", results, site.Writes())
	}
	has(t, fails(t, h, append(args, "--parallel", "0")...), "from 1 to 1000")
}

func TestAReplaySurvivesHarmlessChangesOnly(t *testing.T) {
	h := testenv.NewHost(t)
	site := testenv.NewSite(t, testenv.Pages{"/": form, "/note": "Noted"})
	a := h.Visit(site, "--allow", "POST {host}/note")
	a.Do("batch", "steps", []any{
		map[string]any{"tool": "type", "target": a.Do("snapshot").Ref("Note"), "text": "first"},
		map[string]any{"tool": "click", "target": a.Do("snapshot").Ref("Send"), "expect": "Noted"},
	}).Worked()
	replay := []string{"run", write(t, h, "t.yaml", h.Belay("export", a.Run)), "--yes", "--wait", "0s", "--var", "note=second"}

	site.Set("/", `<nav><a href=/>Home</a><input aria-label=Search></nav><main id=late></main>
		<script>setTimeout(() => late.innerHTML = '<form method=post action=/note><button class=new>Send</button><div><input name=note aria-label=Note></div></form>', 300)</script>`)
	h.Belay(replay...)
	if writes := site.Writes(); len(writes) != 2 || writes[1].Body != "note=second" {
		t.Fatalf("the writes are %v", writes)
	}
	site.Set("/", strings.Replace(form, "Send", "Archive", 1))
	has(t, fails(t, h, replay...), `click button "Send"`, "no_such_target", "Archive")
	site.Set("/", strings.Replace(form, "/note", "/elsewhere", 1))
	if has(t, fails(t, h, replay...), "/elsewhere"); len(site.Writes()) != 2 {
		t.Errorf("the writes are %v", site.Writes())
	}
}
