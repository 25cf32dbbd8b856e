// Package home says where Belay keeps its files.
//
// Everything lives under $BELAY_HOME when that is set, and otherwise in the XDG
// folders or the system's like of them. Sockets are the exception: their paths are
// limited to about a hundred bytes, so they go in a short runtime folder named after
// the state folder. On Windows they are pipes with that name.
package home

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/adrg/xdg"

	"github.com/belay-host/belay/tool"
)

// Dirs are Belay's folders.
type Dirs struct {
	State   string // databases, artifacts, staged changes
	Config  string // files that the person edits
	Runtime string // sockets, and whatever must not outlive the host
}

// Find returns the folders that the environment names. It creates nothing.
func Find() (Dirs, error) {
	xdg.Reload() // variables may have been restored since the program began
	d := Dirs{State: filepath.Join(xdg.DataHome, "belay"), Config: filepath.Join(xdg.ConfigHome, "belay")}
	if root := os.Getenv("BELAY_HOME"); root != "" {
		abs, err := filepath.Abs(root)
		if err != nil {
			return Dirs{}, fmt.Errorf("resolve BELAY_HOME: %w", err)
		}
		d.State, d.Config = abs, abs
	}
	d.Runtime = RuntimeFor(d.State)
	return d, nil
}

// RuntimeFor returns the runtime folder of a state folder. It depends on no
// variable, because MCP clients start their servers with most of them removed,
// and every command must find the same host.
func RuntimeFor(state string) string {
	sum := sha256.Sum256([]byte(realPath(state)))
	return filepath.Join(runtimeRoot(state), fmt.Sprintf("%x", sum[:6]))
}

// realPath resolves the links in as much of path as exists.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	return filepath.Join(realPath(parent), filepath.Base(path))
}

// Create makes the folders, and refuses a runtime folder that another user
// could have prepared.
func (d Dirs) Create() error {
	for _, dir := range []string{d.State, d.Config} {
		if err := makePrivate(dir); err != nil {
			return tool.Fail("bad_home", "cannot create %s: %v. Set BELAY_HOME to a folder that you can write.", dir, err)
		}
	}
	for _, dir := range []string{filepath.Dir(d.Runtime), d.Runtime} {
		if err := os.Mkdir(dir, 0o700); err != nil && !os.IsExist(err) {
			return tool.Fail("bad_home", "cannot create %s: %v.", dir, err)
		}
		if !private(dir) {
			return tool.Fail("bad_home", "%s is not a folder that only you can write. Remove it and try again.", dir)
		}
	}
	return nil
}

// Trusted reports whether the runtime folder is this user's own, so that a
// socket in it can be given the person's commands.
func (d Dirs) Trusted() bool { return private(filepath.Dir(d.Runtime)) && private(d.Runtime) }

// PersonSocket is where the host serves the person's API.
func (d Dirs) PersonSocket() string { return d.socket("person") }

// AgentSocket is where the host serves agents, which present a run's token.
func (d Dirs) AgentSocket() string { return d.socket("agent") }

// Tokens is the folder with a token file for each live run of `belay start`.
// It is not in the runtime folder, which a cleaner of /tmp may remove.
func (d Dirs) Tokens() string { return filepath.Join(d.State, "tokens") }

// Finished ends the name of a token file whose agent has called finish.
const Finished = ".finished"

// Lock is the file that the host holds a lock on while it runs.
func (d Dirs) Lock() string { return filepath.Join(d.State, "host.lock") }

// Log is the host's log file.
func (d Dirs) Log() string { return filepath.Join(d.State, "host.log") }
