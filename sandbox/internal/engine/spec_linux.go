package engine

import (
	"fmt"
	"os"
	"slices"

	"github.com/containerd/containerd/v2/contrib/seccomp"
	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"

	"github.com/belay-host/belay/sandbox/internal/wire"
)

func (t *task) spec(c Container) *specs.Spec {
	if Rootless() {
		c.UID, c.GID = 0, 0 // the only user in the keeper's namespace
	}
	// The kernel lets user 0 be mapped into a nested namespace only by a holder
	// of this capability. Process 1 drops it as soon as it has done that.
	capabilities := &specs.LinuxCapabilities{}
	if c.UID == 0 {
		one := []string{"CAP_SETFCAP"}
		capabilities = &specs.LinuxCapabilities{Bounding: one, Permitted: one, Effective: one}
	}
	var files unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &files)
	s := &specs.Spec{
		Version:  "1.0.2",
		Hostname: "belay",
		Root:     &specs.Root{Path: t.dir + "/root", Readonly: true},
		Mounts:   t.mounts(c),
		Process: &specs.Process{
			Args:            []string{wire.GuestPath, "init"},
			Env:             []string{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=" + wire.Home, "GOMAXPROCS=2"},
			Cwd:             "/",
			User:            specs.User{UID: uint32(c.UID), GID: uint32(c.GID), Umask: new(uint32(0o022))},
			Capabilities:    capabilities,
			NoNewPrivileges: true,
			Rlimits: []specs.POSIXRlimit{
				{Type: "RLIMIT_NOFILE", Soft: min(files.Max, 8192), Hard: min(files.Max, 8192)},
				{Type: "RLIMIT_CORE"},
			},
		},
		Linux: &specs.Linux{
			Namespaces: []specs.LinuxNamespace{
				{Type: specs.PIDNamespace}, {Type: specs.MountNamespace}, {Type: specs.NetworkNamespace},
				{Type: specs.IPCNamespace}, {Type: specs.UTSNamespace},
			},
			RootfsPropagation: "rprivate",
			Sysctl:            map[string]string{"net.ipv4.ip_unprivileged_port_start": "0"}, // its ports are its own
			MaskedPaths: []string{
				"/proc/acpi", "/proc/asound", "/proc/interrupts", "/proc/kcore", "/proc/keys", "/proc/kmsg",
				"/proc/latency_stats", "/proc/sched_debug", "/proc/scsi", "/proc/timer_list", "/proc/timer_stats",
				"/sys/firmware", "/sys/devices/virtual/dmi", "/sys/devices/virtual/powercap",
			},
			ReadonlyPaths: []string{"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"},
		},
	}
	if c.Nested {
		s.Process.Args = append(s.Process.Args, "nested")
	}
	s.Linux.Seccomp = profile(c.Nested)
	t.engine.cgroups.limit(s.Linux, t.id, c)
	return s
}

// profile is containerd's default, for the native architecture alone and with
// no exotic sockets. It allows clone with any flags, which the guest needs once
// and then forbids, unless the sandbox holds a program with a sandbox of its own.
func profile(nested bool) *specs.LinuxSeccomp {
	p := seccomp.DefaultProfile(&specs.Spec{Process: &specs.Process{Capabilities: &specs.LinuxCapabilities{}}})
	p.Architectures = nil
	families := []uint64{unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK}
	p.Syscalls = slices.DeleteFunc(p.Syscalls, func(rule specs.LinuxSyscall) bool {
		return slices.Equal(rule.Names, []string{"clone"}) || slices.Equal(rule.Names, []string{"socket"})
	})
	for _, family := range families {
		p.Syscalls = append(p.Syscalls, specs.LinuxSyscall{
			Names: []string{"socket"}, Action: specs.ActAllow,
			Args: []specs.LinuxSeccompArg{{Value: family, Op: specs.OpEqualTo}},
		})
	}
	more := []string{"clone"}
	if nested {
		more = append(more, "unshare", "chroot")
	}
	p.Syscalls = append(p.Syscalls, specs.LinuxSyscall{Names: more, Action: specs.ActAllow})
	return p
}

func (t *task) mounts(c Container) []specs.Mount {
	special := func(kind, path string, options ...string) specs.Mount {
		return specs.Mount{Type: kind, Source: kind, Destination: path, Options: append(options, "nosuid")}
	}
	scratch := func(path, mode string) specs.Mount {
		return special("tmpfs", path, "nodev", "mode="+mode, fmt.Sprintf("size=%d", c.Scratch),
			fmt.Sprintf("uid=%d", c.UID), fmt.Sprintf("gid=%d", c.GID))
	}
	bind := func(source, path string) specs.Mount {
		return specs.Mount{Type: "bind", Source: source, Destination: path, Options: []string{"rbind", "ro", "rro", "nosuid", "nodev"}}
	}
	mounts := []specs.Mount{
		special("proc", "/proc", "noexec", "nodev"),
		special("sysfs", "/sys", "noexec", "nodev", "ro"),
		special("tmpfs", "/dev", "mode=755", "size=64k"),
		special("devpts", "/dev/pts", "noexec", "newinstance", "ptmxmode=0666", "mode=0620"),
		scratch("/dev/shm", "1777"), scratch("/tmp", "1777"), scratch("/var/tmp", "1777"),
		scratch(wire.Home, "700"), scratch(wire.RunDir, "700"),
		bind(t.engine.config.Guest, wire.GuestPath),
		bind(t.dir+"/control", wire.ControlPath),
	}
	for _, path := range hostPaths() {
		// A file given for the root wins over the host's path that would cover it.
		if _, err := os.Lstat(t.engine.Path(t.dir + "/root" + path)); err != nil || path == "/usr" {
			mounts = append(mounts, bind(path, path))
		}
	}
	return mounts
}
