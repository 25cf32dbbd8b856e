package house

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

// storedVersion goes up when a release changes what is stored. See docs/formats.md.
const storedVersion = 2

const passphrase = "it guards nothing"

func fixture(version int) string { return filepath.Join("testdata", fmt.Sprint("home-", version)) }

func TestStoredDataOpens(t *testing.T) {
	t.Run("as written today", func(t *testing.T) {
		h := testenv.NewHost(t)
		fill(t, h)
		h.Belay("quit")
		if _, err := os.Stat(fixture(storedVersion)); *update && os.IsNotExist(err) {
			keep(t, h.Home, fixture(storedVersion))
		}
		findWhole(t, h)
	})
	for version := 1; version <= storedVersion; version++ {
		t.Run(fmt.Sprint("version ", version), func(t *testing.T) {
			h := testenv.NewHost(t)
			if err := os.CopyFS(h.Home, os.DirFS(fixture(version))); err != nil {
				t.Fatal(err)
			}
			findWhole(t, h)
		})
	}
}

// fill stores one of each kind of thing, in such a way that none expires or fires.
func fill(t *testing.T, h *testenv.Host) {
	h.Folder(".", map[string]string{
		"notes/old.md": "",
		"cookies.txt":  "wiki.example\tFALSE\t/\tTRUE\t0\tsession\tnone\n",
		"standup.yaml": "steps:\n  - wait:\n",
	})
	h.Belay("ledger", "retain", "--days", "36500")
	h.Pipe(passphrase, "secret", "store", "file")
	h.Pipe("not a password", "secret", "set", "wiki", "--site", "wiki.example", "--user", "alice")
	h.Belay("profile", "import", "work", "cookies.txt", "--domain", "wiki.example")
	h.Belay("grants", "add", "--project", "wiki", "--allow", "POST wiki.example/doku.php")
	h.Belay("grants", "add", "--scope", "global", "--deny", "--site", "localhost")
	h.Belay("agents", "save", "triage", "--project", "wiki", "--instructions", "Be brief.")
	h.Belay("connector", "add", "gitea", "--url", "https://git.example", "--yes")
	h.Belay("schedule", "add", "standup", "30 9 29 2 *", "standup.yaml", "--zone", "UTC")
	h.Belay("schedule", "pause", "standup")

	site := testenv.NewSite(t, testenv.Pages{"/": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "High tide is at noon.") }})
	a := h.Agent("--name", "Tides", "--site", site.Host, "--write", "notes")
	a.Do("read", "target", site.URL).Worked()
	a.Do("file_write", "path", "tides.md", "text", "Noon\n").Worked()
	h.Belay("deny", a.Do("request", "kind", "shell").Pending())
	h.Belay("stop", a.Run)
}

// keep copies a state folder, less what belongs to one start of the host.
func keep(t *testing.T, home, to string) {
	for _, name := range []string{"host.lock", "host.log", "sandbox", "spool", "reserve"} {
		if err := os.RemoveAll(filepath.Join(home, name)); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.CopyFS(to, os.DirFS(home)); err != nil {
		t.Fatal(err)
	}
}

func findWhole(t *testing.T, h *testenv.Host) {
	h.Belay("ledger", "verify")
	var runs []struct{ ID, Name string }
	if h.JSON(&runs, "runs"); len(runs) != 1 || runs[0].Name != "Tides" {
		t.Fatalf("the runs are %+v", runs)
	}
	run := runs[0].ID
	h.Pipe(passphrase, "secret", "unlock")
	for command, parts := range map[string][]string{
		"ledger retain":        {"36500 days"},
		"ledger show " + run:   {"file_write", "source"},
		"changes " + run:       {"1 created", "+Noon"},
		"approvals --all":      {"denied"},
		"grants":               {"POST wiki.example/doku.php", "localhost"},
		"proposals --all":      {"standup"},
		"agents show triage":   {"wiki", "Be brief."},
		"connector show gitea": {"issue.create", "git.example"},
		"schedule":             {"standup", "30 9 29 2 *", "paused"},
		"secret list":          {"wiki.example", "configured"},
		"profile list":         {"work", "wiki.example"},
	} {
		has(t, h.Belay(strings.Fields(command)...), parts...)
	}
	has(t, artifact(t, h, run), "High tide is at noon.")

	// It is still in force, and the ledger goes on from where it ended.
	site := testenv.NewSite(t, nil).AsLocalhost()
	h.Agent("--site", site.Host).Do("read", "target", site.URL).Among(tool.Denied).Has("prohibited")
	h.Belay("ledger", "verify")
}

// artifact returns the text that a run cited, which the host checks as it serves it.
func artifact(t *testing.T, h *testenv.Host, run string) string {
	var sources []struct{ Artifacts []string }
	if h.JSON(&sources, "ledger", "show", run, "--kind", "source"); len(sources) != 1 || len(sources[0].Artifacts) != 1 {
		t.Fatalf("the sources are %+v", sources)
	}
	return string(get(t, h, "/api/runs/"+run+"/artifacts/"+sources[0].Artifacts[0]))
}
