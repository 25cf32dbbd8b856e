//go:build linux

package clients

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/belay-host/belay/internal/agent/model"
	"github.com/belay-host/belay/internal/agent/model/modeltest"
	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
)

var all = flag.Bool("all", false, "run every client, in every way")

// client is how one of the real clients is installed, run and spoken for.
type client struct {
	name, pkg, program string
	// run gives it the job, and unasked lets it use its own shell.
	run, unasked []string
	// key is the variable of its API key, and at what sends it to a model at a base URL.
	key string
	at  func(url string) (env, args []string)
	// signIn is its command for that, and what the person types at each of its prompts.
	signIn, typed []string
	call          func(name string, args ...any) modeltest.Turn
	shell         func(command string) modeltest.Turn
}

func prefixed(prefix string) func(string, ...any) modeltest.Turn {
	return func(name string, args ...any) modeltest.Turn { return modeltest.Call(prefix+name, args...) }
}

// script is how Codex's models call tools.
func script(name string, args ...any) modeltest.Turn {
	code := fmt.Sprintf("const r = await tools.%s(%s); text(r.content ? r.content[0].text : r)", name, modeltest.Call(name, args...).Calls[0].Input)
	return modeltest.Turn{Calls: []model.Call{{Name: "exec", Input: code}}, Freeform: true}
}

var clients = []client{{
	name: "claude", pkg: "@anthropic-ai/claude-code@2.1.358",
	program: "@anthropic-ai/claude-code-linux-" + map[string]string{"amd64": "x64", "arm64": "arm64"}[runtime.GOARCH] + "/claude",
	run:     []string{"-p", prompt}, unasked: []string{"--allowedTools=Bash"}, key: "ANTHROPIC_API_KEY",
	at: func(url string) (env, args []string) {
		return []string{"ANTHROPIC_BASE_URL=" + url, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}, nil
	},
	signIn: []string{"auth", "login"}, typed: []string{"Paste code", "granted#state\r"},
	call:  prefixed("mcp__belay__"),
	shell: func(command string) modeltest.Turn { return modeltest.Call("Bash", "command", command) },
}, {
	name: "codex", pkg: "@openai/codex@0.177.3", program: ".bin/codex",
	run: []string{"exec", "--skip-git-repo-check", prompt}, key: "CODEX_API_KEY",
	at: func(url string) (env, args []string) {
		return nil, []string{"-c", "openai_base_url=" + url + "/v1", "-c", "analytics.enabled=false", "-c", "features.plugins=false"}
	},
	signIn: []string{"login", "--device-auth"},
	call:   func(name string, args ...any) modeltest.Turn { return script("mcp__belay__"+name, args...) },
	shell:  func(command string) modeltest.Turn { return script("exec_command", "cmd", command) },
}, {
	name: "gemini", pkg: "@google/gemini-cli@0.72.0", program: ".bin/gemini",
	run: []string{"--skip-trust", "--model", "gemini-2.5-pro", "-p", prompt}, unasked: []string{"--yolo"}, key: "GEMINI_API_KEY",
	at:    func(url string) (env, args []string) { return []string{"GOOGLE_GEMINI_BASE_URL=" + url}, nil },
	typed: []string{"Sign in with Google", "\r", "authorization code", "granted\r", "Type your message", ""},
	call:  prefixed("mcp_belay_"),
	shell: func(command string) modeltest.Turn { return modeltest.Call("run_shell_command", "command", command) },
}}

// path returns a PATH with the client and a new Node on it, as a version manager's would be.
func (c client) path(t *testing.T, bin string) string {
	testenv.Must(t, os.Symlink(filepath.Join(testapp.NPM(t, c.pkg), "node_modules", c.program), filepath.Join(bin, c.name)))
	if node := os.Getenv("BELAY_TOOLS") + "/bin/node"; exec.Command(node, "--version").Run() == nil {
		testenv.Must(t, os.Symlink(node, filepath.Join(bin, "node")))
	}
	return bin + ":" + os.Getenv("PATH")
}

// each runs a test for each client, with only loopback.
func each(t *testing.T, always string, test func(*testing.T, client)) {
	for _, c := range clients {
		if !*all && c.name != always {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			if testapp.NPM(t, c.pkg); testenv.InNamespace(t, unix.CLONE_NEWNET, "-all") {
				test(t, c)
			}
		})
	}
}

