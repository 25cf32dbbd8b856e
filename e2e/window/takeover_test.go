package window_test

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/belay-host/belay/internal/testing/testenv"
)

func TestATakeoverIsThePersonsAlone(t *testing.T) {
	h := testenv.NewHost(t)
	bank := testenv.NewSite(t, testenv.Pages{
		"/": `<body style="background:rgb(0,0,200)"><script>console.error("code 4821"); saw("popup")</script>`,
	}).AsLocalhost()
	site := testenv.NewSite(t, testenv.Pages{"/": `<body style="background:rgb(0,200,0);height:100vh" onclick="
		window.open('` + bank.URL + `/', '_blank', 'width=500,height=400');
		Object.assign(document.createElement('a'), {href: 'data:text/plain,statement', download: 'statement.txt'}).click()">Shop`})
	link := h.Belay("url")
	p := open(t, link)
	a := h.Visit(site, "--name", "Shopping", "--site", bank.Host)
	p.click("Shopping", "Take over").shows("You have control", site.URL)

	t.Log("the address is that of the window which has the keyboard")
	p.clickAt(p.await(true, "colour", 0, 200, 0))
	testenv.Until(t, "the pop-up has opened", func() bool { return slices.Contains(bank.Seen(), "popup") })
	p.shows(bank.URL + "/")
	p.click("Keep this login")
	p.await(true, "holds", "Domains", "localhost")
	p.click("Cancel")

	t.Log("another admin is shown nothing of it")
	base, _, _ := strings.Cut(link, "#")
	ana := signIn(t, http.DefaultClient, base+"#invite="+regexp.MustCompile(`[A-Z2-7]{26}`).FindString(h.Belay("people", "invite", "ana", "--role", "admin")))
	var view struct{ Address, Holder string }
	must(t, json.Unmarshal([]byte(ana.want(200, "GET", "/api/runs/"+a.Run+"/view", "")), &view))
	socket, _, err := websocket.Dial(t.Context(), ana.base+"/api/runs/"+a.Run+"/displays/browser", //nolint:bodyclose // Dial closes it.
		&websocket.DialOptions{Subprotocols: []string{"binary", "bearer." + ana.credential}})
	must(t, err)
	if _, greeting, err := socket.Read(t.Context()); err == nil || view.Address != "" || view.Holder != "owner" {
		t.Errorf("she got %q from the display, and the view %+v", greeting, view)
	}

	t.Log("and the agent learns nothing of it afterwards")
	p.click("Return control").shows("Running")
	a.Do("snapshot", "log", true).Worked()
	a.Do("windows").Worked()
	a.Do("press", "key", "Tab")
	for _, private := range []string{"4821", bank.Host, "statement"} {
		if strings.Contains(a.Transcript(), private) {
			t.Errorf("the agent was told of %s:\n%s", private, a.Transcript())
		}
	}
}

func TestTheDemoTellsItsStoryAndSurvivesATakeover(t *testing.T) {
	h := testenv.NewHost(t)
	p := open(t, h.Belay("url")).click("Run the demo").shows("The task: book three nights")
	p.click("Take over").shows("You have control").click("Return control")
	testenv.Until(t, "the demo asks or ends", func() bool {
		runs := h.Belay("runs")
		return strings.Contains(runs, "needs you") || !strings.Contains(runs, "running") && !strings.Contains(runs, "taken over")
	})
	if runs := h.Belay("runs"); strings.Contains(runs, "failed") {
		t.Errorf("the takeover failed the demo:\n%s", h.Belay("ledger", "show", "--kind", "story,reply"))
	}
}
