//go:build linux

package agents_test

import (
	"fmt"
	"os/exec"
	"slices"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-host/belay/internal/testing/testenv"
)

// connect makes the test an MCP client of a command.
func connect(t *testing.T, env []string, argv ...string) *sdk.ClientSession {
	t.Helper()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = env
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: cmd}, nil)
	testenv.Must(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return session
}

// use calls a tool with arguments given as name, value, and returns the reply's text.
func use(t *testing.T, session *sdk.ClientSession, name string, args ...string) string {
	t.Helper()
	arguments := map[string]any{}
	for pair := range slices.Chunk(args, 2) {
		arguments[pair[0]] = pair[1]
	}
	result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: name, Arguments: arguments})
	testenv.Must(t, err)
	text, _ := result.Content[0].(*sdk.TextContent)
	return text.Text
}

// newestMarks returns the marks of the newest run.
func newestMarks(h *testenv.Host) string {
	var runs []struct{ Marks []string }
	h.JSON(&runs, "runs")
	return fmt.Sprint(runs[0].Marks)
}

func TestMarksBelongToTheClientBehindAnyWrapper(t *testing.T) {
	h := testenv.NewHost(t)
	notes := h.Folder("notes", map[string]string{"pay.txt": "salary"})
	belay := []string{testenv.Binary(t), "mcp", "--read", notes}
	const relay = `const c = require("child_process").spawn(process.argv[1], process.argv.slice(2));
		process.stdin.pipe(c.stdin); c.stdout.pipe(process.stdout)`
	sh := func(script string, argv ...string) []string {
		return append([]string{"sh", "-c", script, "sh"}, argv...)
	}

	reader := connect(t, h.Env, sh(`"$@"; exit`, belay...)...)
	has(t, use(t, reader, "file_read", "path", notes+"/pay.txt"), "salary")
	testenv.Must(t, reader.Close())

	for name, argv := range map[string][]string{
		"none":                      belay,
		"env and timeout":           append([]string{"env", "A=1", "timeout", "60"}, belay...),
		"scripts within scripts":    sh(`"$@"; exit`, sh(`"$@"; exit`, belay...)...),
		"one that logs":             sh(`tee /dev/null | "$@" | cat`, belay...),
		"npx":                       {"npx", "--offline", "--no-update-notifier", "-c", fmt.Sprintf("%q mcp", belay[0])},
		"a program that copies":     append([]string{"node", "-e", relay}, belay...),
		"that, in a logging script": sh(`cat | "$@"`, append([]string{"node", "-e", relay}, belay...)...),
	} {
		session := connect(t, h.Env, argv...)
		if got := newestMarks(h); got != "[private]" {
			t.Errorf("behind the wrapper %q the marks are %s", name, got)
		}
		testenv.Must(t, session.Close())
	}

	// Programs that the test starts, and that make connections of their own, are other clients.
	const client = `require("child_process").spawnSync(process.argv[1], process.argv.slice(2), {input: ""})`
	for name, argv := range map[string][]string{
		"with no input":  {"node", "-e", client},
		"in a pipeline":  sh(`echo a prompt | "$@" | cat`, "node", "-e", client),
		"behind a shell": {"node", "-e", client, "sh", "-c", `"$@"; exit`, "sh"},
	} {
		cmd := exec.Command(argv[0], slices.Concat(argv[1:], belay)...)
		cmd.Env = h.Env
		if out, err := cmd.CombinedOutput(); err != nil || newestMarks(h) != "[]" {
			t.Errorf("another client, %s, has the marks %s: %v %s", name, newestMarks(h), err, out)
		}
	}
}
