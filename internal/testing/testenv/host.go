package testenv

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/belay-host/belay/internal/state/home"
)

// Host is a Belay with a state folder of its own. Its first command starts it.
type Host struct {
	Dir  string   // a scratch folder, in which commands run
	Home string   // BELAY_HOME
	Env  []string // of every command; add to it before the first

	t      testing.TB
	binary string
}

// NewHost returns a host that quits when the test ends.
func NewHost(t testing.TB) *Host {
	t.Helper()
	dir, err := os.MkdirTemp("", "belaytest")
	if err == nil {
		err = os.Chmod(dir, 0o755)
	}
	if err != nil {
		t.Fatal(err)
	}
	h := &Host{Dir: dir, Home: filepath.Join(dir, "belay"), t: t, binary: Binary(t)}
	// The tester's own keychain, display and proxy stay out of reach.
	h.Env = append(os.Environ(), "BELAY_HOME="+h.Home, "BELAY_TOKEN=", "DBUS_SESSION_BUS_ADDRESS=unix:path="+dir+"/no-bus",
		"DISPLAY=", "WAYLAND_DISPLAY=", "HTTP_PROXY=", "HTTPS_PROXY=", "http_proxy=", "https_proxy=")
	engine := Engine(t)
	t.Cleanup(func() {
		if out, err := h.Try("", "quit"); err != nil {
			t.Errorf("belay quit: %v\n%s", err, out)
		}
		log, _ := os.ReadFile(h.Dirs().Log())
		if _, race, found := strings.Cut(string(log), "WARNING: DATA RACE"); found {
			t.Errorf("the host has a data race:%.6000s", race)
		}
		if t.Failed() && len(log) > 0 {
			t.Logf("host log:\n%s", log[max(0, len(log)-4000):])
		}
		_ = exec.Command("chmod", "-R", "u+rwX", dir).Run() // overlays leave folders with no permissions
		_ = os.RemoveAll(dir)
		_ = os.RemoveAll(h.Dirs().Runtime)
	})
	if len(engine) > 0 {
		h.AddEngine("test", engine)
		h.Belay("engine", "use", "test")
	}
	return h
}

// In returns the same host, reporting its failures to a subtest.
func (h *Host) In(t testing.TB) *Host {
	in := *h
	in.t = t
	return &in
}

// Dirs returns the host's folders.
func (h *Host) Dirs() home.Dirs {
	return home.Dirs{State: h.Home, Config: h.Home, Runtime: home.RuntimeFor(h.Home)}
}

// Command returns `belay args…`, not yet started.
func (h *Host) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, h.binary, args...)
	cmd.Dir, cmd.Env = h.Dir, h.Env
	return cmd
}

// Try runs a command as the person, and returns all that it printed.
func (h *Host) Try(stdin string, args ...string) (string, error) {
	stdout, stderr, err := h.run(stdin, args)
	return stdout + stderr, err
}

// Belay runs a command that must succeed, and returns its standard output.
func (h *Host) Belay(args ...string) string {
	h.t.Helper()
	return h.Pipe("", args...)
}

// Pipe is Belay with standard input.
func (h *Host) Pipe(stdin string, args ...string) string {
	h.t.Helper()
	stdout, stderr, err := h.run(stdin, args)
	if err != nil {
		h.t.Fatalf("belay %s: %v\n%s%s", strings.Join(args, " "), err, stdout, stderr)
	}
	return stdout
}

func (h *Host) run(stdin string, args []string) (stdout, stderr string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	var out, errs bytes.Buffer
	cmd := h.Command(ctx, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &out, &errs
	err = cmd.Run()
	return out.String(), errs.String(), err
}

// JSON runs a command with --json and decodes what it prints.
func (h *Host) JSON(into any, args ...string) {
	h.t.Helper()
	if out := h.Belay(append(args, "--json")...); json.Unmarshal([]byte(out), into) != nil {
		h.t.Fatalf("belay %s --json printed %q", strings.Join(args, " "), out)
	}
}

// Folder makes a folder of files, by their paths within it, and returns its path.
func (h *Host) Folder(name string, files map[string]string) string {
	h.t.Helper()
	dir := filepath.Join(h.Dir, name)
	err := os.MkdirAll(dir, 0o755)
	for path, content := range files {
		if path = filepath.Join(dir, path); err == nil {
			err = os.MkdirAll(filepath.Dir(path), 0o755)
		}
		if err == nil {
			err = os.WriteFile(path, []byte(content), 0o644)
		}
	}
	if err != nil {
		h.t.Fatal(err)
	}
	return dir
}

// Using makes the host's commands run another copy of `belay`.
func (h *Host) Using(binary string) { h.binary = binary }
