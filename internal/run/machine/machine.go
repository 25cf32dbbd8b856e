// Package machine sets up the virtual machine that is the engine on macOS and
// Windows: Debian, in Lima or in WSL 2.
//
// The machine is Belay's own, and has none of the person's folders. All that
// goes into it, Belay's Linux programs too, goes through a command's standard
// input. Each step can be repeated, so a set-up that was interrupted is finished
// by running it again.
package machine

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/belay-host/belay/tool"
)

// The engines that Belay can set up.
const (
	Lima = "lima"
	WSL  = "wsl"
)

const (
	instance  = "belay-engine" // the machine's name in Lima or WSL
	user      = "belay"
	installed = "/usr/local/lib/belay/"
	serve     = "/usr/local/bin/belay-engine"
)

//go:embed provision.sh
var provision string

var packages = strings.Fields(`systemd-sysv libpam-systemd dbus-user-session containerd runc chromium ca-certificates
	tigervnc-standalone-server xkb-data x11-xkb-utils xclip openbox dbus at-spi2-core fonts-dejavu-core fonts-noto-color-emoji
	adwaita-icon-theme librsvg2-common gnome-calculator tesseract-ocr tesseract-ocr-eng poppler-utils
	git curl jq procps python3 python3-venv nodejs npm`)

var programs = []string{"belay", "belay-guest", "belay-office"}

// Machine is Belay's virtual machine, which need not exist yet.
type Machine struct {
	Kind     string    // Lima or WSL
	programs string    // the folder that holds Belay's programs for Linux
	progress io.Writer // gets each step, and what its commands print

	manager string // the path of limactl or wsl.exe
}

// Usual returns the kind of machine that this system uses.
func Usual() string {
	if runtime.GOOS == "windows" {
		return WSL
	}
	return Lima
}

// Find returns this system's machine, or says what to install first.
func Find(progress io.Writer) (*Machine, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return nil, err
	}
	m := &Machine{Kind: Usual(), programs: filepath.Dir(self), progress: progress}
	if runtime.GOOS != "linux" {
		m.programs = filepath.Join(m.programs, "linux")
	}
	for _, name := range programs {
		if _, err := os.Stat(filepath.Join(m.programs, name)); err != nil {
			return nil, tool.Fail("engine_unavailable", "%s is not in %s. Install Belay again, and keep its folder whole.", name, m.programs)
		}
	}
	// A program that the desktop starts has none of Homebrew's folders on its PATH.
	places, fix := []string{"limactl", "/opt/homebrew/bin/limactl", "/usr/local/bin/limactl"}, "Lima is not installed. Install it with `brew install lima`"
	if m.Kind == WSL {
		places, fix = []string{"wsl.exe"}, "WSL is not installed. It needs Windows 11, or Windows 10 22H2. Update Windows"
	}
	for _, place := range places {
		if m.manager, err = exec.LookPath(place); err == nil {
			return m, nil
		}
	}
	return nil, tool.Fail("engine_unavailable", "%s, then run `belay engine setup`.", fix)
}

// Command returns the command that serves the engine. It starts the machine if that has stopped.
func (m *Machine) Command() []string { return append([]string{m.manager}, m.inside(user, serve)...) }

// inside returns the manager's arguments that run a program in the machine.
func (m *Machine) inside(user string, argv ...string) []string {
	if m.Kind == WSL {
		return slices.Concat([]string{"--distribution", instance, "--user", user, "--cd", "/", "--exec"}, argv)
	}
	return slices.Concat([]string{"shell", "--tty=false", "--start", "--workdir=/", instance, "sudo", "-H", "-u", user}, argv)
}

// SetUp makes the machine, or completes it.
func (m *Machine) SetUp(ctx context.Context) error {
	create := m.createLima
	if m.Kind == WSL {
		create = m.createWSL
	}
	steps := []struct {
		name string
		do   func(context.Context) error
	}{
		{"Making the virtual machine " + instance, create},
		{"Installing Chromium and the sandboxes' tools", m.provision},
		{"Checking that it has none of your folders", m.checkApart},
		{"Copying Belay into it", m.update},
	}
	for i, step := range steps {
		_, _ = fmt.Fprintf(m.progress, "\n[%d/%d] %s\n", i+1, len(steps), step.name)
		if err := step.do(ctx); tool.Reason(err) != "" {
			return err
		} else if err != nil {
			return tool.Fail("engine_unavailable", "%s failed: %v. Fix the cause, and run `belay engine setup` again: it goes on from here.", step.name, err)
		}
	}
	return nil
}

