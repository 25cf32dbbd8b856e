//go:build linux

package sandbox_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/belay-host/belay/internal/testing/sandboxtest"
)

// TestRootless runs this package's tests again as a user who has no entry in
// /etc/subuid, or anywhere else.
func TestRootless(t *testing.T) {
	if os.Geteuid() != 0 {
		return // every other test has just run rootless
	}
	const user = 54321
	dir := must(os.MkdirTemp("", "rootless"))
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	for name, from := range map[string]string{"test": must(os.Executable()), "guest": sandboxtest.Guest(t)} {
		if err := os.WriteFile(filepath.Join(dir, name), must(os.ReadFile(from)), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Chown(dir, user, user); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), filepath.Join(dir, "test"), "-test.run=^Test", "-test.skip=Dishonest|SSH|/random", "-test.timeout=3m")
	cmd.Dir = dir
	cmd.Env = []string{"PATH=/usr/bin:/bin", "TMPDIR=" + dir, sandboxtest.GuestVariable + "=" + filepath.Join(dir, "guest")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
