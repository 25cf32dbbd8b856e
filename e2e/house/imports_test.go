package house

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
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

func TestImportRules(t *testing.T) {
	rules := []struct {
		why              string
		from, to, except []string
		direct           bool // otherwise, through any chain of imports
	}{
		{why: "the contract is data that everything shares", from: []string{"tool"}, to: []string{""}},
		{
			why:  "what touches a guest never holds a secret",
			from: []string{"browser", "desktop", "sandbox", "screen", "cmd/belay-guest", "cmd/belay-model"}, to: []string{"vault", "internal/proxy/secrets"},
		},
		{why: "the ledger is handed a redactor", from: []string{"ledger"}, to: []string{"vault"}},
		{why: "the ladder knows rungs only as routes", from: []string{"ladder"}, to: []string{"browser", "desktop", "sandbox", "screen", "internal"}},
		{why: "the policy decides, and stores nothing", from: []string{"policy"}, to: []string{"ledger", "sandbox", "vault", "internal/gate", "internal/state/store"}},
		{why: "a rung cannot reach a decision", from: []string{"browser", "desktop", "cmd/belay-guest"}, to: []string{"internal/gate", "internal/settings"}},
		{why: "an agent's door cannot reach a decision", from: []string{"internal/agent/mcp", "cmd/belay-model"}, to: []string{"internal/gate", "internal/settings", "internal/person/api"}},
		{why: "only the command line starts the host", from: []string{""}, to: []string{"internal/host"}, except: []string{"internal/person/cli"}, direct: true},
		{
			why:  "only the host composes the rungs",
			from: []string{""}, to: []string{"internal/run/browsers", "internal/tools/shell", "internal/tools/read"}, except: []string{"internal/host", "internal/person/cli"}, direct: true,
		},
		{why: "test helpers stay out of the programs", from: []string{"cmd"}, to: []string{"internal/testing/testenv", "internal/testing/testapp", "internal/testing/sandboxtest"}},
	}
	for _, p := range list(t, "./...") {
		for _, rule := range rules {
			imports := p.Deps
			if rule.direct {
				imports = p.Imports
			}
			for _, dep := range imports {
				dep, ours := strings.CutPrefix(dep, module)
				if ours && within(p.path(), rule.from...) && within(dep, rule.to...) && !within(p.path(), rule.except...) && !within(dep, p.path()) {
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