func TestConnected(t *testing.T) {
	each(t, "", func(t *testing.T, c client) {
		j := newJob(t, c, false)
		j.Folder("../home/.gemini", map[string]string{"settings.json": `{"privacy": {"usageStatisticsEnabled": false}, "security": {"auth": {"selectedType": "gemini-api-key"}}}`})
		j.Belay(append([]string{"connect", c.name}, j.grants()...)...)
		j.Belay("quit") // the client starts the host
		env, args := c.at(strings.TrimSuffix(j.model.URL, "/v1"))
		cmd := exec.CommandContext(t.Context(), "env", slices.Concat([]string{c.name}, args, c.run)...)
		cmd.Dir, cmd.Env = j.Dir, slices.Concat(j.Env, env, []string{c.key + "=" + apiKey})
		out, err := cmd.CombinedOutput()
		j.check(string(out), err)
	})
}

// behindVendor starts a job whose host reaches the stand-ins under the vendors' own names.
func behindVendor(t *testing.T, c client) (*job, *vendor) {
	j := newJob(t, c, true)
	v := newVendor(t, j.model)
	settings, _ := json.Marshal(map[string]any{"proxy": v.proxy, "ca_files": []string{"ca.pem"}})
	j.Folder("../belay", map[string]string{"network.yaml": string(settings), "ca.pem": string(v.ca)})
	t.Cleanup(func() {
		seen, faults, _ := v.report()
		if t.Failed() || faults != nil || strings.Contains(seen, "event") || strings.Contains(seen, "play.googleapis") {
			dropped := regexp.MustCompile(`\S+ → dropped`).FindAllString(j.Belay("ledger", "show", "--kind", "egress"), -1)
			t.Errorf("the vendor saw:\n%s\n%q\nand was spared %q", seen, faults, dropped)
		}
	})
	return j, v
}

func (j *job) wrap(c client) (string, error) {
	return j.Try("", slices.Concat([]string{"wrap"}, j.grants(), []string{c.name}, c.run, c.unasked)...)
}

func TestWrappedWithAKey(t *testing.T) {
	each(t, "", func(t *testing.T, c client) {
		j, _ := behindVendor(t, c)
		j.Env = append(j.Env, c.key+"="+apiKey)
		j.check(j.wrap(c))
	})
}

func TestWrappedWithASubscription(t *testing.T) {
	each(t, "codex", func(t *testing.T, c client) {
		j, v := behindVendor(t, c)
		j.converse(append([]string{"wrap", c.name}, c.signIn...), c.typed)
		testenv.Says(t, j.Belay("secret", "list"), c.name+"-login")
		j.Belay("quit") // the sign-in outlasts the host
		j.check(j.wrap(c))
		if seen, _, issued := v.report(); issued < 2 || c.name == "codex" && !strings.Contains(seen, "MESSAGE chatgpt.com") {
			t.Errorf("%d tokens were issued, so none was renewed, or the WebSocket was not used", issued)
		}
		if found, _ := exec.Command("grep", "-rl", secretPart, j.Home).Output(); len(found) > 0 {
			t.Errorf("a token is stored in %s", found)
		}
	})
}

// screen is what a terminal has shown.
type screen struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// converse runs a command on a terminal. typed holds what to wait for and what to type then, in turn.
func (j *job) converse(args, typed []string) {
	ctx, cancel := context.WithTimeout(j.t.Context(), 3*time.Minute)
	defer cancel()
	cmd, shown := j.Command(ctx, args...), &screen{}
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 120})
	testenv.Must(j.t, err)
	defer terminal.Close()
	defer func() {
		if text := shown.String(); j.t.Failed() {
			j.t.Logf("the terminal shows:\n%s", text[max(0, len(text)-5000):])
		}
	}()
	go func() { _, _ = terminal.WriteTo(shown) }()
	for pair := range slices.Chunk(typed, 2) {
		testenv.Until(j.t, "it shows "+pair[0], func() bool { return strings.Contains(shown.String(), pair[0]) })
		_, err := terminal.WriteString(pair[1])
		testenv.Must(j.t, err)
	}
	if slices.Contains(typed, "") { // it waits for more
		testenv.Must(j.t, cmd.Process.Signal(os.Interrupt))
		_ = cmd.Wait()
	} else {
		testenv.Must(j.t, cmd.Wait())
	}
}
