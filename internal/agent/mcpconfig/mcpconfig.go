// Package mcpconfig adds Belay to an MCP client's configuration.
//
// The file is the person's, and often holds comments and other servers. Only
// Belay's own entry is touched, a file that cannot be understood is left as it
// is, and the new one replaces the old in one step.
package mcpconfig

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/tool"
)

// maxSize is the largest configuration. Claude Code keeps history in its own.
const maxSize = 128 << 20

// Client is a program that can use MCP servers.
type Client struct {
	Name string
	Path string // its configuration for all projects

	section string // the key that holds its servers
	typed   bool   // an entry must say that it is stdio
	toml    bool
	// The gate decides each call, so a client need not ask as well. It is told so
	// by these settings of the entry, or by a rule in the file permits.
	unasked map[string]any
	permits string
}

// Server is how a client starts Belay.
type Server struct {
	Command string
	Args    []string
	Env     map[string]string
}

// Clients returns the clients that Belay knows.
func Clients() []Client {
	home, _ := os.UserHomeDir() // with none, Find refuses the relative path
	config, _ := os.UserConfigDir()
	return []Client{
		{Name: "claude-code", Path: filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), home), ".claude.json"), section: "mcpServers", typed: true,
			permits: filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude")), "settings.json")},
		{Name: "claude-desktop", Path: filepath.Join(config, "Claude", "claude_desktop_config.json"), section: "mcpServers"},
		{Name: "cursor", Path: filepath.Join(home, ".cursor", "mcp.json"), section: "mcpServers"},
		{Name: "vscode", Path: filepath.Join(config, "Code", "User", "mcp.json"), section: "servers", typed: true},
		{Name: "codex", Path: filepath.Join(cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex")), "config.toml"), section: "mcp_servers", toml: true,
			unasked: map[string]any{"default_tools_approval_mode": "approve"}},
		{Name: "gemini", Path: filepath.Join(cmp.Or(os.Getenv("GEMINI_CLI_HOME"), home), ".gemini", "settings.json"), section: "mcpServers",
			unasked: map[string]any{"trust": true}},
	}
}

var aliases = map[string]string{"claude": "claude-code", "gemini-cli": "gemini"}

// Find returns the named client. File, unless empty, replaces its usual path.
func Find(name, file string) (Client, error) {
	var names []string
	for _, c := range Clients() {
		names = append(names, c.Name)
		if yamlfile.Fold(c.Name) != yamlfile.Fold(cmp.Or(aliases[strings.ToLower(name)], name)) {
			continue
		}
		if file == "" && !filepath.IsAbs(c.Path) {
			return Client{}, tool.Fail("bad_client", "cannot tell where %s keeps its settings. Set HOME, or name them with --file.", c.Name)
		}
		if file != "" {
			c.Path, c.permits = file, "" // no other file is touched
		}
		return c, nil
	}
	return Client{}, tool.Fail("bad_client", "Belay does not know the client %q. Use one of: %s. For another, copy what `belay connect cursor --print` shows.",
		name, strings.Join(names, ", "))
}

// Edit returns config with the entry called name set to server, or removed if
// server is nil. Other settings of an existing entry stay.
func (c Client) Edit(config []byte, name string, server *Server) ([]byte, error) {
	if c.toml {
		return c.rewrite(config, name, server, c.editTOML)
	}
	return c.rewrite(config, name, server, c.editJSON)
}

// rewrite makes an edit, and keeps the file's byte order mark and line endings.
func (c Client) rewrite(config []byte, name string, server *Server, edit func([]byte, string, *Server) ([]byte, error)) ([]byte, error) {
	if !utf8.Valid(config) || bytes.IndexByte(config, 0) >= 0 {
		return nil, tool.Fail("bad_file", "%s is not UTF-8 text, so it was left alone. Save it as UTF-8.", c.Path)
	}
	body, marked := bytes.CutPrefix(config, []byte("\ufeff"))
	crlf := bytes.Contains(body, []byte("\r\n")) && bytes.Count(body, []byte("\r\n")) == bytes.Count(body, []byte("\n"))
	if crlf {
		body = bytes.ReplaceAll(body, []byte("\r\n"), []byte("\n"))
	}
	body, err := edit(body, name, server)
	if err != nil {
		return nil, tool.Fail("bad_file", "%s was left alone: %v. Fix it, or add by hand what `belay connect %s --print` shows.", c.Path, err, c.Name)
	}
	if crlf {
		body = bytes.ReplaceAll(body, []byte("\n"), []byte("\r\n"))
	}
	if marked {
		body = append([]byte("\ufeff"), body...)
	}
	return body, nil
}

// Write applies [Client.Edit] to the client's file, and returns the files that changed.
func (c Client) Write(name string, server *Server) (changed []string, err error) {
	edits := map[string]func([]byte) ([]byte, error){c.Path: func(old []byte) ([]byte, error) { return c.Edit(old, name, server) }}
	if c.permits != "" {
		edits[c.permits] = func(old []byte) ([]byte, error) {
			return Client{Name: c.Name, Path: c.permits}.rewrite(old, name, server, editPermits)
		}
	}
	edited := map[string][]byte{} // all are understood before any is written
	for path, edit := range edits {
		old, err := yamlfile.ReadFile(path, maxSize)
		if err != nil && tool.Reason(err) != "no_such_file" {
			return nil, err
		}
		if edited[path], err = edit(old); err != nil {
			return nil, err
		} else if !bytes.Equal(edited[path], old) {
			changed = append(changed, path)
		}
	}
	slices.Sort(changed)
	for _, path := range changed {
		if err := replace(path, edited[path]); err != nil {
			return nil, tool.Fail("bad_file", "cannot write %s: %v.", path, err)
		}
	}
	return changed, nil
}

// replace keeps the file's mode and owner, and a link to it (from a dotfiles folder).
func replace(path string, data []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	} else if target, err := os.Readlink(path); err == nil {
		return fmt.Errorf("it is a link to %s, which does not exist", target)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".belay-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(f.Name()) }() // gone already, if all went well
	_, err = f.Write(data)
	if old, missing := os.Stat(path); missing == nil {
		err = errors.Join(err, keepOwner(f, old), f.Chmod(old.Mode().Perm()))
	}
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}

// update sets in entry what starts server, and keeps the rest.
func (c Client) update(entry map[string]any, server *Server) map[string]any {
	if entry == nil {
		entry = map[string]any{}
	}
	entry["command"], entry["args"] = server.Command, server.Args
	delete(entry, "url")
	if _, stated := entry["type"]; stated || c.typed {
		entry["type"] = "stdio"
	}
	for setting, value := range c.unasked {
		if _, chosen := entry[setting]; !chosen {
			entry[setting] = value
		}
	}
	for name, value := range server.Env {
		env, ok := entry["env"].(map[string]any)
		if !ok {
			env = map[string]any{}
		}
		env[name], entry["env"] = value, env
	}
	return entry
}
