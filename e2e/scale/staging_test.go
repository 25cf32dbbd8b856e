//go:build linux

package scale_test

import (
	"fmt"
	"os/exec"
	"testing"
	"time"

	"github.com/belay-host/belay/internal/testing/testenv"
)

// install writes files as a package manager does: ten of 4 KB to a folder.
func install(files int) string {
	return fmt.Sprintf(`perl -e 'mkdir "node_modules"; for (1..%d) { $d = "node_modules/p" . int($_/10); mkdir $d; open F, ">$d/f$_.js"; print F "$_;" x 800 }'`, files)
}

// BenchmarkGrowthStaging times commands over what is staged, and its apply against a copy and a sync.
func BenchmarkGrowthStaging(b *testing.B) {
	h := testenv.NewHost(b)
	sizes := []int{200, 2_000, 20_000}
	agents, dirs := map[int]*testenv.Agent{}, map[int]string{}
	for _, files := range sizes {
		dirs[files] = h.Folder(fmt.Sprint("project", files), map[string]string{"a.txt": "a"})
		agents[files] = h.Agent("--write", dirs[files], "--shell")
		agents[files].Do("shell", "command", install(files)).Worked()
	}
	times := timings{}
	for round := range 30 {
		for _, files := range sizes {
			times.take(fmt.Sprint("read-", files), func() { agents[files].Do("shell", "command", "cat a.txt").Worked() })
			times.take(fmt.Sprint("write-", files), func() {
				agents[files].Do("shell", "command", fmt.Sprintf("echo > new%d", round)).Has(fmt.Sprint("created: new", round))
			})
		}
	}
	sh := func(script string) {
		if out, err := exec.Command("sh", "-ec", script).CombinedOutput(); err != nil {
			b.Fatalf("%v\n%s", err, out)
		}
	}
	for _, files := range sizes {
		sh("sync")
		time.Sleep(100 * time.Millisecond)
		times.take(fmt.Sprint("apply-", files), func() { h.Belay("apply", agents[files].Run, "--yes") })
		sh("sync")
		times.take(fmt.Sprint("cp-", files), func() { sh(fmt.Sprintf("cp -a %s %[1]s.copy; sync", dirs[files])) })
	}
	times.report(b)
}
