//go:build linux

package scale_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/belay-host/belay/internal/testing/sandboxtest"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

func TestRunsComeInPages(t *testing.T) {
	h := withRuns(t, 150)
	live := h.Agent().Run
	if out := h.Belay("runs"); strings.Count(out, "Errand") != 50 {
		t.Errorf("the first page is\n%s", out)
	} else {
		testenv.Says(t, out, live, "Errand 149", fmt.Sprintf("--before run_00%024d", 100))
	}
	var all, paged []event.Run
	h.JSON(&all, "runs")
	for before := ""; ; {
		var page []event.Run
		if h.JSON(&page, "runs", "--last", "70", "--before", before); len(page) == 0 {
			break
		}
		paged, before = append(paged, page...), page[len(page)-1].ID
	}
	if len(all) != 151 || fmt.Sprint(paged) != fmt.Sprint(all) {
		t.Errorf("%d runs, and %d in pages", len(all), len(paged))
	}
	if h.JSON(&all, "runs", "--find", "ERRAND 7 "); len(all) != 2 || all[1].Name != "Errand 7" {
		t.Errorf("found %+v", all)
	}
}

func TestDownloadsAreStreamedAndExpire(t *testing.T) {
	h := testenv.NewHost(t)
	a, grew := download(t, h, 80)
	if grew > 60 {
		t.Errorf("the host grew by %d MB", grew)
	}
	var room struct{ Entries, Downloads int64 }
	if h.JSON(&room, "ledger", "room"); room.Downloads != 80<<20 || room.Entries == 0 {
		t.Errorf("the room is %+v", room)
	}
	dir, old := filepath.Join(h.Home, "runs", a.Run, "downloads"), time.Now().Add(-72*time.Hour)
	testenv.Must(t, os.Chtimes(dir, old, old))
	kept := func(days string) bool {
		h.Belay("ledger", "retain", "--days", days)
		_, err := os.Stat(dir + "/film.bin")
		return err == nil
	}
	if !kept("1") {
		t.Fatal("a live run lost its download")
	}
	if h.Belay("stop", a.Run); !kept("4") || kept("2") {
		t.Error("a download of three days ago is to last for four days, and not for two")
	}
}

func TestALaterPageFollowsTheWindow(t *testing.T) {
	a, _ := testenv.NewHost(t).Page(`<button onclick="for (const cell of document.querySelectorAll('td:last-child')) cell.textContent = 'lost'">Lose</button>` + testenv.Table(500))
	a.Do("read").Has("Lot 1]", "ask for page 2")
	a.Do("read", "page", 2).Has("sent").Lacks("Lot 1]")
	a.Do("click", "target", `button "Lose"`).Worked()
	a.Do("read", "page", 2).Has("lost").Lacks("sent")
}

func TestBothHalvesOfAnArchivedLedgerVerify(t *testing.T) {
	h := testenv.NewHost(t)
	notes := h.Folder("notes", map[string]string{"a.txt": "Noon"})
	read := func() *testenv.Agent {
		a := h.Agent("--read", notes)
		a.Do("file_read", "path", notes+"/a.txt").Worked()
		return a
	}
	old := read()
	h.Belay("stop", old.Run)
	live := read()
	refused := func(why string, args ...string) {
		t.Helper()
		out, err := h.Try("", args...)
		if testenv.Says(t, out, why); err == nil {
			t.Errorf("%v passed", args)
		}
	}
	refused("nothing_to_archive", "ledger", "archive")
	refused("file exists", "ledger", "archive", "--days", "0", "-o", notes+"/a.txt")
	var whole, rest, moved struct {
		Events, Archived int64
		Key              string `json:"public_key"`
	}
	var archive event.Archive
	h.JSON(&whole, "ledger", "verify")
	h.JSON(&archive, "ledger", "archive", "--days", "0")
	live.Do("file_read", "path", notes+"/a.txt").Worked()
	h.Belay("quit")
	h.JSON(&moved, "ledger", "verify", archive.File, "--key", whole.Key)
	if h.JSON(&rest, "ledger", "verify"); moved.Events != archive.Last || rest.Archived != archive.Last || moved.Events+rest.Events <= whole.Events {
		t.Errorf("%+v became %+v and %+v", whole, moved, rest)
	}
	testenv.Says(t, h.Belay("ledger", "show", live.Run), "run.start")
	testenv.Says(t, h.Belay("ledger", "show", "--kind", "archive"), filepath.Base(archive.File))
	refused("archived", "ledger", "export", old.Run)
	refused("archived", "ledger", "show", old.Run)
}

