//go:build linux

package sandbox_test

import (
	"bufio"
	"context"
	"fmt"
	"image"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/belay-host/belay/internal/testing/sandboxtest"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened:", what)
		}
	}
}

func TestAKilledPartFailsClosedAndRecovers(t *testing.T) {
	rt, ctx := sandboxtest.Runtime(t), t.Context()
	work, state := t.TempDir(), t.TempDir()
	t.Cleanup(func() { _ = exposeAll(state) })
	view := rt.View(work, state+"/upper")
	defer view.Close()
	spec := sandbox.Spec{Name: "test", Mounts: []sandbox.Mount{{Source: work, View: view, Target: "/work", Writable: true}}}

	var staged string
	for _, part := range []string{"containerd --config", "belay-guest serve", "belay-guest reap", " keep"} {
		box := sandboxtest.Box(t, rt, spec)
		staged += "x"
		prints(t, box, `printf x >> /work/log; cat /work/log`, staged)
		p := must(box.Exec(ctx, sandbox.Command{Argv: []string{"sleep", "999"}}))
		sandboxtest.Kill(t, os.Getpid(), part)

		if _, err := p.Wait(ctx); tool.Reason(err) != "sandbox_died" {
			t.Errorf("after killing %q, Wait gave %v", part, err)
		}
		if _, err := box.Exec(ctx, sandbox.Command{Argv: []string{"true"}}); tool.Reason(err) != "sandbox_died" {
			t.Errorf("after killing %q, Exec gave %v", part, err)
		}
		_ = box.Close()
		for _, command := range sandboxtest.Descendants(os.Getpid()) {
			if command == "sleep 999" {
				t.Errorf("after killing %q, the command still runs", part)
			}
		}
	}
	prints(t, sandboxtest.Box(t, rt, spec), `cat /work/log`, staged)
}

// TestMain is also the host that TestAKilledHostLeavesNothing kills.
func TestMain(m *testing.M) {
	dir := os.Getenv("DOOMED_HOST")
	if dir == "" {
		os.Exit(m.Run())
	}
	ctx := context.Background()
	rt := must(sandbox.Start(ctx, sandbox.Config{Dir: dir, Guest: os.Args[1]}))
	mount := sandbox.Mount{Source: os.Args[2], View: rt.View(os.Args[2], dir+"/upper"), Writable: true}
	box := must(rt.Create(ctx, sandbox.Spec{Name: "doomed", Display: image.Pt(320, 240), Mounts: []sandbox.Mount{mount}}))
	must(box.Exec(ctx, sandbox.Command{Argv: []string{"sh", "-c", "trap '' TERM HUP; setsid sleep 999"}}))
	fmt.Println("ready")
	_, _ = io.Copy(io.Discard, os.Stdin)
	_ = rt.Close()
}

func TestAKilledHostLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	t.Cleanup(func() { _ = exposeAll(dir) })
	host := exec.CommandContext(t.Context(), must(os.Executable()), sandboxtest.Guest(t), t.TempDir())
	host.Env, host.Stderr = append(os.Environ(), "DOOMED_HOST="+dir), os.Stderr
	defer must(host.StdinPipe()).Close()
	out := must(host.StdoutPipe())
	if err := host.Start(); err != nil {
		t.Fatal(err)
	}
	must(bufio.NewReader(out).ReadString('\n'))
	processes := sandboxtest.Descendants(host.Process.Pid)
	prefix, _, _ := strings.Cut(string(must(os.ReadFile(dir+"/cgroups"))), "\n")
	cgroups := func() (found []string) {
		_ = filepath.WalkDir("/sys/fs/cgroup", func(path string, d os.DirEntry, err error) error {
			if err == nil && strings.HasPrefix(d.Name(), prefix) {
				found = append(found, path)
			}
			return nil
		})
		return found
	}
	if len(processes) < 8 || os.Geteuid() == 0 && len(cgroups()) == 0 {
		t.Fatalf("before the kill there are the processes %v and the cgroups %v", processes, cgroups())
	}

	_ = host.Process.Signal(syscall.SIGKILL)
	_ = host.Wait()
	for pid, command := range processes {
		eventually(t, "the end of "+command, func() bool {
			stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
			return err != nil || strings.Contains(string(stat), ") Z ")
		})
	}
	for _, cgroup := range cgroups() { // as if a process were slow to end
		straggler := exec.CommandContext(t.Context(), "sleep", "0.5")
		if err := straggler.Start(); err != nil {
			t.Fatal(err)
		}
		go func() { _ = straggler.Wait() }()
		_ = os.WriteFile(cgroup+"/cgroup.procs", fmt.Append(nil, straggler.Process.Pid), 0) // it may have ended
	}
	rt := must(sandbox.Start(t.Context(), sandbox.Config{Dir: dir, Guest: sandboxtest.Guest(t)}))
	defer rt.Close()
	if left := cgroups(); len(left) > 0 {
		t.Errorf("cgroups are left: %v", left)
	}
	if mounts := string(must(os.ReadFile("/proc/self/mountinfo"))); strings.Contains(mounts, dir) || strings.Contains(mounts, "/run/belay") {
		t.Errorf("mounts are left:\n%s", mounts)
	}
}

func TestClosedBoxesLeaveNothing(t *testing.T) {
	rt := sandboxtest.Runtime(t)
	before := len(sandboxtest.Descendants(os.Getpid()))
	box := sandboxtest.Box(t, rt, sandbox.Spec{Name: "test"})
	must(box.Exec(t.Context(), sandbox.Command{Argv: []string{"sleep", "999"}}))
	_ = box.Close()
	eventually(t, "the end of its shim", func() bool { return len(sandboxtest.Descendants(os.Getpid())) == before })
}

func BenchmarkStart(b *testing.B) {
	config := sandbox.Config{Dir: b.TempDir(), Guest: sandboxtest.Guest(b)}
	for b.Loop() {
		rt := must(sandbox.Start(b.Context(), config))
		b.StopTimer()
		_ = rt.Close()
		b.StartTimer()
	}
}

func BenchmarkCreate(b *testing.B) {
	rt := sandboxtest.Runtime(b)
	for _, spec := range []sandbox.Spec{{Name: "plain"}, {Name: "desktop", Display: image.Pt(1280, 800), Bus: true}} {
		b.Run(spec.Name, func(b *testing.B) {
			for b.Loop() {
				box := must(rt.Create(b.Context(), spec))
				b.StopTimer()
				_ = box.Close()
				b.StartTimer()
			}
		})
	}
}

func BenchmarkExec(b *testing.B) {
	box := sandboxtest.Box(b, sandboxtest.Runtime(b), sandbox.Spec{Name: "test"})
	for b.Loop() {
		must(must(box.Exec(b.Context(), sandbox.Command{Argv: []string{"true"}})).Wait(b.Context()))
	}
}
