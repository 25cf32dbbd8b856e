//go:build hosts

package windows

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belay-host/belay/internal/testing/testenv"
)

// pc is a Windows that has never run Belay.
type pc struct {
	*testing.T
	drive string // C:
	env   []string
}

func newPC(t *testing.T) (pc, *wsl) {
	prefix, root, machine := t.TempDir(), testenv.Root(t), startWSL(t)
	p := pc{t, prefix + "/drive_c", append(os.Environ(), "WINEPREFIX="+prefix, "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe=",
		`WINEPATH=C:\Program Files\Belay;C:\wsl`, "WSL_STAND_IN="+machine.address, "BELAY_HOME=")}
	control := func(args ...string) {
		cmd := exec.Command(root+"/scripts/wine", args...)
		cmd.Env = p.env
		_ = cmd.Run() // the first command of Belay's reports what is wrong
	}
	t.Cleanup(func() { control("wineserver", "-k"); control("wineserver", "-w") })
	control("wineserver", "-p")
	control("wine", "wineboot", "--init")
	testenv.Must(t, os.CopyFS(p.drive+"/Program Files/Belay", os.DirFS(os.Getenv("BELAY_WINDOWS"))))
	build := exec.Command("go", "build", "-trimpath", "-o", p.drive+"/wsl/wsl.exe", "./testdata/wsl")
	build.Env, build.Stderr = append(os.Environ(), "GOOS=windows", "GOARCH=amd64", "CGO_ENABLED=0"), os.Stderr
	testenv.Must(t, build.Run())
	return p, machine
}

func (p pc) in(t *testing.T) pc { p.T = t; return p }

func (p pc) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	p.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, testenv.Root(p)+"/scripts/wine", append([]string{"wine", `C:\Program Files\Belay\belay.exe`}, args...)...)
	cmd.Env, cmd.Dir = p.env, p.drive
	return cmd
}

// try prints to a file, since a host that the command starts would keep a pipe open.
func (p pc) try(input string, args ...string) (string, error) {
	out, err := os.CreateTemp(filepath.Dir(p.drive), "out")
	testenv.Must(p, err)
	defer out.Close()
	cmd := p.command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), out, out
	err = cmd.Run()
	text, _ := os.ReadFile(out.Name())
	p.Logf("belay %s\n%.1500s", strings.Join(args, " "), text)
	return string(text), err
}

func (p pc) belay(args ...string) string {
	p.Helper()
	out, err := p.try("", args...)
	testenv.Must(p, err)
	return out
}

func (p pc) refuses(why string, args ...string) {
	p.Helper()
	if out, err := p.try("", args...); err == nil || !strings.Contains(out, why) {
		p.Errorf("want a failure with %q", why)
	}
}

func (p pc) start(grants ...string) string {
	p.belay(append([]string{"start"}, grants...)...)
	p.Cleanup(func() { p.belay("stop", "--all") })
	var runs []struct{ ID string }
	out := p.belay("runs", "--json")
	testenv.Must(p, json.Unmarshal([]byte(out[max(0, strings.Index(out, "[")):]), &runs))
	return slices.MaxFunc(runs, func(a, b struct{ ID string }) int { return strings.Compare(a.ID, b.ID) }).ID
}

func (p pc) write(files map[string]string) {
	for name, content := range files {
		testenv.Must(p, os.MkdirAll(filepath.Dir(p.drive+"/"+name), 0o755))
		testenv.Must(p, os.WriteFile(p.drive+"/"+name, []byte(content), 0o644))
	}
}

