//go:build linux

package files_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/belay-host/belay/internal/testing/sandboxtest"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

func TestKilledMidStep(t *testing.T) {
	h := testenv.NewHost(t)
	work := h.Folder("work", nil)
	a := h.Agent("--write", work, "--shell")
	during := func(name string, kill func()) testenv.Reply {
		reply := make(chan testenv.Reply)
		go func() { reply <- a.Do("shell", "command", "echo 1 > "+name+"; sleep 994; echo 1 > late") }()
		testenv.Until(t, "the command is under way", func() bool { return running(h, "sleep 994") })
		kill()
		return (<-reply).Among(tool.Error)
	}
	for name, line := range (tree{"guest": "belay-guest serve", "containerd": "containerd --config"}) {
		during(name, func() { sandboxtest.Kill(t, h.PID(), line) }).Has("sandbox_died", "created: "+name)
		a.Do("shell", "command", "ls").Worked().Has(name).Lacks("late")
		a.Do("file_read", "path", name).Worked()
	}

	var processes map[int]string
	during("host", func() {
		processes = sandboxtest.Descendants(h.PID())
		h.Kill()
	})
	for pid, line := range processes {
		testenv.Until(t, line+" has gone", func() bool {
			stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
			return err != nil || strings.Contains(string(stat), ") Z ")
		})
	}
	has(t, h.Belay("apply", a.Run, "--yes"), "3 created")
	holds(t, work+"/host", "1\n")
	h.Belay("ledger", "verify")
}

// TestHostKilledDuringApply kills the real host as the first file changes. The
// stage's own test kills a process at every step.
func TestHostKilledDuringApply(t *testing.T) {
	const files = 200
	h, before := testenv.NewHost(t), tree{}
	for i := range files {
		before[fmt.Sprint(i)] = "old\n"
	}
	work := h.Folder("work", before)
	changed := func() (n int) {
		entries, _ := os.ReadDir(work)
		for _, entry := range entries {
			if data, _ := os.ReadFile(work + "/" + entry.Name()); string(data) != "old\n" {
				n++
			}
		}
		return n
	}
	a := h.Agent("--write", work, "--shell")
	a.Do("shell", "command", "for f in *; do echo new > $f; done").Worked()

	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	check(t, err)
	renames := os.NewFile(uintptr(fd), "inotify")
	defer renames.Close()
	_, err = unix.InotifyAddWatch(fd, work, unix.IN_MOVED_TO)
	check(t, err)
	apply := h.Command(t.Context(), "apply", a.Run, "--yes")
	check(t, apply.Start())
	check(t, renames.SetReadDeadline(time.Now().Add(2*time.Minute)))
	_, err = renames.Read(make([]byte, 4096))
	check(t, err)
	h.Kill()
	acknowledged := apply.Wait() == nil
	t.Logf("killed with %d of %d changed", changed(), files)

	h.Belay("runs")
	if n := changed(); n != files && (n != 0 || acknowledged) {
		t.Fatalf("after the restart %d of %d files are new", n, files)
	}
	h.Belay("apply", a.Run, "--yes")
	if n := changed(); n != files {
		t.Fatalf("after a second apply %d of %d files are new", n, files)
	}
}

func TestDoctor(t *testing.T) {
	h := testenv.NewHost(t)
	var checks []struct{ Name, State, Fix string }
	h.JSON(&checks, "doctor")
	limits := map[bool]string{true: "{limits ok }", false: "{limits warn The kernel holds"}[os.Geteuid() == 0]
	has(t, fmt.Sprint(checks), "{sandboxes ok }", "{display ok }", "{staging ok }", "{keychain warn", limits)
	if _, err := os.Stat(h.Dirs().PersonSocket()); err == nil {
		t.Error("it started a host")
	}
	h.Env = append(h.Env, "BELAY_CHROMIUM=/none")
	refused(t, h, "BELAY_CHROMIUM", "doctor")
}

// TestRootless runs these tests again as a user who has no entry in /etc/subuid.
func TestRootless(t *testing.T) {
	if os.Geteuid() != 0 {
		return // they have just run rootless
	}
	const user = 54321
	dir, err := os.MkdirTemp("", "rootless")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	self, err := os.Executable()
	check(t, err)
	belay := testenv.Binary(t)
	check(t, exec.Command("install", "-t", dir, self, belay, belay+"-guest").Run())
	check(t, os.Chown(dir, user, user))
	cmd := exec.CommandContext(t.Context(), filepath.Join(dir, filepath.Base(self)), "-test.run=Files|Staging|Shell|MidStep|Doctor", "-test.timeout=4m")
	cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin", "HOME=" + dir, "BELAY=" + dir + "/belay"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

// BenchmarkGrant times a run's first command with 100,000 files granted, in turn
// with the same for an empty folder and with find over those files.
func BenchmarkGrant(b *testing.B) {
	h, files := testenv.NewHost(b), tree{}
	for i := range 100_000 {
		files[fmt.Sprintf("%d/%d/file-%d.txt", i/1000, i/20, i)] = ""
	}
	large, empty := h.Folder("large", files), h.Folder("empty", nil)
	first := func(dir string) time.Duration {
		start := time.Now()
		a := h.Agent("--write", dir, "--shell")
		a.Do("shell", "argv", []string{"true"}).Worked()
		defer h.Belay("stop", a.Run)
		return time.Since(start)
	}
	first(empty)
	var added, find []time.Duration
	for b.Loop() {
		added = append(added, first(large)-first(empty))
		start := time.Now()
		check(b, exec.Command("find", large).Run())
		find = append(find, time.Since(start))
	}
	for unit, times := range map[string][]time.Duration{"added-ms": added, "find-ms": find} {
		slices.Sort(times)
		b.ReportMetric(float64(times[len(times)/2].Milliseconds()), unit)
	}
}
