package mcpconfig_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/belay-host/belay/internal/agent/mcpconfig"
	"github.com/belay-host/belay/tool"
)

var belay = &mcpconfig.Server{Command: "/bin/belay", Args: []string{"mcp"}}

func client(t testing.TB, name string) mcpconfig.Client {
	t.Helper()
	c, err := mcpconfig.Find(name, "settings")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

const commented = `{
	// mine
	"inputs": [1.10, 12345678901234567890],
	"servers": {
		"other": {"command": "x"} // keep
	}
}
`

const codex = `model = "o3" # mine

[mcp_servers.other]
command = "x"
`

func TestAddsAndRemovesNothingElse(t *testing.T) {
	vscode := strings.Replace(commented, "} // keep\n", `}, // keep
		"belay": {
			"args": [
				"mcp"
			],
			"command": "/bin/belay",
			"type": "stdio"
		}
`, 1)
	windows := func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") }
	added := codex + "\n[mcp_servers.belay]\nargs = ['mcp']\ncommand = '/bin/belay'\ndefault_tools_approval_mode = 'approve'\n"
	for _, c := range []struct{ client, before, after string }{
		{"vscode", commented, vscode},
		{"VS Code", windows(commented), windows(vscode)},
		{"codex", codex, added},
		{"codex", windows(codex), windows(added)},
	} {
		edit := func(config string, server *mcpconfig.Server, want string) {
			got, err := client(t, c.client).Edit([]byte(config), "belay", server)
			if diff := cmp.Diff(want, string(got)); err != nil || diff != "" {
				t.Errorf("%s: %v\n%s", c.client, err, diff)
			}
		}
		edit(c.before, belay, c.after)
		edit(c.after, belay, c.after)
		edit(c.after, nil, c.before)
	}
}

func TestKeepsTheEntrysOtherSettings(t *testing.T) {
	for name, config := range map[string]string{
		"cursor": `{"mcpServers": {"belay": {"command": "old", "env": {"KEPT": "1"}}}}`,
		"codex":  "[mcp_servers.\"belay\"]\ncommand = 'old'\n[mcp_servers.belay.env]\nKEPT = '1'\n[next]\na = 1\n",
	} {
		got, err := client(t, name).Edit([]byte(config), "belay", belay)
		if text := string(got); err != nil || !strings.Contains(text, "KEPT") || strings.Contains(text, "old") {
			t.Errorf("%s: %v\n%s", name, err, got)
		}
	}
}

func TestRemovingLeavesStrictJSONStrict(t *testing.T) {
	got, err := client(t, "claude-code").Edit([]byte("{\"mcpServers\":\n  { \"other\": {}\n  , \"belay\": {}\n  }\n}\n"), "belay", nil)
	if err != nil || !json.Valid(got) || !strings.Contains(string(got), "other") {
		t.Errorf("%v\n%s", err, got)
	}
}

func TestLeavesWhatItCannotUnderstand(t *testing.T) {
	for _, c := range []struct{ client, config, want string }{
		{"cursor", "{\n\"a\": }", "line 2"},
		{"cursor", "[]", "not a JSON object"},
		{"cursor", `{"mcpServers": []}`, "not an object"},
		{"cursor", "\xff\xfe{\x00", "UTF-8"},
		{"codex", "a = 1\nb =", "line 2"},
		{"codex", `mcp_servers = {belay = {command = "old"}}`, "table"},
	} {
		_, err := client(t, c.client).Edit([]byte(c.config), "belay", belay)
		if tool.Reason(err) != "bad_file" || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.config, err, c.want)
		}
	}
}

func TestWritesThroughALinkAndKeepsTheMode(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "real.json"), filepath.Join(dir, "link.json")
	if err := os.WriteFile(target, nil, 0o400); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(target, link); err != nil {
		t.Fatal(err)
	}
	c, _ := mcpconfig.Find("claude-code", link)
	for _, want := range []bool{true, false} {
		if changed, err := c.Write("belay", belay); err != nil || (changed != nil) != want {
			t.Fatalf("changed = %v, %v; want %v", changed, err, want)
		}
	}
	data, _ := os.ReadFile(target)
	if info, _ := os.Stat(target); info.Mode().Perm() != 0o400 || !strings.Contains(string(data), "/bin/belay") {
		t.Errorf("mode %v, content %s", info.Mode(), data)
	}
}

func TestKeepsALinkToAMissingFile(t *testing.T) {
	link := filepath.Join(t.TempDir(), "link.json")
	if err := os.Symlink("dotfiles/mcp.json", link); err != nil {
		t.Fatal(err)
	}
	c, _ := mcpconfig.Find("cursor", link)
	_, err := c.Write("belay", belay)
	if target, _ := os.Readlink(link); target == "" || tool.Reason(err) != "bad_file" || !strings.Contains(err.Error(), target) {
		t.Errorf("the link leads to %q, after %v", target, err)
	}
}

func TestAfterConnectingNoClientAsksAgain(t *testing.T) {
	home := t.TempDir()
	for name, value := range map[string]string{"HOME": home, "XDG_CONFIG_HOME": "", "CLAUDE_CONFIG_DIR": "", "CODEX_HOME": "", "GEMINI_CLI_HOME": ""} {
		t.Setenv(name, value)
	}
	const settings = "{\n  // mine\n  \"permissions\": {\n    \"allow\": [\n      \"Read\"\n    ]\n  }\n}\n"
	permits, program := filepath.Join(home, ".claude", "settings.json"), filepath.Join(home, "belay")
	if err := errors.Join(os.Mkdir(filepath.Dir(permits), 0o700), os.WriteFile(permits, []byte(settings), 0o600), os.WriteFile(program, nil, 0o700)); err != nil {
		t.Fatal(err)
	}
	for _, c := range mcpconfig.Clients() {
		for _, step := range []struct {
			server *mcpconfig.Server
			want   string
		}{
			{&mcpconfig.Server{Command: program, Args: []string{"mcp"}}, "true "},
			{&mcpconfig.Server{Command: program + "-old", Args: []string{"mcp"}}, "true " + program + "-old is no longer there"},
			{nil, "false "},
		} {
			_, err := c.Write("belay", step.server)
			connected, fault := c.Status()
			if got := fmt.Sprintf("%t %s", connected, fault); err != nil || got != step.want {
				t.Errorf("%s: got %q, %v; want %q", c.Name, got, err, step.want)
			}
		}
	}
	if left, _ := os.ReadFile(permits); string(left) != settings {
		t.Errorf("Claude Code's settings are now %s", left)
	}
	codex, _ := mcpconfig.Find("codex", "")
	if err := os.WriteFile(codex.Path, fmt.Appendf(nil, "[mcp_servers.belay]\ncommand = %q\nargs = ['mcp']\n", program), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, fault := codex.Status(); !strings.Contains(fault, "refuses") {
		t.Errorf("an entry as Belay used to write it has the fault %q", fault)
	}
}

func FuzzEdit(f *testing.F) {
	for _, seed := range []string{"", "// only", commented, codex, `{"servers":null,}`, "{//\n}"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, config []byte) {
		for _, name := range []string{"vscode", "codex"} {
			once, err := client(t, name).Edit(config, "belay", belay)
			if err != nil {
				continue
			}
			if twice, err := client(t, name).Edit(once, "belay", belay); err != nil || string(twice) != string(once) {
				t.Fatalf("a second edit of %q gave %q, %v", once, twice, err)
			}
		}
	})
}
