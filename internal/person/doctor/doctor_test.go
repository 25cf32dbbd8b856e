//go:build linux

package doctor

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// machine returns one that has only the given files, and no guest.
func machine(t *testing.T, files map[string]string) Machine {
	t.Helper()
	root := t.TempDir()
	for path, content := range files {
		path = filepath.Join(root, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return Machine{
		State: t.TempDir(), Root: root, Guest: "/opt/none/belay-guest",
		Chromium: func() (string, error) { return "", os.ErrNotExist },
		Keychain: func(context.Context) error { return errors.New("Unlock it.") },
	}
}

func TestEachFaultHasItsFix(t *testing.T) {
	checks := Run(t.Context(), machine(t, map[string]string{
		"/etc/debian_version": "trixie/sid", "/etc/os-release": "ID=ubuntu\n", "/usr/sbin/runc": "",
		"/proc/sys/kernel/osrelease": "5.10.0-9", "/proc/sys/kernel/apparmor_restrict_unprivileged_userns": "1\n",
	}))
	for _, want := range []Check{
		{Name: "kernel", Status: Broken, Fix: "5.15"},
		{Name: "state folder", Status: OK},
		{Name: "containerd", Status: Broken, Fix: "sudo apt install containerd"},
		{Name: "runc", Status: OK},
		{Name: "Xvnc", Status: Broken, Fix: "tigervnc-standalone-server"},
		{Name: "OCR", Status: Limited, Fix: "tesseract-ocr"},
		{Name: "Chromium", Status: Broken, Fix: "Google Chrome"},
		{Name: "sandboxes", Status: Broken, Fix: `"/opt/none/belay{,-guest}" flags=(unconfined) { userns, }`},
		{Name: "keychain", Status: Limited, Fix: "Unlock it."},
	} {
		i := slices.IndexFunc(checks, func(c Check) bool { return c.Name == want.Name })
		if i < 0 || checks[i].Status != want.Status || !strings.Contains(checks[i].Fix, want.Fix) {
			t.Errorf("want %+v in %+v", want, checks)
		}
	}
}

func TestOnlyTheHostsProgramsMayBeOutsideUsr(t *testing.T) {
	m := machine(t, map[string]string{"/opt/bin/runc": "", "/opt/bin/openbox": ""})
	m.Path = []string{"/opt/bin"}
	checks := Run(t.Context(), m)
	for name, want := range map[string]Status{"runc": OK, "window manager": Broken} {
		if !slices.ContainsFunc(checks, func(c Check) bool { return c.Name == name && c.Status == want }) {
			t.Errorf("%s is not %s in %+v", name, want, checks)
		}
	}
}

func TestWhyNamespacesAreRefused(t *testing.T) {
	for path, want := range map[string]string{
		"/proc/sys/user/max_user_namespaces":         "user.max_user_namespaces=",
		"/proc/sys/kernel/unprivileged_userns_clone": "kernel.unprivileged_userns_clone=1",
		"/.dockerenv": "This is a container",
	} {
		if fix := machine(t, map[string]string{path: "0\n"}).namespaceFix(false); !strings.Contains(fix, want) {
			t.Errorf("with %s, the fix is %q", path, fix)
		}
	}
}
