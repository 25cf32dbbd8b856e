package testenv

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// EngineVariable names the environment variable that, if set, gives every test's
// sandboxes another engine: "ssh" for that of [SSHD], or else the words of a command.
const EngineVariable = "BELAY_TEST_ENGINE"

// Engine returns the command that [EngineVariable] asks for, or nil.
func Engine(t testing.TB) []string {
	t.Helper()
	if words := os.Getenv(EngineVariable); words != "ssh" {
		return strings.Fields(words)
	}
	return NewSSHD(t).Command()
}

// SSHD is a real sshd, whose one user cannot see the test's folders.
type SSHD struct {
	Address string
	PID     int
	config  string
}

// NewSSHD starts one that ends with the test. That takes root.
func NewSSHD(t testing.TB) *SSHD {
	t.Helper()
	if os.Geteuid() != 0 && os.Getenv("CI") == "" {
		t.Skip("only root can run an engine as another user")
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	dir := t.TempDir()
	s := &SSHD{Address: free.Addr().String(), config: filepath.Join(dir, "config")}
	_, port, _ := net.SplitHostPort(s.Address)
	cmd := exec.Command(filepath.Join(Root(t), "scripts", "sshd"), dir, filepath.Dir(Binary(t)), port)
	log, err := os.Create(filepath.Join(dir, "log"))
	Must(t, err)
	defer log.Close()
	cmd.Stderr = log
	Must(t, free.Close())
	Must(t, cmd.Start())
	s.PID = cmd.Process.Pid
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	Until(t, "sshd listens", func() bool {
		if len(exited) > 0 {
			said, _ := os.ReadFile(log.Name())
			t.Fatalf("sshd: %v\n%s", <-exited, bytes.TrimSpace(said))
		}
		conn, err := net.Dial("tcp", s.Address)
		return err == nil && conn.Close() == nil
	})
	return s
}

// SSH returns the command that logs in, with more of ssh's options.
func (s *SSHD) SSH(options ...string) []string {
	return append(append([]string{"ssh", "-F", s.config}, options...), "engine")
}

// Command returns the command that leads to its engine.
func (s *SSHD) Command(options ...string) []string {
	return append(s.SSH(options...), "belay", "engine", "serve")
}

// Version returns the version of [Binary].
func Version(t testing.TB) string {
	t.Helper()
	out, err := exec.Command(Binary(t), "--version").Output()
	Must(t, err)
	return strings.TrimSpace(strings.TrimPrefix(string(out), "belay version "))
}

// AddEngine adds an engine to the host's list.
func (h *Host) AddEngine(name string, command []string) {
	h.t.Helper()
	h.Belay(append([]string{"engine", "add", name, "--"}, command...)...)
}
