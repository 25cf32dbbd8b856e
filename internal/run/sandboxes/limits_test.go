package sandboxes

import (
	"testing"

	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

func TestChosenLimits(t *testing.T) {
	for _, c := range []struct {
		memory, cpus string
		want         sandbox.Limits
		reason       string
	}{
		{},
		{memory: "8GiB", cpus: "0.5", want: sandbox.Limits{Memory: 8 << 30, CPUs: 0.5}},
		{memory: " 6 gb", want: sandbox.Limits{Memory: 6e9}},
		{memory: "8", reason: "bad_setting"},
		{memory: "lots", reason: "bad_setting"},
		{cpus: "200%", reason: "bad_setting"},
		{cpus: "NaN", reason: "bad_setting"},
	} {
		t.Setenv("BELAY_SANDBOX_MEMORY", c.memory)
		t.Setenv("BELAY_SANDBOX_CPUS", c.cpus)
		if got, err := chosenLimits(sandbox.Limits{}); got != c.want || tool.Reason(err) != c.reason {
			t.Errorf("%+v gave %+v, %v", c, got, err)
		}
	}
}
