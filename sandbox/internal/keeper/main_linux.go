package keeper

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/belay-host/belay/sandbox/internal/wire"
)

// Nothing here uses images, so only the container and task services stay on.
const config = `version = 2
root = "` + Dir + `/root"
state = "` + Dir + `/state"
disabled_plugins = [
  "io.containerd.grpc.v1.cri", "io.containerd.cri.v1.images", "io.containerd.cri.v1.runtime",
  "io.containerd.internal.v1.opt", "io.containerd.internal.v1.restart", "io.containerd.nri.v1.nri",
  "io.containerd.snapshotter.v1.aufs", "io.containerd.snapshotter.v1.btrfs",
  "io.containerd.snapshotter.v1.devmapper", "io.containerd.snapshotter.v1.overlayfs",
  "io.containerd.snapshotter.v1.zfs",
]
[grpc]
address = "` + Address + `"
[debug]
level = "warn"
# The collector wakes in proportion to its last pause, which here is almost nothing.
[plugins."io.containerd.gc.v1.scheduler"]
pause_threshold = 0.00001
`

// Main starts containerd and serves the host on descriptor 3 until it closes.
func Main([]string) error {
	if os.Getpid() != 1 {
		return errors.New("only Belay starts this program")
	}
	unix.CloseOnExec(3)
	host := os.NewFile(3, "host")
	ready := make(chan error, 1)
	go func() { ready <- start() }()
	go func() {
		// Asks only whether the host has hung up, which can happen at any point.
		for {
			if _, err := unix.Poll([]unix.PollFd{{Fd: 3, Events: unix.POLLRDHUP}}, -1); !errors.Is(err, unix.EINTR) {
				os.Exit(0)
			}
		}
	}()
	for err := <-ready; ; {
		var reply wire.Reply
		if err != nil {
			reply.Error = err.Error()
		}
		var request Request
		if wire.Send(host, reply) != nil || wire.Receive(host, wire.MaxRequest, &request) != nil {
			return nil
		}
		err = serve(request)
	}
}

func start() error {
	if err := isolate(); err != nil {
		return err
	}
	if err := os.WriteFile(Dir+"/config.toml", []byte(config), 0o600); err != nil {
		return err
	}
	notify, err := net.ListenPacket("unixgram", Dir+"/notify")
	if err != nil {
		return err
	}
	defer notify.Close()
	_, _ = io.Copy(io.Discard, os.Stdin) // until the host has put this process in its cgroup
	daemon := exec.Command("containerd", "--config", Dir+"/config.toml")
	daemon.Env = append(os.Environ(), "NOTIFY_SOCKET="+Dir+"/notify")
	daemon.Stdout, daemon.Stderr = os.Stderr, os.Stderr
	if err := daemon.Start(); err != nil {
		return err
	}
	go reap(daemon.Process.Pid)
	for message := make([]byte, 256); ; {
		n, _, err := notify.ReadFrom(message)
		if err != nil || strings.Contains(string(message[:n]), "READY=1") {
			return err
		}
	}
}

// reap collects orphans, and takes every sandbox down with containerd.
func reap(daemon int) {
	for {
		if pid, _ := syscall.Wait4(-1, nil, 0, nil); pid == daemon {
			fmt.Fprintln(os.Stderr, "containerd has exited")
			os.Exit(1)
		}
	}
}

// isolate gives the namespace its own /proc and /run. Shims put their sockets in
// /run/containerd whatever the configuration says. The rest of the real /run
// stays reachable through links, because removable disks are mounted there.
func isolate() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return fmt.Errorf("make a mount namespace: %w", err)
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}
	entries, _ := os.ReadDir("/run")
	outer, err := unix.OpenTree(unix.AT_FDCWD, "/run", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return fmt.Errorf("copy /run: %w", err)
	}
	defer unix.Close(outer)
	if err := unix.Mount("tmpfs", "/run", "tmpfs", unix.MS_NOSUID, "mode=755"); err != nil {
		return fmt.Errorf("mount /run: %w", err)
	}
	for _, dir := range []string{"/run/.outer", "/run/containerd", Dir} {
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
	}
	for _, entry := range entries {
		_ = os.Symlink(".outer/"+entry.Name(), "/run/"+entry.Name()) // fails for the names taken above
	}
	return unix.MoveMount(outer, "", unix.AT_FDCWD, "/run/.outer", unix.MOVE_MOUNT_F_EMPTY_PATH)
}
