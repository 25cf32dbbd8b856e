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

// BenchmarkGrowthStaging times commands over what is staged.
func BenchmarkGrowthStaging(b *testing.B) {
	h := testenv.NewHost(b)
	sizes := []int{200, 20_000}
	agents := map[int]*testenv.Agent{}
	for _, files := range sizes {
		agents[files] = h.Agent("--write", h.Folder(fmt.Sprint("project", files), map[string]string{"a.txt": "a"}), "--shell")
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
	times.report(b)
}

// BenchmarkGrowthApply times the apply of an installation, and a plain copy of it.
func BenchmarkGrowthApply(b *testing.B) {
	h, times := testenv.NewHost(b), timings{}
	sh := func(script string) {
		if out, err := exec.Command("sh", "-ec", script).CombinedOutput(); err != nil {
			b.Fatalf("%v\n%s", err, out)
		}
	}
	for round := range 5 {
		for _, files := range []int{2_000, 20_000} {
			dir := h.Folder(fmt.Sprint("project", files, "-", round), map[string]string{"a.txt": "a"})
			a := h.Agent("--write", dir, "--shell")
			a.Do("shell", "command", install(files)).Worked()
			sh("sync")
			times.take(fmt.Sprint("apply-", files), func() { h.Belay("apply", a.Run, "--yes") })
			time.Sleep(time.Second) // the host deletes its own copies meanwhile
			sh("sync")
			times.take(fmt.Sprint("cp-", files), func() { sh(fmt.Sprintf("cp -a %s %[1]s.copy; sync", dir)) })
		}
	}
	times.report(b)
}
