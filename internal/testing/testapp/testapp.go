// Package testapp starts real applications on loopback for tests: DokuWiki,
// Gitea, Node-RED, WordPress, phpMyAdmin, JupyterLab, code-server and a
// keychain. Each is private to the test that asked for it, stops when that test
// ends, and has methods that read the server's own state, so that a test checks
// what happened and not what a reply claims.
package testapp

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// The account that each application has. The password breaks whatever forgets
// to encode it for a form, JSON or HTML.
const (
	User     = "alice"
	Password = `Zé&bra="4 2"<ü>'+%41\ok` //nolint:gosec // It guards only throwaway servers.
)

const startTimeout = 3 * time.Minute

// Server is where an application listens.
type Server struct {
	Host string // 127.0.0.1:PORT
	URL  string // http://127.0.0.1:PORT
}

// serve runs the command that prepare returns for a free address, until the
// test ends. It returns once a GET of path is answered.
func serve(t testing.TB, path string, prepare func(Server) *exec.Cmd) Server {
	t.Helper()
	for attempt := 1; ; attempt++ {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		must(t, err)
		host := listener.Addr().String()
		must(t, listener.Close())
		server := Server{Host: host, URL: "http://" + host}
		p := start(t, prepare(server))
		if p.await(t, func() bool { return answers(t.Context(), server.URL+path) }) {
			return server
		}
		if attempt == 3 { // another process may have taken the port
			t.Fatalf("%s exited:\n%s", p.name, p.output())
		}
	}
}

func answers(ctx context.Context, url string) bool {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	status, _, err := send(ctx, http.MethodGet, url, "", nil)
	return err == nil && status == http.StatusOK
}

func send(ctx context.Context, method, url, authorization string, body io.Reader) (status int, reply []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, method, url, body)
	if err != nil {
		return 0, nil, err
	}
	request.Close = true
	request.Header.Set("Content-Type", "application/json")
	if authorization != "" {
		request.Header.Set("Authorization", authorization)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	reply, err = io.ReadAll(response.Body)
	return response.StatusCode, reply, err
}

type process struct {
	name, log string
	exited    chan struct{}
}

// start runs cmd, and ends it and its children with the test.
func start(t testing.TB, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{name: filepath.Base(cmd.Path), log: filepath.Join(t.TempDir(), "log"), exited: make(chan struct{})}
	log, err := os.Create(p.log)
	must(t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	isolate(cmd)
	must(t, cmd.Start())
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // it ends by being killed
	}()
	t.Cleanup(func() {
		killTree(cmd.Process)
		<-p.exited
	})
	return p
}

// await reports whether ready came to hold before the process exited.
func (p *process) await(t testing.TB, ready func() bool) bool {
	t.Helper()
	for deadline := time.After(startTimeout); !ready(); {
		select {
		case <-p.exited:
			return false
		case <-deadline:
			t.Fatalf("%s was not ready after %s:\n%s", p.name, startTimeout, p.output())
		case <-time.After(25 * time.Millisecond):
		}
	}
	return true
}

func (p *process) output() string {
	text, err := os.ReadFile(p.log)
	if err != nil {
		return err.Error()
	}
	return string(text[max(0, len(text)-4000):])
}

// command returns a command that outlives the test's context, which ends
// before the test's cleanups have run.
func command(t testing.TB, name string, args ...string) *exec.Cmd {
	return exec.CommandContext(context.WithoutCancel(t.Context()), name, args...)
}

// output runs cmd and returns what it printed.
func output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout))
}

// tempDir is t.TempDir with a path short enough for sockets, and with no
// failure if a dying child still writes to it.
func tempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "testapp") //nolint:usetesting // See above.
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func write(t testing.TB, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

// need fails the test if a part of the larger applications is not installed.
func need(t testing.TB, path string) {
	t.Helper()
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("run `scripts/deps prompts`: %v", err)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
