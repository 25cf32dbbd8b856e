package testapp

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Editor is a running Node-RED.
type Editor struct {
	Server
	Dir string // its user folder
	t   testing.TB
}

// NodeRED starts Node-RED 4 with no flows and no sign-in.
func NodeRED(t testing.TB) *Editor {
	t.Helper()
	return nodeRED(t, nil)
}

// NodeREDWithLogin starts a Node-RED to which [User] must sign in.
func NodeREDWithLogin(t testing.TB) *Editor {
	t.Helper()
	user := map[string]string{"username": User, "password": strings.Replace(passwordHash(t), "$2y$", "$2b$", 1), "permissions": "*"}
	return nodeRED(t, map[string]any{"type": "credentials", "users": []any{user}})
}

func nodeRED(t testing.TB, login map[string]any) *Editor {
	t.Helper()
	program := filepath.Join(NPM(t, "node-red"), "node_modules", "node-red", "red.js")
	dir := tempDir(t)
	settings, err := json.Marshal(map[string]any{
		"uiHost": "127.0.0.1", "flowFile": "flows.json", "credentialSecret": false, "adminAuth": login,
		"telemetry":       map[string]bool{"enabled": false, "updateNotification": false},
		"externalModules": map[string]any{"palette": map[string]bool{"allowInstall": false}},
		"editorTheme":     map[string]any{"tours": false, "palette": map[string]any{"catalogues": []string{}}},
	})
	must(t, err)
	write(t, filepath.Join(dir, "settings.js"), "module.exports = "+string(settings))
	server := serve(t, "/", func(s Server) *exec.Cmd {
		_, port, _ := strings.Cut(s.Host, ":")
		return command(t, "node", program, "--userDir", dir, "--port", port, "--no-telemetry")
	})
	return &Editor{Server: server, Dir: dir, t: t}
}

// Flows returns the deployed nodes.
func (e *Editor) Flows() []map[string]any {
	e.t.Helper()
	content, err := os.ReadFile(filepath.Join(e.Dir, "flows.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	must(e.t, err)
	var nodes []map[string]any
	must(e.t, json.Unmarshal(content, &nodes))
	return nodes
}
