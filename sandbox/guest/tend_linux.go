package guest

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/belay-host/belay/sandbox/internal/wire"
)

// tend runs one command and stays until the last of its descendants has gone.
func tend() error {
	shield()
	unix.CloseOnExec(3)
	link := os.NewFile(3, "link")
	var r wire.Request
	if err := wire.Receive(link, wire.MaxRequest, &r); err != nil {
		return err
	}
	// Started first: once the command has used up the process limit, there may be
	// no new thread to be had.
	go func() {
		_, _ = io.Copy(io.Discard, link)
		for {
			killBelow(os.Getpid())
			time.Sleep(10 * time.Millisecond) // and again, for those forked meanwhile
		}
	}()
	command, err := start(r)
	if err != nil {
		return wire.Send(link, failure(err))
	}
	_ = wire.Send(link, wire.Reply{})
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if errors.Is(err, unix.ECHILD) {
			return nil
		}
		if pid == command {
			event := wire.Event{Code: status.ExitStatus(), Others: hasChildren()}
			if status.Signaled() {
				event.Code = 128 + int(status.Signal())
			}
			_ = wire.Send(link, event)
		}
	}
}

func start(r wire.Request) (pid int, err error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return 0, err
	}
	if err := os.Chdir(cmp.Or(r.Path, wire.Home)); err != nil {
		return 0, err
	}
	for _, variable := range r.Env {
		if path, ok := strings.CutPrefix(variable, "PATH="); ok {
			_ = os.Setenv("PATH", path)
		}
	}
	// When memory runs out, the kernel takes a command before the guest.
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 1, 0, 0, 0)
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("300"), 0)
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	for resource, limit := range map[int]uint64{unix.RLIMIT_DATA: r.Limits.Data, unix.RLIMIT_NPROC: r.Limits.Processes} {
		var now unix.Rlimit
		if limit == 0 || unix.Getrlimit(resource, &now) != nil {
			continue
		}
		limit = min(limit, now.Max)
		if err := unix.Setrlimit(resource, &unix.Rlimit{Cur: limit, Max: limit}); err != nil {
			return 0, err
		}
	}
	cmd := exec.Command(r.Argv[0], r.Argv[1:]...)
	cmd.Env = r.Env
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: r.TTY}
	if r.Pipe {
		pipe := os.NewFile(4, "pipe")
		defer pipe.Close()
		cmd.ExtraFiles = []*os.File{pipe, pipe}
	}
	if r.Renames {
		err = startWatched(cmd)
	} else {
		err = cmd.Start()
	}
	if err != nil {
		return 0, err
	}
	_, _, _ = os.Stdin.Close(), os.Stdout.Close(), os.Stderr.Close()
	return cmd.Process.Pid, nil
}

// hasChildren collects those that have exited and reports whether any is left.
func hasChildren() bool {
	for {
		if pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); pid <= 0 {
			return err == nil
		}
	}
}

// killBelow kills the descendants of root, parents first.
func killBelow(root int) {
	entries, _ := os.ReadDir("/proc")
	children := map[int][]int{}
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		// "pid (name) state parent ...", where the name may hold anything.
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 1 {
			parent, _ := strconv.Atoi(string(fields[1]))
			children[parent] = append(children[parent], pid)
		}
	}
	for queue := children[root]; len(queue) > 0; queue = queue[1:] {
		_ = unix.Kill(-queue[0], unix.SIGKILL) // its group at once, if it leads one
		_ = unix.Kill(queue[0], unix.SIGKILL)
		queue = append(queue, children[queue[0]]...)
		delete(children, queue[0])
	}
}
