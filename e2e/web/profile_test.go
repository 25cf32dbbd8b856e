package web_test

import (
	"bytes"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

func TestProfiles(t *testing.T) {
	h := testenv.NewHost(t)
	h.Env = append(h.Env, testapp.Keyring(t).Env)
	pages := testenv.Pages{
		"/in": answer(200, `<p>Signed in</p><script>localStorage.token = 'stored-' + 'pika'</script>`, "Set-Cookie", "sid=cookie-vole; HttpOnly"),
		"/": func(w http.ResponseWriter, r *http.Request) {
			cookie := strings.ToUpper(r.Header.Get("Cookie")) // so that the ledger never holds the cookie itself
			answer(200, `<p>Cookie: `+cookie+`.</p><script>document.write('Token: ' + String(localStorage.token).toUpperCase())</script>`)(w, r)
		},
	}
	kept, other := testenv.NewSite(t, pages), testenv.NewSite(t, pages).AsLocalhost()
	sites := []string{"--site", kept.Host, "--site", other.Host}

	first := h.Agent(sites...)
	first.Do("open", "target", other.URL+"/in").Worked()
	first.Do("open", "target", kept.URL+"/in").Worked()
	requests := len(kept.Requests())
	h.Belay("profile", "keep", "work", first.Run, "--domain", kept.URL)
	first.Do("snapshot").Has("Signed in")
	h.Belay("stop", first.Run)

	second := h.Agent(append(sites, "--profile", "work")...)
	second.Do("read", "target", kept.URL).Has("rung=dom", "SID=COOKIE-VOLE", "STORED-PIKA")
	second.Do("open", "target", other.URL).Has("Cookie: .", "Token: UNDEFINED")
	if sent := len(kept.Requests()) - requests; sent != 1 {
		t.Errorf("the site got %d requests, of which only the read is the agent's", sent)
	}
	var runs []struct{ Marks []string }
	if h.JSON(&runs, "runs"); !strings.Contains(strings.Join(runs[0].Marks, " "), "private") {
		t.Errorf("a run with a profile has the marks %v", runs[0].Marks)
	}
	h.Belay("profile", "delete", "work")
	second.Do("snapshot").Among(tool.Error)
	second.Do("open", "target", kept.URL).Among(tool.Error).Has("no_such_profile")

	file := filepath.Join(h.Folder("export", map[string]string{
		"cookies.txt": "# Netscape HTTP Cookie File\r\n#HttpOnly_127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\timported-hare\r\nlocalhost\tFALSE\t/\tFALSE\t0\tsid\tleft-out\r\n",
	}), "cookies.txt")
	if out, err := h.Try("", "profile", "import", "mail", file); err == nil || !strings.Contains(out, "--domain") {
		t.Errorf("an import with no domains said %q", out)
	}
	h.Belay("profile", "import", "mail", file, "--domain", "127.0.0.1")
	if list := h.Belay("profile", "list", "--json"); !strings.Contains(list, `"mail"`) || strings.Contains(list, "work") || strings.Contains(list, "hare") {
		t.Errorf("the list is %s", list)
	}
	third := h.Agent(append(sites, "--profile", "mail")...)
	third.Do("open", "target", kept.URL).Has("SID=IMPORTED-HARE", "Token: UNDEFINED")
	third.Do("open", "target", other.URL).Has("Cookie: .")
	h.Agent(sites...).Do("open", "target", kept.URL).Has("Cookie: .", "Token: UNDEFINED")

	h.Belay("quit")
	err := filepath.WalkDir(h.Home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		for _, value := range []string{"cookie-vole", "stored-pika", "imported-hare"} {
			if bytes.Contains(data, []byte(value)) {
				t.Errorf("%s holds %s in the clear", path, value)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
