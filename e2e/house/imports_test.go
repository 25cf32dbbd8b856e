package house

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testenv"
)

const module = "github.com/belay-host/belay/"

type pkg struct {
	ImportPath, Name, Export string
	Imports, Deps, CgoFiles  []string
}

func (p pkg) path() string { return strings.TrimPrefix(p.ImportPath, module) }

func list(t *testing.T, args ...string) (all []pkg) {
	t.Helper()
	cmd := exec.Command("go", append([]string{"list", "-trimpath", "-json=ImportPath,Name,Export,Imports,Deps,CgoFiles"}, args...)...)
	cmd.Dir, cmd.Stderr = testenv.Root(t), os.Stderr
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	for d := json.NewDecoder(bytes.NewReader(out)); d.More(); {
		var p pkg
		if err := d.Decode(&p); err != nil {
			t.Fatal(err)
		}
		all = append(all, p)
	}
	return all
}

// within reports whether path is one of the folders or below one. "" is all of ours.
func within(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(f string) bool { return f == "" || path == f || strings.HasPrefix(path, f+"/") })
}

// TestFolders keeps internal/ to the parts of the diagram in docs/architecture.md.
func TestFolders(t *testing.T) {
	folders, err := os.ReadDir(filepath.Join(testenv.Root(t), "internal"))
	if err != nil {
		t.Fatal(err)
	}
	page := readPage(t, "docs/architecture.md").text
	for _, f := range folders {
		if !strings.Contains(page, "| `internal/"+f.Name()+"` |") {
			t.Errorf("internal/%s is no part that docs/architecture.md names: put it under one that is", f.Name())
		}
	}
}

func TestImportRules(t *testing.T) {
	rules := []struct {
		why        string
		from, but  []string // who is bound, and who among them is not
		to, except []string // what they may not import, and what of that they may
		direct     bool     // otherwise, through any chain of imports
	}{
		{why: "the contract is data that everything shares", from: []string{"tool"}, to: []string{""}},
		{why: "the screen's tree is pure, and the same for pages and apps", from: []string{"screen"}, to: []string{""}, except: []string{"tool"}},
		{why: "the policy decides, and stores nothing", from: []string{"policy"}, to: []string{""}, except: []string{"tool", "internal/text"}},
		{why: "an entry's type is data, for any reader of the ledger", from: []string{"ledger/event"}, to: []string{""}, except: []string{"tool", "policy", "internal/text"}},
		{why: "the ladder knows rungs and the gate only through its own interfaces", from: []string{"ladder"}, to: []string{"browser", "desktop", "sandbox", "screen", "internal"}, except: []string{"internal/text"}},
		{why: "the ledger is handed a redactor", from: []string{"ledger"}, to: []string{"vault"}},
		{
			why:  "what touches a guest never holds a secret",
			from: []string{"browser", "desktop", "sandbox", "cmd/belay-guest", "cmd/belay-model"}, to: []string{"vault", "internal/proxy/secrets"},
		},
		{why: "a rung cannot reach a decision", from: []string{"browser", "desktop", "sandbox", "cmd/belay-guest"}, to: []string{"internal/gate", "internal/settings"}},
		{why: "an agent's way in cannot reach a decision", from: []string{"internal/agent/mcp", "cmd/belay-model"}, to: []string{"internal/gate", "internal/settings", "internal/person"}},
		{
			why:  "the client holds nothing of the host, so that a program which uses it stays small",
			from: []string{"client"}, to: []string{""}, except: []string{"tool", "policy", "ledger/event", "internal/state/home", "internal/text"},
		},
		{
			why:  "the gate decides for everyone, so it depends on none of those who ask it",
			from: []string{"internal/gate"}, to: []string{"internal/run", "internal/proxy", "internal/tools", "internal/agent", "internal/person", "internal/settings"},
		},
		{
			why:  "reading text and keeping state are plumbing, and know nothing of runs",
			from: []string{"internal/text", "internal/state"}, to: []string{"internal"}, except: []string{"internal/text", "internal/state", "internal/folder"},
		},
		{why: "only the command line starts the host", from: []string{""}, to: []string{"internal/host"}, but: []string{"internal/person/cli"}, direct: true},
		{
			why:  "only the host composes the rungs",
			from: []string{""}, to: []string{"internal/run/browsers", "internal/tools/shell", "internal/tools/read"}, but: []string{"internal/host", "internal/person/cli"}, direct: true,
		},
		{why: "a document may be hostile, so only a sandbox parses it", from: []string{"cmd/belay"}, to: []string{"internal/text/office"}, except: []string{"internal/text/office/job"}},
		{why: "client-go would slow the start of every command", from: []string{""}, to: []string{"sandbox/kubernetes"}, but: []string{"cmd/belay-kubernetes"}},
		{why: "test helpers stay out of the programs", from: []string{"cmd"}, to: []string{"internal/testing"}},
	}
	for _, p := range list(t, "./...") {
		for _, rule := range rules {
			imports := p.Deps
			if rule.direct {
				imports = p.Imports
			}
			for _, dep := range imports {
				dep, ours := strings.CutPrefix(dep, module)
				if ours && within(p.path(), rule.from...) && within(dep, rule.to...) && !within(p.path(), rule.but...) && !within(dep, rule.except...) && !within(dep, p.path()) {
					t.Errorf("%s imports %s, but %s", p.path(), dep, rule.why)
				}
			}
		}
		if within(p.path(), "policy") {
			for _, io := range []string{"os", "os/exec", "net/http", "math/rand", "math/rand/v2"} {
				if slices.Contains(p.Imports, io) {
					t.Errorf("%s imports %s, but its decisions are pure", p.path(), io)
				}
			}
		}
	}
}