func TestWindows(t *testing.T) {
	p, machine := newPC(t)

	t.Run("nothing runs before the set-up", func(t *testing.T) {
		p := p.in(t)
		p.refuses("belay engine setup", "doctor")
		p.start("--shell")
		p.refuses("belay engine setup", "do", "shell", "echo hi")
	})
	p.refuses("Restart Windows", "engine", "setup")
	testenv.Says(t, p.belay("engine", "setup"), "[4/4]", "one started")

	t.Run("the demo", func(t *testing.T) {
		p := p.in(t)
		testenv.Says(t, p.belay("demo", "--yes"), "verified", "gnome-calculator")
		p.belay("ledger", "verify")
	})
	t.Run("the window is served", func(t *testing.T) {
		page, err := http.Get(regexp.MustCompile(`http://\S+`).FindString(p.in(t).belay("url")))
		if testenv.Must(t, err); page.Body.Close() != nil || page.StatusCode != http.StatusOK {
			t.Error(page.Status)
		}
	})
	t.Run("files", func(t *testing.T) { files(p.in(t)) })
	t.Run("what a grant of the home leaves out", func(t *testing.T) {
		p := p.in(t)
		p.write(map[string]string{"users/Ana/a.txt": "mine", "users/Ana/Tax/2026.txt": "marmot", "users/Ana/AppData/Local/App/token": "marmot"})
		run := p.start("--read", `C:\users\Ana`, "--shell")
		p.belay("grants", "add", run, "--deny", "--read", `c:\USERS\ana\tax`)
		p.refuses("prohibited", "do", "file_read", `TAX\2026.txt`)
		p.refuses("system_path", "do", "file_read", `appdata\local\app\token`)
		if out := p.belay("do", "shell", "grep -r . .; cat tax/* TAX/2026.txt; true"); strings.Contains(out, "marmot") || !strings.Contains(out, "mine") {
			t.Error("the shell saw other than a.txt")
		}
	})
	t.Run("a secret comes from the keychain at the proxy", func(t *testing.T) {
		p, site := p.in(t), testenv.NewSite(t, testenv.Pages{"/": "ok"})
		_, err := p.try("marmot-in-the-scree\r\n", "secret", "set", "api", "--site", site.URL, "--env", "API_TOKEN")
		testenv.Must(t, err)
		p.belay("quit") // so that it is read back
		p.start("--shell", "--site", site.Host, "--secret", "api")
		out := p.belay("do", "shell", `echo $API_TOKEN; curl -s -H "Authorization: Bearer $API_TOKEN" `+site.URL)
		if got := site.Requests(); strings.Contains(out, "marmot") || len(got) != 1 || got[0].Header.Get("Authorization") != "Bearer marmot-in-the-scree" {
			t.Errorf("the site got %v", got)
		}
	})
	t.Run("an MCP client", func(t *testing.T) { mcp(p.in(t)) })
	t.Run("an engine of another version is replaced", func(t *testing.T) {
		p := p.in(t)
		p.belay("quit")
		program := machine.root + "/usr/local/lib/belay/belay"
		testenv.Must(t, os.Remove(program))
		old := exec.Command("go", "build", "-trimpath", "-o", program, "-ldflags=-s -w -X github.com/belay-host/belay/internal/person/cli.version=0.0.1", "../../cmd/belay")
		testenv.Must(t, old.Run())
		p.start("--shell")
		testenv.Says(t, p.belay("do", "shell", "uname"), "Linux")
	})
	p.belay("quit")
}

