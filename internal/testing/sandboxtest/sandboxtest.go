// Package sandboxtest starts real sandboxes for tests.
package sandboxtest

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/sandbox"
)

// GuestVariable names the environment variable that, if set, holds the path of
// a belay-guest to use in place of building one.
const GuestVariable = "BELAY_TEST_GUEST"

var build = sync.OnceValues(func() (string, error) {
	if path := os.Getenv(GuestVariable); path != "" {
		return path, nil
	}
	// One place for each package under test, where go build finds it up to date.
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir, _ := os.Getwd()
	sum := sha256.Sum256([]byte(dir))
	path := filepath.Join(cache, "belay-test", fmt.Sprintf("guest-%x", sum[:4]))
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "github.com/belay-host/belay/cmd/belay-guest")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the guest: %w\n%s", err, out)
	}
	return path, nil
})

// Guest returns the path of a belay-guest built from this module.
func Guest(t testing.TB) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Runtime starts a runtime that ends with the test: the local one, unless
// [testenv.EngineVariable] names another.
func Runtime(t testing.TB) *sandbox.Runtime {
	t.Helper()
	if command := testenv.Engine(t); len(command) > 0 {
		return Remote(t, command)
	}
	return start(t, sandbox.Config{Dir: t.TempDir(), Guest: Guest(t)})
}

// Remote is [Runtime] for the engine that a command leads to.
func Remote(t testing.TB, command []string) *sandbox.Runtime {
	t.Helper()
	return start(t, sandbox.Config{Name: "test", Command: command, Version: testenv.Version(t)})
}

func start(t testing.TB, c sandbox.Config) *sandbox.Runtime {
	t.Helper()
	rt, err := sandbox.Start(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = rt.Close() })
	return rt
}

// Box creates a box that ends with the test.
func Box(t testing.TB, rt *sandbox.Runtime, spec sandbox.Spec) *sandbox.Box {
	t.Helper()
	box, err := rt.Create(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = box.Close() })
	return box
}

// Shell runs a script in a box and returns all that it printed, and its exit code.
func Shell(t testing.TB, box *sandbox.Box, script string) (output string, code int) {
	t.Helper()
	p, err := box.Exec(t.Context(), sandbox.Command{Argv: []string{"bash", "-c", "exec 2>&1\n" + script}})
	if err != nil {
		t.Fatal(err)
	}
	_ = p.Stdin.Close()
	defer context.AfterFunc(t.Context(), func() { _ = p.Kill() })()
	out, _ := io.ReadAll(p.Stdout)
	if code, err = p.Wait(t.Context()); err != nil {
		t.Fatalf("%v, after: %s", err, out)
	}
	return string(out), code
}