func TestARunGoesOnAfterTheHostWasSuspended(t *testing.T) {
	t.Parallel()
	h, asked, awake := testenv.NewHost(t), make(chan bool, 1), make(chan struct{})
	site := testenv.NewSite(t, testenv.Pages{
		"/": `<button onclick="fetch('/slow').then(r => r.text()).then(text => out.textContent = text)">Ask</button><p id=out>`,
		"/slow": func(w http.ResponseWriter, _ *http.Request) {
			asked <- true
			<-awake
			fmt.Fprint(w, "High tide")
		},
	})
	page, shell := h.Visit(site), h.Agent("--shell", "--write", h.Folder("work", nil))
	shell.Do("shell", "command", "true").Worked()
	command := shell.Begin("shell", "command", "for i in 1 2 3 4 5; do sleep 0.3; done; echo rested", "timeout", 8)
	click := page.Begin("click", "target", `button "Ask"`, "expect", tool.Expect{Text: "High tide"})
	<-asked
	frozen := sandboxtest.Descendants(h.PID())
	frozen[h.PID()] = ""
	signal := func(s unix.Signal) {
		for pid := range frozen {
			_ = unix.Kill(pid, s) // some have ended
		}
	}
	signal(unix.SIGSTOP)
	time.Sleep(16 * time.Second) // longer than the patience with a page
	signal(unix.SIGCONT)
	close(awake)
	click().Among(tool.Verified)
	command().Worked().Has("rested")
}

func TestALongTableIsWholeToItsEnd(t *testing.T) {
	a, _ := testenv.NewHost(t).Page(`<style>.sale td { cursor: pointer } .gone td + td { visibility: hidden }</style>` +
		strings.TrimSuffix(testenv.Table(600), "</table>") + `<tr class=sale><td>Last lot<td>Axe<tr class=gone><td>Sold lot<td>Helmet</table>`)
	a.Do("snapshot", "find", "Lot 600").Has(`"Rope, 30 m" | "Town 18" | "200.50" | "sent"`)
	a.Do("snapshot", "find", "Last lot").Has("clickable")
	a.Do("snapshot", "find", "Sold lot").Lacks("Helmet")
}

func TestAFirstLookAtALongTableDecidesNothing(t *testing.T) {
	site := testenv.NewSite(t, testenv.Pages{
		"/":     `<p>Orders`,
		"/all":  `<button onclick="this.textContent = 'Pinned'">Pin</button>` + testenv.Table(1500) + `<p role=alert>Stock is low`,
		"/late": strings.Replace(testenv.Table(1500), "Lot 1400</a>", "Lot 1400</a> <b role=alert>is late</b>", 1),
	})
	a := testenv.NewHost(t).Visit(site)
	open := func(args ...any) testenv.Reply { return a.Do("open", append([]any{"target", "/all"}, args...)...) }
	open().Has(`"Lot 50"`, "Stock is low", "(about 14")
	a.Do("wait", "timeout", 1).Among(tool.Unverified).Has("nothing changed")
	open()
	a.Do("click", "target", `"Pin"`).Among(tool.Changed).Has("Pinned").Lacks("Lot")
	open()
	a.Do("snapshot", "find", "Lot 1500").Has(`link "Lot 1500"`)
	open("expect", tool.Expect{Text: "Lot 1500"}).Among(tool.Verified)
	open("expect", tool.Expect{Gone: "Lot 1500"}).Among(tool.Unverified)
	a.Do("open", "target", "/late").Has("is late")
}
