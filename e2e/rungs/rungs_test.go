// Package rungs_test drives connectors and plugins through the real binary.
package rungs_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
)

type args = map[string]any

func newHost(t *testing.T) *testenv.Host {
	t.Helper()
	h := testenv.NewHost(t)
	h.Env = append(h.Env, testapp.Keyring(t).Env)
	return h
}

// code copies the test plugins to a folder that a sandbox may be given.
func code(t *testing.T, h *testenv.Host) string {
	t.Helper()
	dir := filepath.Join(h.Dir, "code")
	if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	return dir
}

func call(a *testenv.Agent, capability string, with args) testenv.Reply {
	return a.Do("call", "capability", capability, "args", with)
}

// approved makes a call that must ask exactly once, and says yes.
func approved(h *testenv.Host, a *testenv.Agent, capability string, with args) testenv.Reply {
	id := call(a, capability, with).Pending()
	h.Belay("approve", id)
	return a.Do("wait", "approval", id)
}

// events returns the data of a run's events of one kind, oldest first.
func events[T any](t *testing.T, h *testenv.Host, run, kind string) []T {
	t.Helper()
	var all []ledger.Event
	h.JSON(&all, "ledger", "show", run, "--kind", kind)
	data := make([]T, len(all))
	for i, e := range slices.Backward(all) {
		if err := json.Unmarshal(e.Data, &data[len(all)-1-i]); err != nil {
			t.Fatal(err)
		}
	}
	return data
}

func unknownWrites(h *testenv.Host) (writes []event.Write) {
	h.JSON(&writes, "writes")
	return writes
}

func prompts(h *testenv.Host, a *testenv.Agent) int {
	var runs []event.Run
	h.JSON(&runs, "runs")
	return runs[slices.IndexFunc(runs, func(r event.Run) bool { return r.ID == a.Run })].Prompts
}

// has asserts that text holds each part, whatever the spacing of its columns.
func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), part) {
			t.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

// refused returns what a command that must fail printed.
func refused(t *testing.T, h *testenv.Host, command ...string) string {
	t.Helper()
	out, err := h.Try("", command...)
	if err == nil {
		t.Fatalf("belay %s worked:\n%s", strings.Join(command, " "), out)
	}
	return out
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