func files(p pc) {
	const top = "Work/Zoë's site/"
	p.write(map[string]string{
		top + "Notes.txt": "Draft\r\n", top + "old.txt": "old", top + "src/a.txt": "a", top + "src/b.txt": "b", top + "src/.env": "KEY=marmot",
		top + ".git/HEAD": "ref: refs/heads/main\n", top + ".git/config": "[remote \"origin\"]\nurl = https://ana:marmot@git.example/site\n",
		"Work/other/private.txt": "marmot",
	})
	run := p.start("--write", `c:\work\ZOË'S SITE`, "--shell", "--wait", "1s")
	for _, path := range []string{`src\a.txt`, "SRC/A.TXT", `C:\Work\Zoë's site\src\a.txt`, "c:/work/zoë's site/src/a.txt", "/c/Work/Zoë's site/src/a.txt"} {
		testenv.Says(p, p.belay("do", "file_read", path), `C:\Work\Zoë's site\src\a.txt`)
	}
	testenv.Says(p, p.belay("do", "file_list", "."), "Notes.txt", "src/")
	for path, why := range map[string]string{
		`src\.env`: "secret_path", `SRC\.ENV`: "secret_path", `src\.env.`: "bad_path", `src\.env::$DATA`: "bad_path", "NUL": "bad_path",
		`\\.\pipe\x`: "bad_path", `\\?\C:\Work\private.txt`: "bad_path", `\\localhost\share\a.txt`: "bad_path", "C:old.txt": "bad_path",
	} {
		p.refuses(why, "do", "file_read", path)
	}
	seen := p.belay("do", "file_read", `.git\config`) + p.belay("do", "shell", `pwd; cat .git/config src/.env SRC/.ENV 'src\.env' ../other/*; true`)
	if testenv.Says(p, seen, "/c/Work/Zoë's site\n"); strings.Contains(seen, "marmot") {
		p.Error("a secret was shown")
	}
	p.refuses("destructive", "do", "shell", `rm -rf "$PWD"`)
	p.refuses("destructive", "do", "shell", `rm -rf * .git`)
	testenv.Says(p, p.belay("do", "shell", `for name in aux.c a:b 'a\b' notes.TXT; do touch "$name" 2>/dev/null || echo -n "no "; done`), "no no no no")

	p.belay("do", "file_edit", "notes.txt", "Draft", "Final")
	p.belay("do", "file_write", `new\deep\c.txt`, "c")
	testenv.Says(p, p.belay("do", "shell", `cat Notes.txt new/deep/c.txt; rm old.txt; mv src/b.txt new/; mkdir .git/hooks
		printf '#!/bin/sh\necho ran\n' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit; .git/hooks/pre-commit`), "Final", "ran", "deleted: old.txt, src/b.txt")
	testenv.Holds(p, p.drive+"/"+top+"Notes.txt", "Draft\r\n")
	testenv.Says(p, p.belay("changes", run), "b/new/deep/c.txt", "+Final", "is a git hook")

	p.belay("apply", run, "--yes")
	for name, want := range map[string]string{"Notes.txt": "Final\r\n", "new/deep/c.txt": "c", "new/b.txt": "b", "src/.env": "KEY=marmot"} {
		testenv.Holds(p, p.drive+"/"+top+name, want)
	}
	if _, err := os.Stat(p.drive + "/" + top + "old.txt"); err == nil {
		p.Error("old.txt is still there")
	}
	p.belay("undo", run)
	testenv.Holds(p, p.drive+"/"+top+"old.txt", "old")
	p.write(map[string]string{top + "Notes.txt": "Mine\r\n"})
	p.refuses("stale", "apply", run, "--yes")
	p.belay("discard", run)
}

func mcp(p pc) {
	p.belay("connect", "claude-desktop", "--shell")
	found, _ := filepath.Glob(p.drive + "/users/*/AppData/Roaming/Claude/claude_desktop_config.json")
	if len(found) != 1 {
		p.Fatalf("Claude's settings are at %v", found)
	}
	var config struct {
		MCPServers map[string]struct {
			Command string
			Args    []string
		}
	}
	text, _ := os.ReadFile(found[0])
	testenv.Must(p, json.Unmarshal(text, &config))
	entry := config.MCPServers["belay"]
	testenv.Says(p, entry.Command, `C:\Program Files\Belay\belay.exe`)

	server := p.command(entry.Args...)
	in, _ := server.StdinPipe()
	out, _ := server.StdoutPipe()
	testenv.Must(p, server.Start())
	fmt.Fprintln(in, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`)
	replies := bufio.NewReader(out)
	_, _ = replies.ReadString('\n')
	fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	fmt.Fprintln(in, `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"shell","arguments":{"command":"uname"}}}`)
	var reply string
	for err := error(nil); err == nil && !strings.Contains(reply, `"id":2`); {
		reply, err = replies.ReadString('\n')
	}
	testenv.Says(p, reply, "Linux")
	_ = in.Close()
	testenv.Must(p, server.Wait())
}
