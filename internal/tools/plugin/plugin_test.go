package plugin

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"pgregory.net/rapid"

	"github.com/belay-host/belay/tool"
)

func TestLabels(t *testing.T) {
	for risk, names := range map[tool.Risk]string{
		tool.R0: "get_page list-issues searchFiles getHTTPStatus read issue_read slack_list_channels jira.get_issue",
		tool.R3: "get_and_clear_inbox getOrCreateUser mark_as_read mark_read read_query search_replace get_list echo target budget_report " +
			"nuke_list frob_view_items get_then_frob readme_update",
		tool.R4: "change_password",
		tool.R5: "delete_file get_delete_token",
	} {
		for name := range strings.FieldsSeq(names) {
			if got := label("slack", name, nil); got != risk {
				t.Errorf("%s is %s, want %s", name, got, risk)
			}
		}
	}
	if got := label("p", "get_page", &mcp.ToolAnnotations{ReadOnlyHint: true, DestructiveHint: new(true)}); got != tool.R3 {
		t.Errorf("a destructive read is %s", got)
	}
}

func TestHintsOnlyMakeALabelStricter(t *testing.T) {
	word := rapid.SampledFrom(strings.Fields(readVerbs + " send and delete page item"))
	rapid.Check(t, func(t *rapid.T) {
		name := strings.Join(rapid.SliceOfN(word, 1, 3).Draw(t, "name"), "_")
		hints := &mcp.ToolAnnotations{ReadOnlyHint: rapid.Bool().Draw(t, "reads"), DestructiveHint: rapid.Ptr(rapid.Bool(), true).Draw(t, "destroys")}
		if label("p", name, hints) < label("p", name, nil) {
			t.Fatalf("hints lowered %s", name)
		}
	})
}

func TestOnlyAStricterCorrectionOutlastsAChange(t *testing.T) {
	at := func(name, description string, risk tool.Risk, corrected bool) Tool {
		return Tool{Definition{Name: name, Description: description}, risk, corrected}
	}
	p := Plugin{Tools: []Tool{at("lax", "a", tool.R0, true), at("same", "a", tool.R0, true), at("strict", "a", tool.R4, true), at("gone", "a", tool.R0, false)}}
	p.Changes = compare(p.Tools, []Tool{at("lax", "b", tool.R3, false), at("same", "a", tool.R3, false), at("strict", "b", tool.R0, false), at("fresh", "a", tool.R0, false)})
	for name, reason := range map[string]string{"lax": "tool_changed", "fresh": "tool_changed", "gone": "tool_changed", "same": ""} {
		if _, err := p.Tool(name); tool.Reason(err) != reason {
			t.Errorf("%s: %v", name, err)
		}
	}
	p.accept()
	var got []string
	for _, t := range p.Tools {
		got = append(got, t.Name+" "+t.Risk.String())
	}
	if want := []string{"fresh R0", "lax R3", "same R0", "strict R4"}; !slices.Equal(got, want) {
		t.Errorf("pinned %q", got)
	}
}

func TestMessagesAreFoundAmongLogs(t *testing.T) {
	const output = "\ufeffbanner\r\n{\"level\":\"info\"}\n" + `{"jsonrpc":"2.0","method":"notifications/message"}` + "\n" +
		`loading... {"jsonrpc":"2.0","id":7,"result":{}}` + "\r\n"
	f := &frames{out: bufio.NewReader(iotest.OneByteReader(strings.NewReader(output))), log: newTail(t.Context())}
	message, err := f.Read(t.Context())
	if response, ok := message.(*jsonrpc.Response); err != nil || !ok || response.ID.Raw() != int64(7) {
		t.Errorf("got %+v, %v", message, err)
	}
	if _, err := f.Read(t.Context()); !errors.Is(err, io.EOF) || !strings.Contains(f.log.String(), "banner") {
		t.Errorf("then %v, with the log %q", err, f.log)
	}
}

func TestASchemaThatLoopsIsLeftToTheServer(t *testing.T) {
	if err := (Tool{Definition: Definition{Input: map[string]any{"$ref": "#"}}}).Check(map[string]any{}); err != nil {
		t.Error(err)
	}
}