func (m *Machine) provision(ctx context.Context) error {
	err := m.run(ctx, strings.NewReader(provision), m.inside("root", append([]string{"sh", "-s", "--"}, packages...)...)...)
	if err == nil && m.Kind == WSL {
		err = m.closeWSL(ctx)
	}
	return err
}

// checkApart refuses a machine that has a folder of the host's, whoever put it there.
func (m *Machine) checkApart(ctx context.Context) error {
	mounts, err := m.output(ctx, nil, m.inside("root", "cat", "/proc/mounts")...)
	if err != nil {
		return err
	}
	for line := range strings.Lines(mounts) {
		f := strings.Fields(line)
		if len(f) < 3 || strings.HasPrefix(f[1], "/usr/lib/wsl/") || strings.HasPrefix(f[1], "/mnt/wslg") { // WSL's own drivers and screen
			continue
		}
		if slices.Contains([]string{"9p", "drvfs", "virtiofs", "fuse.sshfs"}, f[2]) {
			return tool.Fail("engine_unavailable", "The machine %s has a folder of yours at %s, so Belay does not use it. Delete it with `%s`, and run `belay engine setup` again.",
				instance, f[1], m.removal())
		}
	}
	return nil
}

// removal returns the command that deletes the machine.
func (m *Machine) removal() string {
	if m.Kind == WSL {
		return "wsl --unregister " + instance
	}
	return "limactl delete --force " + instance
}

// Updater returns what brings an engine to this version, if command is that of Belay's own machine, and otherwise nil.
func Updater(command []string) func(context.Context) error {
	if m, err := Find(io.Discard); err == nil && slices.Equal(command, m.Command()) {
		return m.update
	}
	return nil
}

// update copies this version's programs into the machine.
func (m *Machine) update(ctx context.Context) error {
	for _, name := range programs {
		f, err := os.Open(filepath.Join(m.programs, name))
		if err != nil {
			return err
		}
		err = m.put(ctx, f, installed+name, "755")
		_ = f.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

// put replaces a file in the machine whole. An engine that is running keeps the old one.
func (m *Machine) put(ctx context.Context, content io.Reader, path, mode string) error {
	for _, argv := range [][]string{
		{"dd", "of=" + path + ".new", "bs=1M", "conv=fsync", "status=none"}, {"chmod", mode, path + ".new"}, {"mv", "-f", path + ".new", path},
	} {
		if _, err := m.output(ctx, content, m.inside("root", argv...)...); err != nil {
			return fmt.Errorf("copy %s: %w", path, err)
		}
		content = nil
	}
	return nil
}

func (m *Machine) command(ctx context.Context, input io.Reader, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, m.manager, args...)
	cmd.Env = append(os.Environ(), "WSL_UTF8=1") // or wsl.exe's own words are UTF-16
	if input != nil {
		cmd.Stdin = struct{ io.Reader }{input} // through a pipe, even from a file
	}
	return cmd
}

// run shows what the manager prints.
func (m *Machine) run(ctx context.Context, input io.Reader, args ...string) error {
	cmd := m.command(ctx, input, args)
	cmd.Stdout, cmd.Stderr = m.progress, m.progress
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", filepath.Base(m.manager), err)
	}
	return nil
}

// output returns it.
func (m *Machine) output(ctx context.Context, input io.Reader, args ...string) (string, error) {
	var out, complaint bytes.Buffer
	cmd := m.command(ctx, input, args)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &out, &complaint, time.Second // ssh's shared connection may keep them open
	err := cmd.Run()
	text := strings.ReplaceAll(out.String(), "\x00", "") // an old wsl.exe writes UTF-16 all the same
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", fmt.Errorf("%s: %w: %s", filepath.Base(m.manager), err, strings.TrimSpace(text+complaint.String()))
	}
	return text, nil
}
