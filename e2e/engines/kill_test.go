//go:build linux

package engines

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/belay-host/belay/internal/testing/sandboxtest"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

var kills = flag.Int("kills", 4, "how often the link is killed during writes")

// writer writes files, and tells a site of every fifth once it has closed it. It also
// keeps rewriting one file in place, and one by a rename.
const writer = `import os, sys, urllib.request
round, site = sys.argv[1:]
for n in range(100000):
    name = f"{round}-{n}"
    for path, text in (("out/" + name, name * (1 + n % 7 * 9000)), ("in-place", name), ("next", name * 50000)):
        with open(path, "w") as f:
            f.write(text)
    os.rename("next", "renamed")
    if n % 5 == 0:
        urllib.request.urlopen(site + "/done", f"name={name}".encode()).read()
`

func TestKillingTheLinkLosesNothingAndSendsNothingTwice(t *testing.T) {
	t.Parallel()
	h, sshd := remote(t)
	site := testenv.NewSite(t, testenv.Pages{"/done": "ok"})
	work := h.Folder("work", map[string]string{"writer.py": writer, "out/.keep": ""})
	a := h.Agent("--engine", "box", "--write", work, "--shell", "--site", site.Host, "--allow", "POST "+site.Host+"/done", "--wait", "2m")
	r := rand.New(rand.NewPCG(1, 2))
	for round := range *kills {
		before := len(site.Writes())
		reply := a.Begin("shell", "command", fmt.Sprintf("/usr/bin/python3 writer.py %d %s", round, site.URL))
		testenv.Until(t, "it writes", func() bool { return len(site.Writes()) > before+2 })
		time.Sleep(time.Duration(r.IntN(100)) * time.Millisecond)
		if round%2 == 0 {
			sandboxtest.Kill(t, h.PID(), "ssh -F")
		} else {
			sandboxtest.Kill(t, sshd.PID, "belay engine serve")
		}
		reply().Among(tool.Error).Has("sandbox_died", "The link to the engine box broke")
		testenv.Until(t, "the engine has ended its sandboxes", func() bool { return !runs(sshd.PID, "belay") })
		a.Do("file_read", "path", "in-place").Has(fmt.Sprintf("%d-", round))
		a.Do("shell", "command", `test $(($(stat -c %s renamed) % 50000)) = 0 && test -s renamed && echo who"le"`).Has("whole")
	}
	h.Belay("apply", a.Run, "--yes")
	sent, files := map[string]bool{}, 0
	for _, w := range site.Writes() {
		if sent[w.Body] {
			t.Errorf("%s was sent twice", w.Body)
		}
		sent[w.Body] = true
		round, last, _ := strings.Cut(strings.TrimPrefix(w.Body, "name="), "-")
		upTo, _ := strconv.Atoi(last)
		for n := max(0, upTo-4); n <= upTo; n++ {
			name := fmt.Sprintf("%s-%d", round, n)
			if got, _ := os.ReadFile(work + "/out/" + name); string(got) != strings.Repeat(name, 1+n%7*9000) {
				t.Errorf("%s was written, and now has %d bytes", name, len(got))
			}
			files++
		}
	}
	t.Logf("%d kills, %d requests, %d files checked", *kills, len(sent), files)
}

func TestAFormThatIsUnderWayWhenTheLinkBreaksIsSentOnce(t *testing.T) {
	t.Parallel()
	h, _ := remote(t)
	answer := make(chan struct{})
	const form = `<form method=post action=/order><input name=item value=rope><button>Save</button></form>`
	site := testenv.NewSite(t, testenv.Pages{"/": form, "/order": func(http.ResponseWriter, *http.Request) { <-answer }})
	defer close(answer)
	a := h.Visit(site, "--engine", "box", "--allow", "POST {host}/order")
	reply := a.Begin("click", "target", a.Do("snapshot").Ref("Save"))
	testenv.Until(t, "the site has the form", func() bool { return len(site.Writes()) == 1 })
	sandboxtest.Kill(t, h.PID(), "ssh -F")
	if got := reply(); got.Outcome == tool.Verified {
		t.Errorf("the click answered %s", got.Text)
	}
	a.Do("open", "target", site.URL+"/").Worked()
	if again := a.On("Save", "click"); again.Outcome.Worked() || len(site.Writes()) != 1 {
		t.Errorf("the site has %v, and the same click answered %s", site.Writes(), again.Text)
	}
}