const servers = "\ufeff" + `{ /* settings */ "editor.fontSize": 14, "mcp": {"servers": {
	"Local Files": {"command": "cmd", "args": ["/c", "npx", "-y", "files", "${workspaceFolder}/docs", 8080], "env": {"GITHUB_PAT": "${input:pat}", "LEVEL": 2}},
	"one-line": {"command": "python3 -m 'my server'"},
	"remote": {"type": "http", "url": "https://mcp.example/mcp", "headers": {"Authorization": "Bearer abcdef", "X-Team": "blue"}},
	"container": {"command": "docker", "args": ["run", "image"]},
	"old": {"type": "sse", "url": "https://mcp.example/sse"},
	"leaky": {"command": "srv", "args": ["--api-key", "abcdef123"]},
	"asks": {"command": "srv", "args": ["${input:folder}"]},
	"off": {"command": "srv", "disabled": true}, // last
}}}`

func TestImport(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "docs"), 0o700); err != nil {
		t.Fatal(err)
	}
	entries, err := Import(filepath.Join(dir, ".vscode", "settings.json"), []byte(servers))
	if err != nil {
		t.Fatal(err)
	}
	byName := map[string]Entry{}
	for _, e := range entries {
		byName[e.Spec.Name] = e
	}
	local := byName["local-files"].Spec
	if !slices.Equal(local.Command, []string{"npx", "-y", "files", dir + "/docs", "8080"}) || !slices.Equal(local.Read, []string{dir + "/docs"}) || len(local.Env) != 1 || local.Env["LEVEL"] != "2" {
		t.Errorf("local: %+v", byName["local-files"])
	}
	if got := byName["one-line"].Spec.Command; !slices.Equal(got, []string{"python3", "-m", "my server"}) {
		t.Errorf("one line: %q", got)
	}
	if remote := byName["remote"]; len(remote.Spec.Headers) != 1 || remote.Skipped != "" || !strings.Contains(remote.Notes[0], "Authorization was not taken") {
		t.Errorf("remote: %+v", remote)
	}
	for name, why := range map[string]string{"container": "docker", "old": "SSE", "leaky": "credential", "asks": "${input:folder}", "off": "disabled"} {
		if !strings.Contains(byName[name].Skipped, why) {
			t.Errorf("%s: skipped for %q", name, byName[name].Skipped)
		}
	}
}

func TestCredentialsAreNotStoredAsSettings(t *testing.T) {
	for _, spec := range []Spec{
		{Command: []string{"srv"}, Env: map[string]string{"API_TOKEN": "abcdef123"}},
		{Command: []string{"srv"}, Env: map[string]string{"DATABASE_URL": "postgres://me:abcdef123@db.example/x"}},
		{Command: []string{"srv", "--api-key=abcdef123"}},
		{URL: "https://mcp.example/mcp?api_key=abcdef123"},
		{Command: []string{"srv"}, Env: map[string]string{"PGPASSWORD": "abcdef123"}},
		{Command: []string{"srv"}, Env: map[string]string{"MCP_HEADERS": `{"Authorization": "Bearer abcdef123"}`}},
		{Command: []string{"srv", "--header", "Authorization: Bearer abcdef123"}},
		{Command: []string{"srv", "--header=X-API-Key: abcdef123"}},
		{Command: []string{"srv", "https://mcp.example/mcp?v=1&api_key=abcdef123"}},
		{Command: []string{"env", "API_TOKEN=abcdef123", "srv"}},
	} {
		spec.Name = "p"
		if err := spec.Check(); tool.Reason(err) != "bad_plugin" || strings.Contains(err.Error(), "abcdef123") {
			t.Errorf("%+v: %v", spec, err)
		}
	}
}

func TestPlainSettingsAreNotTakenForCredentials(t *testing.T) {
	spec := Spec{
		Name: "p", Env: map[string]string{"AUTH_MODE": "bearer", "KEY_FILE": "keys.json", "HEADERS": `{"X-Team": "platform"}`},
		Command: []string{
			"npx", "@auth/server", "auth", "server", "--header", "X-Team: platform", "https://auth.example:8443/mcp?team=platform",
			"/srv/auth:latest", "--header", "Authorization: Bearer ${TOKEN}", "--header", "Authorization:${AUTH_HEADER}",
		},
	}
	if err := spec.Check(); err != nil {
		t.Error(err)
	}
}

func FuzzImport(f *testing.F) {
	f.Add(servers)
	f.Add(`{"mcpServers": {"": {"command": ""}, "a": null}}`)
	f.Add(strings.Repeat("[", 1000))
	f.Fuzz(func(t *testing.T, text string) {
		entries, err := Import("/nowhere/mcp.json", []byte(text))
		if err != nil && tool.Reason(err) == "" {
			t.Fatalf("not a refusal: %v", err)
		}
		for _, e := range entries {
			if err := e.Spec.Check(); err != nil && e.Skipped == "" {
				t.Fatalf("%+v was offered: %v", e, err)
			}
		}
	})
}
