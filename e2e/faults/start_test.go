//go:build linux

package faults

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/belay-host/belay/internal/testing/testenv"
)

func TestTwoHostsAtOnce(t *testing.T) {
	const commands = 6 // each finds no host, and starts one
	h := testenv.NewHost(t)
	var starting sync.WaitGroup
	for range commands {
		starting.Go(func() {
			if out, err := h.Try("", "start"); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	starting.Wait()
	first := h.PID()
	testenv.Says(t, h.Refuses("host"), "already running", "belay quit")

	var runs []struct{ Status string }
	h.JSON(&runs, "runs")
	ended := func(r struct{ Status string }) bool { return r.Status != "running" }
	if len(runs) != commands || slices.ContainsFunc(runs, ended) || h.PID() != first {
		t.Fatalf("one host should have all %d runs, and has %v", commands, runs)
	}
	h.Belay("ledger", "verify")
}

func TestASlipIsRefusedAtTheStart(t *testing.T) {
	h := testenv.NewHost(t)
	task := h.Folder("tasks", map[string]string{"task.yaml": "steps:\n  - file_list: {}\n"}) + "/task.yaml"
	for kind, next := range map[string]string{"secret": "secret list", "plugin": "plugin list", "app": "apps", "profile": "profile list"} {
		for _, command := range [][]string{{"start"}, {"run", task}} {
			testenv.Says(t, h.Refuses(append(command, "--"+kind, "tpyo-qq")...), "no_such_"+kind, "tpyo-qq", "`belay "+next+"`")
		}
	}
	if runs := h.Belay("runs", "--json"); strings.TrimSpace(runs) != "[]" {
		t.Fatalf("runs were started: %s", runs)
	}
	h.Belay("quit")
	h.Env = append(h.Env, "BELAY_APPROVAL_EXPIRY=soon")
	testenv.Says(t, h.Refuses("runs"), "BELAY_APPROVAL_EXPIRY", "like 5m")
}
