//go:build linux

package sandbox_test

import (
	"flag"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/sandboxtest"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

var needCgroups = flag.Bool("cgroups", false, "fail unless the kernel holds every limit")

func TestLimitsHoldForTheWholeSandbox(t *testing.T) {
	rt := sandboxtest.Runtime(t)
	if *needCgroups && rt.Limits() != nil {
		t.Fatal(rt.Limits())
	}
	lacks := func(limit string) bool {
		return slices.ContainsFunc(rt.Limits(), func(s string) bool { return strings.HasPrefix(s, limit) })
	}
	// As the browser's is: no process in it has a limit of its own.
	spec := sandbox.Spec{Name: "small", NestedSandbox: true, Limits: sandbox.Limits{Memory: 200 << 20}}
	const hold = `/usr/bin/python3 -c 'import time; x = b"x" * (80 << 20); time.sleep(120)'`

	for name, script := range map[string]string{
		"processes":           hold + "& " + hold + "& " + hold + "& wait -n",
		"files and a process": "head -c 80M /dev/zero >/tmp/a; head -c 60M /dev/zero >~/b; " + hold + "; exit $?",
	} {
		t.Run("memory in "+name, func(t *testing.T) {
			neighbour, box := sandboxtest.Box(t, rt, spec), sandboxtest.Box(t, rt, spec)
			code, err := must(box.Exec(t.Context(), sandbox.Command{Argv: []string{"bash", "-c", script}, Quiet: true})).Wait(t.Context())
			if lacks("memory") {
				if tool.Reason(err) != "sandbox_died" || !strings.Contains(err.Error(), "more than its 200 MiB of memory") {
					t.Errorf("exit %d, %v", code, err)
				}
			} else if code != 137 || err != nil {
				t.Errorf("exit %d, %v", code, err)
			}
			prints(t, neighbour, "echo well", "well")
		})
	}
	t.Run("memory that is shared counts once", func(t *testing.T) {
		prints(t, sandboxtest.Box(t, rt, spec), `/usr/bin/python3 -c '
import os, time
x = b"x" * (80 << 20)
os.fork(); os.fork(); time.sleep(0.5)'; echo $?`, "0")
	})
	if lacks("CPU") {
		return
	}
	t.Run("CPU time", func(t *testing.T) {
		box := sandboxtest.Box(t, rt, sandbox.Spec{Name: "slow", Limits: sandbox.Limits{CPUs: 0.2}})
		out, _ := sandboxtest.Shell(t, box, `TIMEFORMAT=%P; time timeout 1.5 sh -c 'while :; do :; done'`)
		if percent, err := strconv.ParseFloat(strings.TrimSpace(out), 64); err != nil || percent > 30 {
			t.Errorf("a fifth of a core allowed %q percent", out)
		}
	})
}
