package house

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testenv"
)

// reader is someone who types the manual's examples into bash, in a home folder of their own.
type reader struct {
	*testenv.Host
	t    *testing.T
	page page
}

func newReader(t *testing.T, name string, files map[string]string) reader {
	h := testenv.NewHost(t)
	h.Folder(".", files)
	h.Env = append(h.Env, "HOME="+h.Dir, "XDG_CONFIG_HOME=", "XDG_DATA_HOME=", "CLAUDE_CONFIG_DIR=", "CODEX_HOME=",
		"PATH="+filepath.Dir(testenv.Binary(t))+":"+os.Getenv("PATH"))
	return reader{h, t, readPage(t, name)}
}

// follow runs the page's first example that holds part, with the reader's own
// words for the given ones, and returns what it printed. RUN is the newest run.
// A transcript must come out as it is shown, where … stands for any word.
func (r reader) follow(part string, replacements ...string) string {
	r.t.Helper()
	i := slices.IndexFunc(r.page.blocks, func(b block) bool { return strings.Contains(b.script(), part) })
	if i < 0 {
		r.t.Fatalf("%s has no example with %q", r.page.name, part)
	}
	b := r.page.blocks[i]
	b.text = strings.NewReplacer(replacements...).Replace(b.text)
	script := strings.ReplaceAll(b.script(), " RUN", ` "$(belay runs --json | jq -r '.[0].id')"`)
	bash := exec.CommandContext(r.t.Context(), "bash", "-euo", "pipefail", "-c", script)
	bash.Dir, bash.Env = r.Dir, r.Env
	out, err := bash.CombinedOutput()
	if err != nil {
		r.t.Fatalf("%v from:\n%s\n%s", err, script, out)
	}
	if b.language == "console" {
		shown := regexp.MustCompile(`(?m)^\$ .*\n`).ReplaceAllString(b.text, "")
		if !regexp.MustCompile(`^` + strings.ReplaceAll(regexp.QuoteMeta(shown), "…", `\S+`) + `$`).Match(out) {
			r.t.Errorf("%s shows:\n%s\nbut it printed:\n%s", r.page.name, shown, out)
		}
	}
	return string(out)
}

func (r reader) file(name string) string {
	r.t.Helper()
	data, err := os.ReadFile(filepath.Join(r.Dir, name))
	if err != nil {
		r.t.Fatal(err)
	}
	return string(data)
}

func TestFollowBrowser(t *testing.T) {
	site := testenv.NewSite(t, testenv.Pages{
		"/":     `<script>document.title='Notes'</script><h1>Notes</h1><form method=post action=/save><label>Text <input name=text></label><button>Save</button></form>`,
		"/save": `<script>document.title='Notes';document.cookie='session=1'</script><p>Saved.`,
	})
	r := newReader(t, "docs/browser.md", map[string]string{"cookies.txt": "127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\t2\n"})
	r.follow("belay do open", "https://notes.example", site.URL, "notes.example", site.Host)
	if writes := site.Writes(); len(writes) != 1 || writes[0].Body != "text=Meet+at+9" {
		t.Errorf("the site got %+v", writes)
	}
	r.Belay("secret", "store", "file", "--identity", "key.txt")
	r.page = readPage(t, "docs/logins.md")
	for _, way := range []string{"profile keep", "cookies.txt"} {
		has(t, r.follow(way, "example.com", site.Host), "Saved work for 127.0.0.1 (cookies: 1")
		has(t, r.follow("profile delete"), "Deleted work.")
	}
}

func TestFollowFiles(t *testing.T) {
	r := newReader(t, "docs/files.md", map[string]string{
		"site/index.md": "Draft\n", "site/Makefile": "test:\n\tgrep Final index.md\n", "notes/todo.md": "",
	})
	has(t, r.follow("belay changes", "belay apply", "belay apply --yes"), "grep Final index.md", "-Draft", "+Final", "1 modified")
	if text := r.file("site/index.md"); text != "Draft\n" {
		t.Errorf("after the undo, the file holds %q", text)
	}
}

func TestFollowAgents(t *testing.T) {
	r := newReader(t, "docs/agents.md", nil)
	r.follow("connect claude-code")
	r.follow("connect cursor", "belay doctor", ": needs a sandbox")
	has(t, r.file(".claude.json"), `"mcp"`)
	has(t, r.file(".cursor/mcp.json"), "--site=*.example.com")
}

func TestFollowAuthority(t *testing.T) {
	r := newReader(t, "docs/authority.md", map[string]string{"out/a.md": "", "handbook/a.md": ""})
	r.Agent()
	r.follow("grants add RUN", "grt_…", `"$(belay grants --json | jq -r '.[0].id')"`)
	r.follow("grants limit")
	has(t, r.Belay("grants"), "docs.example", "wiki.example/doku.php", "bank.example", "shop.example", r.Dir+"/out")
}

func TestFollowManaging(t *testing.T) {
	r := newReader(t, "docs/managing.md", map[string]string{"triage.md": "Label each report.\n"})
	r.follow("--instructions-file", "belay run", ": needs a model")
	has(t, r.Belay("agents", "show", "triage"), "acme", "Label each report.")
}

func TestFollowSchedules(t *testing.T) {
	r := newReader(t, "docs/schedules.md", map[string]string{"standup.yaml": "vars: {team: null}\nsteps:\n  - wait:\n"})
	model := testenv.NewSite(t, nil) // in case it is midnight
	r.follow("schedule add standup")
	has(t, r.follow("schedule add digest", "ollama/qwen3", "ollama/qwen3 --model-url "+model.URL), "Started run_")
	has(t, r.Belay("schedule"), "30 9 * * mon-fri", "paused", "@daily")
}

func TestFollowAPI(t *testing.T) {
	r := newReader(t, "docs/api.md", nil)
	run := r.Agent().Run
	has(t, r.follow("/api/runs"), run)
}
