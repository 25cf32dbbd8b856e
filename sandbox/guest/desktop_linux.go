package guest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/belay-host/belay/sandbox/internal/wire"
)

// setup starts the proxy's forwarder and, side by side, the display and buses.
func (s *server) setup(stream *wire.Stream, r wire.Request) error {
	s.mu.Lock()
	s.env, s.limits, s.renames = r.Env, r.Limits, r.Renames
	s.mu.Unlock()
	proxy, err := s.listenTCP(wire.ProxyAddr)
	if err != nil {
		return err
	}
	go s.forward(proxy, wire.ProxyAddr)

	var group errgroup.Group
	if r.Width > 0 {
		group.Go(func() error { return startDisplay(r) })
	}
	if r.Bus {
		group.Go(func() error { return startBus(r.Env, "--session", wire.SessionBus) })
		group.Go(func() error {
			return startBus(r.Env, "--config-file=/usr/share/defaults/at-spi2/accessibility.conf", wire.A11yBus)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return wire.Send(stream, wire.Reply{})
}

func startDisplay(r wire.Request) error {
	if err := os.MkdirAll(filepath.Dir(wire.X11), 0o700); err != nil {
		return err
	}
	server := "Xtigervnc"
	if _, err := exec.LookPath(server); err != nil {
		server = "Xvnc" // on Fedora and Arch; on Debian this may be another maker's
	}
	// The sandbox's clipboard never reaches a viewer. What a viewer sends is
	// filtered by the host, which alone can reach the socket from outside.
	err := startService(r.Env, server, ":0", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-s", "0",
		"-geometry", fmt.Sprintf("%dx%d", r.Width, r.Height), "-depth", "24", "-dpi", "96", "-extension", "GLX",
		"-rfbport", "-1", "-rfbunixpath", wire.VNC, "-SecurityTypes", "None", "-AlwaysShared", "-desktop", "Belay",
		"-SendCutText=0", "-SendPrimary=0", "-SetPrimary=0", "-AcceptSetDesktopSize=0")
	if err != nil {
		return err
	}
	return startService(r.Env, "openbox", "--sm-disable", "--config-file", wire.WMConfig, "--startup", "echo")
}

func startBus(env []string, config, path string) error {
	return startService(env, "dbus-daemon", config, "--nofork", "--nopidfile", "--print-address", "--address=unix:path="+path)
}

// startService returns once the program prints, which is its sign of being
// ready. The sandbox ends when the program does: it is of no use without it.
func startService(env []string, name string, args ...string) error {
	cmd := exec.Command(name, args...)
	cmd.Env = env
	var log tail
	cmd.Stderr = &log
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("%s is not installed", name)
	} else if err != nil {
		return err
	}
	buffer := make([]byte, 4096)
	if _, err := stdout.Read(buffer); err != nil {
		return fmt.Errorf("%s did not start (%w): %s", name, cmd.Wait(), strings.TrimSpace(string(log)))
	}
	go func() {
		for err == nil {
			_, err = stdout.Read(buffer)
		}
	}()
	go func() {
		_, _ = cmd.Process.Wait()
		os.Exit(1)
	}()
	return nil
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-1000):]
	return len(p), nil
}
