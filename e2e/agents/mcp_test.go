//go:build linux

package agents_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
)

// node returns a command of Node 22 or later.
func node(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	for _, path := range []string{"node", os.Getenv("BELAY_TOOLS") + "/bin/node"} {
		if exec.Command(path, "-e", "process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)").Run() == nil {
			return exec.CommandContext(t.Context(), path, args...)
		}
	}
	const need = "this test needs Node 22 or later, which `make test` installs with micromamba"
	if os.Getenv("CI") == "" {
		t.Skip(need)
	}
	t.Fatal(need)
	return nil
}

func TestOfficialMCPClients(t *testing.T) {
	h := testenv.NewHost(t)
	dir := h.Folder("notes", map[string]string{"a.txt": "marmot"})
	p := start(t, h, false, "mcp", "--http", "--json", "--read", dir)
	p.await("}")
	var door struct{ ID, URL, Token string }
	if err := json.Unmarshal([]byte(p.String()), &door); err != nil {
		t.Fatal(err)
	}
	for name, args := range map[string][]string{"stdio": {testenv.Binary(t), "mcp", "--read", dir}, "HTTP": {door.URL, door.Token}} {
		t.Run("TypeScript over "+name, func(t *testing.T) {
			cmd := node(t, append([]string{"testdata/client.mjs", testapp.NPM(t, "@modelcontextprotocol/client@2.6.0")}, args...)...)
			cmd.Env = append(h.Env, "NOTE="+filepath.Join(dir, "a.txt"))
			if out, err := cmd.CombinedOutput(); err != nil || !strings.HasSuffix(string(out), "2025-11-25\n2026-07-28\n") {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
	// The other scenarios call for tools, prompts and resources of the suite's own.
	for _, scenario := range []string{"server-initialize", "ping", "logging-set-level", "tools-list", "tools-call-error", "server-sse-multiple-streams", "dns-rebinding-protection"} {
		t.Run("conformance "+scenario, func(t *testing.T) {
			suite := filepath.Join(testapp.NPM(t, "@modelcontextprotocol/conformance@0.1.16"), "node_modules", ".bin", "conformance")
			cmd := node(t, suite, "server", "--url", door.URL+"/"+door.Token, "--scenario", scenario)
			cmd.Dir = h.Dir
			if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), " 0 failed") {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
	h.Belay("stop", door.ID)
	if err := p.Wait(); err != nil {
		t.Errorf("once its run was stopped: %v", err)
	}
}

func TestConnectedAgentsRunSideBySide(t *testing.T) {
	h := testenv.NewHost(t)
	site := testenv.NewSite(t, testenv.Pages{"/": `<script>document.cookie = location.search.slice(1) + "=1"; document.write("Cookies: " + document.cookie + ".")</script>`})
	config := write(t, h, "mcp.json", `{"mcpServers": {"other": {"command": "x"}}}`)
	h.Belay("connect", "cursor", "--file", config, "--site", site.Host)
	var settings struct {
		MCPServers map[string]struct {
			Command string
			Args    []string
			Env     map[string]string
		}
	}
	if data, _ := os.ReadFile(config); json.Unmarshal(data, &settings) != nil || settings.MCPServers["other"].Command != "x" {
		t.Fatalf("the settings are now %s", data)
	}
	h.Belay("runs") // starts the host with the test's environment
	var agents sync.WaitGroup
	for _, name := range []string{"ana", "bo"} {
		agents.Go(func() {
			entry := settings.MCPServers["belay"]
			cmd := exec.Command(entry.Command, entry.Args...)
			cmd.Env = []string{"BELAY_HOME=" + entry.Env["BELAY_HOME"]} // clients pass on next to nothing
			session, err := sdk.NewClient(&sdk.Implementation{Name: name}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: cmd}, nil)
			if err != nil {
				t.Error(err)
				return
			}
			defer session.Close()
			result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "open", Arguments: map[string]any{"target": site.URL + "/?" + name}})
			if seen, _ := json.Marshal(result); err != nil || !strings.Contains(string(seen), "Cookies: "+name+"=1.") {
				t.Errorf("%s saw %s, %v", name, seen, err)
			}
		})
	}
	agents.Wait()
	testenv.Until(t, "both runs end with their clients", func() bool { return strings.Count(h.Belay("runs"), "ended") == 2 })
}
