//go:build linux

// Package agents_test drives the doors through which agents come: MCP, task
// files, the built-in agent and `belay wrap`.
package agents_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
)

// newHost returns a host with a keychain of its own.
func newHost(t *testing.T) *testenv.Host {
	t.Helper()
	keychain := testapp.Keyring(t)
	h := testenv.NewHost(t)
	h.Env = append(h.Env, keychain.Env)
	return h
}

func write(t *testing.T, h *testenv.Host, name, text string) string {
	t.Helper()
	path := filepath.Join(h.Dir, name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from:\n%.6000s", part, text)
		}
	}
}

// fails runs a command that must fail, and returns what it printed.
func fails(t *testing.T, h *testenv.Host, args ...string) string {
	t.Helper()
	out, err := h.Try("", args...)
	if err == nil {
		t.Fatalf("belay %s worked:\n%s", strings.Join(args, " "), out)
	}
	return out
}

func runID(out string) string { return regexp.MustCompile(`run_\w+`).FindString(out) }

func status(h *testenv.Host, id string) string {
	var runs []struct{ ID, Status string }
	h.JSON(&runs, "runs")
	for _, r := range runs {
		if r.ID == id {
			return r.Status
		}
	}
	return ""
}

// process is a command that is still running, and what it has printed.
type process struct {
	*exec.Cmd
	t        *testing.T
	terminal *os.File

	mu  sync.Mutex // guards out
	out bytes.Buffer
}

func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.out.Write(data)
}

func (p *process) String() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.out.String()
}

// start runs a command until the test ends, on a terminal if it is to have one.
func start(t *testing.T, h *testenv.Host, terminal bool, args ...string) *process {
	t.Helper()
	p := &process{Cmd: h.Command(t.Context(), args...), t: t}
	var err error
	if terminal {
		p.terminal, err = pty.StartWithSize(p.Cmd, &pty.Winsize{Rows: 31, Cols: 111})
		go func() { _, _ = p.terminal.WriteTo(p) }()
	} else {
		p.Stdout, p.Stderr = p, p
		err = p.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_, _ = p.Wait(), p.terminal.Close()
		if t.Failed() {
			t.Logf("belay %s printed:\n%s", strings.Join(args, " "), p)
		}
	})
	return p
}

func (p *process) await(text string) {
	p.t.Helper()
	testenv.Until(p.t, "it prints "+text, func() bool { return strings.Contains(p.String(), text) })
}

func (p *process) send(text string) {
	p.t.Helper()
	if _, err := p.terminal.WriteString(text); err != nil {
		p.t.Fatal(err)
	}
}
