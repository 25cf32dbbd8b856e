//go:build linux

package sandbox_test

import (
	"testing"

	"github.com/belay-host/belay/internal/testing/sandboxtest"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/sandbox"
)

// TestConformance is for the local engine, or the one that BELAY_TEST_ENGINE names.
func TestConformance(t *testing.T) { conformance(t, sandboxtest.Runtime) }

func TestConformanceOverSSH(t *testing.T) {
	conformance(t, func(t testing.TB) *sandbox.Runtime { return sandboxtest.Remote(t, testenv.NewSSHD(t).Command()) })
}

// conformance is what every engine must do.
func conformance(t *testing.T, start func(testing.TB) *sandbox.Runtime) {
	t.Setenv("CLOUD_TOKEN", "marmot")
	rt := start(t)
	for name, test := range map[string]func(*testing.T, *sandbox.Runtime){
		"box": testBox, "view": testView, "home and ports": testHomeAndPorts,
		"programs on files": testProgramsOnFiles, "changes from outside": testChangesFromOutside, "random changes": testRandomChanges,
	} {
		t.Run(name, func(t *testing.T) { test(t, rt) })
	}
}
