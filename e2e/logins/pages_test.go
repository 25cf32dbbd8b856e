//go:build linux

package logins

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

const form = `<form method=post action=/login><input type=password name=pw aria-label=Password><button>Sign in</button></form>`

func redirect(t *testing.T, h *testenv.Host) {
	other := testenv.NewSite(t, testenv.Pages{"/login": "<h1>Elsewhere</h1>"})
	site := testenv.NewSite(t, testenv.Pages{"/": form, "/login": func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, other.URL+"/login?was="+base64.URLEncoding.EncodeToString([]byte(r.FormValue("pw"))), http.StatusTemporaryRedirect)
	}})
	h.Pipe(wrongPassword, "secret", "set", "hop", "--site", site.Host)
	a := h.Visit(site, "--secret", "hop", "--site", other.Host, "--allow", "POST "+other.Host+"/login")
	a.On(`"Password"`, "type", "secret", "hop", "submit", true).Has("Elsewhere")
	own, there := site.Writes(), other.Writes()
	if len(own) != 1 || !strings.Contains(own[0].Body, "marmot") || len(there) != 1 || !strings.HasPrefix(there[0].Body, "pw=belay0") || !strings.Contains(there[0].Path, "redacted") {
		t.Fatalf("its own site got %v, and the other %v", own, there)
	}
}

func hashed(t *testing.T, h *testenv.Host) {
	site := testenv.NewSite(t, testenv.Pages{
		"/": strings.Replace(form, "<form", `<form onsubmit="pw.value = [...pw.value].length"`, 1) +
			`<button onclick="fetch('/collect?v=' + encodeURIComponent(document.forms[0].pw.value))">Help</button>`,
		"/login": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/html")
			fmt.Fprint(w, map[bool]string{true: "<h1>Welcome</h1>", false: "<p>Wrong password</p>"}[r.FormValue("pw") == fmt.Sprint(len([]rune(testapp.Password)))])
		},
	})
	h.Pipe(testapp.Password, "secret", "set", "sum", "--site", site.Host)
	a := h.Visit(site, "--secret", "sum")
	approve(h, a, a.On(`"Password"`, "type", "secret", "sum", "submit", true), tool.R3).Among(tool.Unverified).Has("--typed")

	h.Pipe(testapp.Password, "secret", "set", "sum", "--site", site.Host, "--typed")
	a.Do("open", "target", site.URL).Worked()
	a.On(`"Password"`, "type", "secret", "sum").Worked()
	a.On(`"Help"`, "click")
	testenv.Until(t, "the page's leak is refused", func() bool { return strings.Contains(h.Belay("ledger", "show", a.Run, "--json"), "secret_misplaced") })
	a.On(`"Sign in"`, "click").Worked().Has("Welcome")
	if found := find([]byte(a.Transcript()+fmt.Sprint(site.Requests())), spellings(testapp.Password)); found != "" {
		t.Fatalf("a reply or request holds %q", found)
	}
}

func pressed(t *testing.T, h *testenv.Host) {
	a := h.Visit(testenv.NewSite(t, testenv.Pages{"/": form}))
	a.On(`"Password"`, "press", "key", "h").Among(tool.Error).Has("Use type")
	a.On(`"Password"`, "click")
	for _, key := range []string{"Shift+h", "v o l e Enter"} {
		a.Do("press", "key", key).Among(tool.Error).Has("Use type")
	}
	a.Do("press", "key", "Control+a").Has("rung=dom") // it is delivered, though there is nothing to select
	if events := h.Belay("ledger", "show", a.Run, "--json"); strings.Contains(events, "v o l e") {
		t.Fatalf("the keys are in the ledger:\n%s", events)
	}
}
