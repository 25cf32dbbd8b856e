package sandboxes

import (
	"os"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

// chosenLimits fills in what the person has set, where a sandbox has no limit of its own.
func chosenLimits(l sandbox.Limits) (sandbox.Limits, error) {
	if text := strings.TrimSpace(os.Getenv("BELAY_SANDBOX_MEMORY")); text != "" && l.Memory == 0 {
		n, err := humanize.ParseBytes(text)
		if err != nil || n < 128<<20 || n > 1<<50 {
			return l, tool.Fail("bad_setting", "BELAY_SANDBOX_MEMORY is %q. Set it to a size of 128MiB or more, such as 8GiB, and run `belay quit`.", text)
		}
		l.Memory = int64(n)
	}
	if text := strings.TrimSpace(os.Getenv("BELAY_SANDBOX_CPUS")); text != "" && l.CPUs == 0 {
		n, err := strconv.ParseFloat(text, 64)
		if valid := n >= 0.1 && n <= 4096; err != nil || !valid {
			return l, tool.Fail("bad_setting", "BELAY_SANDBOX_CPUS is %q. Set it to a number of cores, such as 2 or 0.5, and run `belay quit`.", text)
		}
		l.CPUs = n
	}
	return l, nil
}
