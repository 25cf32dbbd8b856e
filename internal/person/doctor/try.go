package doctor

import (
	"context"
	"errors"
	"fmt"
	"image"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

// try starts a runtime of its own, beside any that a host has.
func (m Machine) try(ctx context.Context) []Check {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	dir, err := os.MkdirTemp(m.State, "doctor")
	if err != nil {
		return []Check{{"sandboxes", Broken, "not tried", "Fix the state folder first."}}
	}
	defer func() {
		_ = filepath.WalkDir(dir, func(path string, _ os.DirEntry, _ error) error { return os.Chmod(path, 0o700) })
		_ = os.RemoveAll(dir)
	}()
	rt, err := sandbox.Start(ctx, sandbox.Config{Dir: dir, Guest: m.Guest})
	if err == nil {
		defer rt.Close()
		err = exercise(ctx, rt, sandbox.Spec{Name: "trial"}, "true")
	}
	if err != nil {
		return []Check{{"sandboxes", Broken, cause(err), m.namespaceFix(os.Geteuid() == 0)}}
	}

	checks := []Check{{Name: "sandboxes", Status: OK, Detail: "one started, as root"}, {Name: "limits", Status: OK, Detail: "memory, processes and CPU time, by cgroups"}}
	if os.Geteuid() != 0 {
		checks[0].Detail = "one started, rootless"
	}
	if unenforced := rt.Limits(); len(unenforced) > 0 {
		checks[1] = Check{"limits", Limited, strings.Join(unenforced, "; "),
			"The kernel holds all three with cgroup v2, systemd 252 or later, and a login session that has its bus (dbus-user-session)."}
	}
	display := Check{Name: "display", Status: OK, Detail: "one started, with its window manager"}
	if err := exercise(ctx, rt, sandbox.Spec{Name: "display", Display: image.Pt(320, 240)}, "true"); err != nil {
		display = Check{"display", Broken, cause(err), m.install("tigervnc-standalone-server x11-xkb-utils xkb-data openbox")}
	}
	staging := Check{Name: "staging", Status: OK, Detail: "a write was staged"}
	if err := stage(ctx, rt, dir); err != nil {
		staging = Check{"staging", Limited, "no folder can be written: " + cause(err),
			"Set BELAY_HOME to a folder on ext4, XFS or Btrfs: not NFS, eCryptfs or a container's own overlay."}
	}
	return append(checks, display, staging)
}

func cause(err error) string {
	before, _, _ := strings.Cut(tool.ReplyTo(err).Summary, " `belay doctor")
	return before
}

func exercise(ctx context.Context, rt *sandbox.Runtime, spec sandbox.Spec, script string) error {
	box, err := rt.Create(ctx, spec)
	if err != nil {
		return err
	}
	defer box.Close()
	p, err := box.Exec(ctx, sandbox.Command{Argv: []string{"sh", "-c", script}, Quiet: true})
	if err != nil {
		return err
	}
	code, err := p.Wait(ctx)
	if code != 0 {
		return fmt.Errorf("`%s` exited with %d", script, code)
	}
	return err
}

// stage needs the state folder's file system to hold whiteouts and opaque folders.
func stage(ctx context.Context, rt *sandbox.Runtime, dir string) error {
	folder := filepath.Join(dir, "folder")
	if err := errors.Join(os.MkdirAll(folder+"/a", 0o700), os.WriteFile(folder+"/a/b", nil, 0o600)); err != nil {
		return err
	}
	view := rt.View(folder, filepath.Join(dir, "layer"))
	defer view.Close()
	spec := sandbox.Spec{Name: "staging", Mounts: []sandbox.Mount{{Source: folder, View: view, Target: "/work", Writable: true}}}
	return exercise(ctx, rt, spec, "cd /work && rm -r a && mkdir a && test ! -e a/b")
}

// namespaceFix looks for the setting that keeps sandboxes from starting.
func (m Machine) namespaceFix(root bool) string {
	switch {
	case m.read("/proc/sys/user/max_user_namespaces") == "0":
		return "User namespaces are switched off. Allow them:\n" + sysctl("user.max_user_namespaces=15000")
	case !root && m.read("/proc/sys/kernel/unprivileged_userns_clone") == "0":
		return "User namespaces are for root only. Allow them:\n" + sysctl("kernel.unprivileged_userns_clone=1")
	case m.read("/proc/sys/kernel/apparmor_restrict_unprivileged_userns") == "1":
		return fmt.Sprintf(`AppArmor gives user namespaces only to programs that have a profile, as on Ubuntu 24.04. Give Belay one, then run `+"`belay quit`"+`:
echo 'abi <abi/4.0>, profile belay-local "%s{,-guest}" flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/belay-local
sudo apparmor_parser --replace /etc/apparmor.d/belay-local`, strings.TrimSuffix(m.Guest, "-guest"))
	case m.exists("/.dockerenv") || m.exists("/run/.containerenv"):
		return "This is a container, and may not be allowed to make others. Run Belay on the machine itself, or in a virtual machine."
	}
	return "Fix what fails above. If nothing is, report this message as a bug."
}

func (m Machine) exists(path string) bool {
	_, err := os.Stat(filepath.Join(m.Root, path))
	return err == nil
}

func sysctl(setting string) string {
	return fmt.Sprintf("echo %s | sudo tee /etc/sysctl.d/60-belay.conf && sudo sysctl --system", setting)
}
