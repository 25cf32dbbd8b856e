// Package doctor checks what Belay needs of the machine, and says how to fix
// what is missing.
//
// It needs no host. Where it can, it tries the real thing: it starts a sandbox,
// a display and a staged view of its own, and looks for a cause only if one fails.
package doctor

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/agent/mcpconfig"
	"github.com/belay-host/belay/tool"
)

// Status is how a check came out.
type Status string

// The statuses.
const (
	OK      Status = "ok"
	Limited Status = "warn" // Belay works, less one feature or limit
	Broken  Status = "fail"
)

// Check is one finding.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"state" enum:"ok,warn,fail"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// Machine is what is checked.
type Machine struct {
	State    string // Belay's state folder
	Guest    string // the path of belay-guest
	Chromium func() (string, error)
	Keychain func(context.Context) error
	Clients  []mcpconfig.Client
	Engine   *Engine // nil if sandboxes run on this machine
	// Root is where the system's programs and settings are looked for: "/", or a
	// copy of another machine's.
	Root string
	Path []string // the folders of PATH
}

// Run makes every check.
func Run(ctx context.Context, m Machine) []Check {
	if runtime.GOOS != "linux" && m.Engine == nil {
		return []Check{{"engine", Broken, "sandboxes need Linux, and no machine is set up for them", "belay engine setup"}}
	}
	keychain := make(chan Check, 1)
	go func() { keychain <- m.keychain(ctx) }() // a locked one is slow to say so
	if m.Engine != nil {
		git := Check{Name: "git", Status: OK}
		var err error
		if git.Detail, err = exec.LookPath("git"); err != nil {
			git = Check{"git", Limited, "git is missing here, so `belay apply --branch` does not work", m.install("git")}
		}
		return slices.Concat([]Check{m.state(), git}, m.remote(ctx), []Check{<-keychain}, clients(m.Clients))
	}
	checks := []Check{m.kernel(), m.state()}
	for _, p := range parts() {
		checks = append(checks, m.installed(p))
	}
	checks = append(checks, m.chromium())
	return slices.Concat(checks, m.try(ctx), []Check{<-keychain}, clients(m.Clients))
}

// part is something that is installed from a package.
type part struct {
	name, debian string
	files        []string // all must be there; a name with no slash is a program, with | between its names
	without      string   // what is lost, if it is optional
	onHost       bool     // the host runs it, and not a sandbox
}

func parts() []part {
	return []part{
		{name: "containerd", debian: "containerd", files: []string{"containerd", "containerd-shim-runc-v2"}, onHost: true},
		{name: "runc", debian: "runc", files: []string{"runc"}, onHost: true},
		{name: "Xvnc", debian: "tigervnc-standalone-server x11-xkb-utils xkb-data", files: []string{"Xtigervnc|Xvnc", "xkbcomp"}},
		{name: "window manager", debian: "openbox", files: []string{"openbox"}},
		{name: "fonts", debian: "fonts-dejavu-core fonts-noto-color-emoji", files: []string{"/usr/share/fonts/*"}},
		{
			name: "accessibility", debian: "dbus at-spi2-core", without: "desktop apps cannot be opened",
			files: []string{"dbus-daemon", "/usr/share/defaults/at-spi2/accessibility.conf"},
		},
		{name: "OCR", debian: "tesseract-ocr tesseract-ocr-eng", files: []string{"tesseract"}, without: "text in pictures cannot be read"},
		{name: "PDF text", debian: "poppler-utils", files: []string{"pdftotext"}, without: "PDFs cannot be read"},
		{name: "git", debian: "git", files: []string{"git"}, without: "`belay apply --branch` does not work", onHost: true},
	}
}

func (m Machine) installed(p part) Check {
	var first string
	for _, file := range p.files {
		patterns := []string{file}
		if !strings.Contains(file, "/") {
			patterns = nil
			for _, dir := range m.folders(p) {
				for name := range strings.SplitSeq(file, "|") {
					patterns = append(patterns, filepath.Join(dir, name))
				}
			}
		}
		var found []string
		for _, pattern := range patterns {
			matches, _ := filepath.Glob(filepath.Join(m.Root, pattern))
			found = append(found, matches...)
		}
		if len(found) == 0 {
			c := Check{p.name, Broken, strings.ReplaceAll(strings.TrimSuffix(file, "/*"), "|", " or ") + " is missing", m.install(p.debian)}
			if p.without != "" {
				c.Status, c.Detail = Limited, c.Detail+", so "+p.without
			}
			return c
		}
		if first == "" {
			first = found[0]
		}
	}
	return Check{Name: p.name, Status: OK, Detail: first}
}

// folders returns where a part's programs may be. A sandbox has only /usr, but the host looks along PATH.
func (m Machine) folders(p part) []string {
	usr := []string{"/usr/local/bin", "/usr/bin", "/usr/local/sbin", "/usr/sbin"}
	if p.onHost {
		return slices.Concat(m.Path, usr, []string{"/sbin"})
	}
	return usr
}

func (m Machine) read(path string) string {
	data, _ := os.ReadFile(filepath.Join(m.Root, path))
	return strings.TrimSpace(string(data))
}

func (m Machine) install(packages string) string {
	if m.read("/etc/debian_version") == "" {
		return "Install your system's packages for: " + packages
	}
	return "sudo apt install " + packages
}

func (m Machine) chromium() Check {
	path, err := m.Chromium()
	if err == nil {
		return Check{Name: "Chromium", Status: OK, Detail: path}
	}
	fix := m.install("chromium")
	if strings.Contains(m.read("/etc/os-release"), "ID=ubuntu") {
		fix = "Install Google Chrome's .deb: Ubuntu's Chromium is a snap."
	}
	return Check{"Chromium", Broken, "it was not found", fix + "\nOr set BELAY_CHROMIUM to the program itself, not a wrapper script."}
}

func (m Machine) kernel() Check {
	var major, minor int
	release := m.read("/proc/sys/kernel/osrelease")
	if _, err := fmt.Sscanf(release, "%d.%d", &major, &minor); err == nil && (major < 5 || major == 5 && minor < 15) {
		return Check{"kernel", Broken, "Linux " + release + " is too old", "Use Linux 5.15 or later."}
	}
	return Check{Name: "kernel", Status: OK, Detail: "Linux " + release}
}

func (m Machine) state() Check {
	err := os.MkdirAll(m.State, 0o700)
	if err == nil {
		probe := filepath.Join(m.State, fmt.Sprintf("doctor-%d", os.Getpid()))
		err = os.WriteFile(probe, make([]byte, 4<<20), 0o600)
		_ = os.Remove(probe)
	}
	if err != nil {
		return Check{"state folder", Broken, err.Error(), "Free some disk space, or set BELAY_HOME to a folder that you can write."}
	}
	return Check{Name: "state folder", Status: OK, Detail: m.State}
}

func (m Machine) keychain(ctx context.Context) Check {
	if err := m.Keychain(ctx); err != nil {
		return Check{"keychain", Limited, "secrets and saved logins cannot be used", tool.ReplyTo(err).Summary}
	}
	return Check{Name: "keychain", Status: OK, Detail: "unlocked"}
}
