//go:build linux

package scale_test

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/belay-host/belay/internal/testing/sandboxtest"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

func proc(pid int, file string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file)) // one that has ended uses nothing
	return string(text)
}

func field(text string, n int) int {
	fields := strings.Fields(text)
	if n >= len(fields) {
		return 0
	}
	value, _ := strconv.Atoi(fields[n])
	return value
}

// usage describes what a host holds once its runs have ended and a browser is warm again.
func usage(b *testing.B, h *testenv.Host) string {
	testenv.Until(b, "only the warm browser is left", func() bool { return browsers(h) == 1 })
	time.Sleep(4 * time.Second)
	pid, mounts, daemon := h.PID(), 0, 0
	children := sandboxtest.Descendants(pid)
	for child, line := range children {
		if strings.Contains(line, "containerd --config") {
			mounts, daemon = strings.Count(proc(child, "mountinfo"), "\n"), child
		}
	}
	descriptors, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	megabytes := func(pid int) int { return field(proc(pid, "statm"), 1) * os.Getpagesize() / 1e6 }
	return fmt.Sprintf("host %d MB, containerd %d MB, %d descriptors, %d mounts, %d processes",
		megabytes(pid), megabytes(daemon), len(descriptors), mounts, len(children))
}

// BenchmarkSoak does 5,000 actions in 200 runs, and prints what the host holds along the way.
func BenchmarkSoak(b *testing.B) {
	h, site := testenv.NewHost(b), testenv.NewSite(b, testenv.Pages{"/": counter})
	for run := 1; run <= 200; run++ {
		a := h.Visit(site)
		for n := 1; n <= 25; n++ {
			a.Do("click", "target", `button "Count"`, "expect", tool.Expect{Text: fmt.Sprintf("Count is %d.", n)}).Among(tool.Verified)
		}
		h.Belay("stop", a.Run)
		if run == 10 || run%50 == 0 {
			fmt.Printf("after %d runs: %s\n", run, usage(b, h))
		}
	}
}

// BenchmarkIdle reports the processor time that a host and all its children use
// in half a minute, with a warm browser and after giving it back.
func BenchmarkIdle(b *testing.B) {
	h := testenv.NewHost(b)
	h.Env = append(h.Env, "BELAY_WARM_BROWSER=50s")
	h.Belay("stop", h.Agent("--site", "site.test").Run)
	ticks := func() (n int) {
		all := sandboxtest.Descendants(h.PID())
		all[h.PID()] = ""
		for pid := range all {
			stat := proc(pid, "stat")
			stat = stat[strings.LastIndex(stat, ")")+1:]
			n += field(stat, 11) + field(stat, 12)
		}
		return n
	}
	for warm, unit := range []string{"warm-cpu-ms", "cold-cpu-ms"} {
		testenv.Until(b, "the host is at rest", func() bool { return browsers(h) == 1-warm })
		time.Sleep(10 * time.Second)
		before := ticks()
		time.Sleep(30 * time.Second)
		b.ReportMetric(float64(ticks()-before)*10, unit)
	}
}
