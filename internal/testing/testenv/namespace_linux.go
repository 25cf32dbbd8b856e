package testenv

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// InNamespace reports whether the test has a namespace of its own, of the kind
// unix.CLONE_NEWNS or unix.CLONE_NEWNET. If not, it runs the test again in one,
// with args. Such a network has only loopback.
func InNamespace(t *testing.T, kind uintptr, args ...string) bool {
	t.Helper()
	const inside = "BELAY_TEST_NAMESPACE"
	if os.Getenv(inside) != "" {
		if kind == unix.CLONE_NEWNET {
			raiseLoopback(t)
		}
		return true
	}
	only := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", slices.Concat([]string{"-test.run=" + only, "-test.timeout=10m"}, args)...)
	cmd.Env = append(os.Environ(), inside+"=1", "BELAY="+Binary(t))
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: kind}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags: unix.CLONE_NEWUSER | kind, AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN},
			UidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}},
		}
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return false
}

func raiseLoopback(t *testing.T) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	Must(t, err)
	defer func() { _ = unix.Close(fd) }()
	loopback, err := unix.NewIfreq("lo")
	Must(t, err)
	loopback.SetUint16(unix.IFF_UP)
	Must(t, unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, loopback))
}
