package guest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/belay-host/belay/sandbox/internal/keeper"
	"github.com/belay-host/belay/sandbox/internal/wire"
)

// Main runs the stage that args name.
func Main(args []string) error {
	if len(args) > 0 {
		switch args[0] {
		case keeper.Command:
			return keeper.Main(args)
		case "init":
			return boot(args[1:])
		case "reap":
			return reap(args[1:])
		case "confine":
			return report(os.NewFile(3, "host"), confine(slices.Contains(args, "nested")))
		case "serve":
			return serve()
		case "ssh":
			return ssh(args[1:])
		case "tend":
			return tend()
		}
	}
	return errors.New("only Belay starts this program")
}

// report tells the host why the sandbox did not start.
func report(host *os.File, err error) error {
	return errors.Join(err, wire.Send(host, wire.Reply{Error: err.Error()}))
}

func boot(args []string) error {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: wire.ControlPath})
	if err != nil {
		return err
	}
	host, err := conn.File()
	if err != nil {
		return err
	}
	server := exec.Command(wire.GuestPath, append([]string{"confine"}, args...)...)
	server.ExtraFiles = []*os.File{host}
	server.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: wire.UID, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: wire.UID, HostID: os.Getgid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_SETPCAP},
	}
	if err := server.Start(); err != nil {
		return report(host, fmt.Errorf("make a user namespace: %w", err))
	}
	return report(host, become("reap", strconv.Itoa(server.Process.Pid)))
}

// become drops every capability and execs the next stage. Capabilities belong to
// a thread, and exec leaves only the thread that called it.
func become(args ...string) error {
	runtime.LockOSThread()
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return fmt.Errorf("drop capabilities: %w", err)
	}
	return unix.Exec(wire.GuestPath, append([]string{"belay-guest"}, args...), os.Environ())
}

func reap(args []string) error {
	shield()
	for {
		pid, err := syscall.Wait4(-1, nil, 0, nil)
		if errors.Is(err, unix.ECHILD) || slices.Contains(args, strconv.Itoa(pid)) {
			return nil
		}
	}
}

// shield keeps the commands, which run as the same user, from reading this
// process or ending it by a stray signal. Handlers, unlike ignored signals, are
// not inherited.
func shield() {
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	signal.Notify(make(chan os.Signal, 1), unix.SIGTERM, unix.SIGINT, unix.SIGHUP, unix.SIGQUIT)
}

func confine(nested bool) error {
	runtime.LockOSThread()
	for capability := uintptr(0); ; capability++ {
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); errors.Is(err, unix.EINVAL) {
			break
		} else if err != nil {
			return fmt.Errorf("drop capabilities: %w", err)
		}
	}
	if !nested {
		if err := forbidNamespaces(); err != nil {
			return fmt.Errorf("forbid namespaces: %w", err)
		}
	}
	return become("serve")
}

// forbidNamespaces takes back what the container's seccomp profile had to allow
// for boot. That profile admits one architecture and refuses clone3, and the
// other namespaces need a capability, so one flag of one call is all there is.
func forbidNamespaces() error {
	const number, firstArgument = 0, 16 // offsets in seccomp_data, little-endian
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: number},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_CLONE, Jf: 3},
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: firstArgument},
		{Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, K: unix.CLONE_NEWUSER, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}
