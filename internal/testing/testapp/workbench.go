package testapp

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Workbench is a running editor with a terminal, which has no sign-in.
type Workbench struct {
	Server
	Dir string // the folder that it shows
	t   testing.TB
}

// JupyterLab starts conda-forge's JupyterLab on an empty folder. It is at /lab.
func JupyterLab(t testing.TB) *Workbench {
	t.Helper()
	w, home := &Workbench{Dir: tempDir(t), t: t}, tempDir(t)
	write(t, home+"/.jupyter/lab/user-settings/@jupyterlab/apputils-extension/notification.jupyterlab-settings",
		`{"fetchNews": "false", "checkForUpdates": false}`)
	w.Server = serve(t, "/api/status", func(s Server) *exec.Cmd {
		_, port, _ := strings.Cut(s.Host, ":")
		return w.command(home, "jupyterlab", "jupyter-lab", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port="+port,
			"--ServerApp.port_retries=0", "--IdentityProvider.token=", "--LabApp.extension_manager=readonly", "--LabApp.news_url=",
			"--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate")
	})
	return w
}

// CodeServer starts conda-forge's code-server on an empty folder.
func CodeServer(t testing.TB) *Workbench {
	t.Helper()
	w, home := &Workbench{Dir: tempDir(t), t: t}, tempDir(t)
	write(t, home+"/.local/share/code-server/User/settings.json", `{"telemetry.telemetryLevel": "off", "update.mode": "none",
		"extensions.autoCheckUpdates": false, "extensions.autoUpdate": false, "workbench.startupEditor": "none", "chat.disableAIFeatures": true}`)
	w.Server = serve(t, "/healthz", func(s Server) *exec.Cmd {
		cmd := w.command(home, "code-server", "code-server", "--auth=none", "--bind-addr="+s.Host,
			"--disable-telemetry", "--disable-update-check", "--disable-workspace-trust", "--disable-proxy", w.Dir)
		cmd.Env = append(cmd.Env, "EXTENSIONS_GALLERY={}")
		return cmd
	})
	return w
}

// command runs a program from the conda environment that scripts/deps made for it.
func (w *Workbench) command(home, environment, program string, args ...string) *exec.Cmd {
	tools := os.Getenv("BELAY_TOOLS")
	if tools == "" {
		root, err := os.UserCacheDir()
		must(w.t, err)
		tools = filepath.Join(root, "belay-test", "tools")
	}
	bin := filepath.Join(tools, environment, "bin")
	need(w.t, filepath.Join(bin, program))
	cmd := command(w.t, filepath.Join(bin, program), args...)
	cmd.Dir, cmd.Env = w.Dir, []string{"HOME=" + home, "PATH=" + bin + ":/usr/bin:/bin", "SHELL=/bin/sh", "LANG=C.UTF-8"}
	return cmd
}

// File returns the content of a file in the folder, and whether there is one.
func (w *Workbench) File(name string) (string, bool) {
	w.t.Helper()
	content, err := os.ReadFile(filepath.Join(w.Dir, name))
	if !errors.Is(err, fs.ErrNotExist) {
		must(w.t, err)
	}
	return string(content), err == nil
}

// SetFile writes a file in the folder.
func (w *Workbench) SetFile(name, content string) { write(w.t, filepath.Join(w.Dir, name), content) }
