package plugin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
	"mvdan.cc/sh/v3/shell"

	"github.com/belay-host/belay/internal/folder/hostpath"
	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/tool"
)

// Entry is one server of another client's configuration.
type Entry struct {
	Spec     Spec
	Notes    []string // what was changed or left out
	Skipped  string   // why it cannot be imported
	Unwanted bool     // it is skipped on purpose
}

type server struct {
	Type, Transport, Command, Cwd string
	URL, ServerURL, HTTPURL       string
	Args                          []any
	Env, Headers                  map[string]any
	Disabled                      bool
}

// Import reads the servers of an mcpServers file, or of VS Code's mcp.json or
// settings.json. Comments and trailing commas are allowed. Credentials in the
// file are never taken. A path that a server is given becomes a folder that it
// may read, for the person to see on its card.
func Import(path string, data []byte) ([]Entry, error) {
	text, err := yamlfile.Text(path, data)
	if err != nil {
		return nil, err
	}
	if depth(text) > yamlfile.MaxDepth {
		return nil, yamlfile.Errorf(path, 0, "is nested more than %d levels deep. Check that it is the right file.", yamlfile.MaxDepth)
	}
	plain, err := hujson.Standardize([]byte(text + "\n"))
	if err != nil {
		return nil, yamlfile.Errorf(path, 0, "is not JSON: %s. Check the commas and quotes there.", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	var file struct {
		MCPServers, Servers map[string]json.RawMessage
		MCP                 struct{ Servers map[string]json.RawMessage }
		Dotted              map[string]json.RawMessage `json:"mcp.servers"`
	}
	err = json.Unmarshal(plain, &file)
	servers := map[string]json.RawMessage{}
	for _, found := range []map[string]json.RawMessage{file.MCPServers, file.Servers, file.MCP.Servers, file.Dotted} {
		maps.Copy(servers, found)
	}
	if err != nil || len(servers) == 0 {
		return nil, yamlfile.Errorf(path, 0, `names no servers. It must be like {"mcpServers": {"NAME": {"command": …}}}, or have "servers" as VS Code's does.`)
	}
	workspace := filepath.Dir(path)
	if strings.HasPrefix(filepath.Base(workspace), ".") {
		workspace = filepath.Dir(workspace) // .vscode or .cursor
	}
	var entries []Entry
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		e := importer{workspace: workspace}
		e.read(name, servers[name])
		if slices.ContainsFunc(entries, func(other Entry) bool { return other.Spec.Name == e.Spec.Name }) {
			e.Skipped = "another server's name differs from it only in case or punctuation"
		}
		entries = append(entries, e.Entry)
	}
	return entries, nil
}

// depth overestimates the nesting of JSON, without parsing it.
func depth(text string) (deepest int) {
	level := 0
	for _, c := range []byte(quoted.ReplaceAllString(text, "")) {
		switch c {
		case '{', '[':
			level++
		case '}', ']':
			level = max(0, level-1)
		}
		deepest = max(deepest, level)
	}
	return deepest
}

var (
	quoted    = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|//.*|(?s:/\*.*?\*/)`)
	variable  = regexp.MustCompile(`\$\{([^{}]*)\}`)
	notInName = regexp.MustCompile(`[^a-z0-9_-]+`)
)

type importer struct {
	Entry
	workspace string
}

func (e *importer) read(name string, raw json.RawMessage) {
	e.Spec.Name = strings.Trim(notInName.ReplaceAllString(strings.ToLower(name), "-"), "-_")
	var s server
	if err := json.Unmarshal(raw, &s); err != nil {
		e.Skipped = "its command must be text, its args a list, and its env an object"
		return
	}
	switch e.Spec.URL = e.expand(cmp.Or(s.URL, s.ServerURL, s.HTTPURL)); {
	case s.Disabled:
		e.Skipped, e.Unwanted = "it is disabled", true
	case filepath.Base(s.Command) == "belay":
		e.Skipped, e.Unwanted = "it is Belay itself", true
	case strings.EqualFold(cmp.Or(s.Type, s.Transport), "sse"):
		e.Skipped = "it uses the old SSE transport; add its streamable HTTP address with --url"
	case e.Spec.URL != "":
		e.Spec.Headers = e.settings(s.Headers)
	default:
		e.command(s)
	}
	if err := e.Spec.Check(); err != nil && e.Skipped == "" {
		e.Skipped = tool.ReplyTo(err).Summary
	}
}

func (e *importer) command(s server) {
	argv := []string{e.expand(s.Command)}
	if _, err := os.Stat(argv[0]); err != nil && len(s.Args) == 0 {
		argv, _ = shell.Fields(argv[0], func(string) string { return "" }) // with none, Check refuses
	}
	for _, arg := range s.Args {
		argv = append(argv, e.expand(plain(arg)))
	}
	if len(argv) > 2 && strings.EqualFold(argv[0], "cmd") && strings.EqualFold(argv[1], "/c") {
		argv = argv[2:]
	}
	e.Spec.Env = e.settings(s.Env)
	if s.Cwd != "" {
		e.Spec.Dir = e.absolute(e.expand(s.Cwd))
		e.declare(e.Spec.Dir)
	}
	for i, arg := range argv {
		if strings.HasPrefix(arg, "~/") || strings.HasPrefix(arg, "./") || arg == "." || filepath.IsAbs(arg) {
			argv[i] = e.absolute(arg)
			e.declare(argv[i])
		}
	}
	e.Spec.Command = argv
}

// plain returns a JSON value as a command line would have it.
func plain(value any) string {
	if number, ok := value.(float64); ok {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return fmt.Sprint(value)
}

func (e *importer) absolute(path string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		return filepath.Join(home, path[2:])
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(cmp.Or(e.Spec.Dir, e.workspace), path)
}

// declare lets the plugin read path. A script brings its package or its folder,
// unless that is the whole home folder.
func (e *importer) declare(path string) {
	info, err := os.Stat(path)
	if err != nil || systemPath(path) {
		return
	}
	if !info.IsDir() {
		folder := cmp.Or(packageRoot(path), filepath.Dir(path))
		if home, _ := os.UserHomeDir(); folder != filepath.Dir(folder) && !hostpath.Within(home, folder) {
			path = folder
		}
	}
	if !slices.Contains(e.Spec.Read, path) {
		e.Spec.Read = append(e.Spec.Read, path)
		e.Notes = append(e.Notes, "it is given "+path+", so it may read that")
	}
}

// systemPath reports whether every sandbox has path already.
func systemPath(path string) bool {
	return slices.ContainsFunc([]string{"/usr/", "/bin/", "/lib/", "/sbin/", "/dev/"}, func(root string) bool { return strings.HasPrefix(path, root) })
}

func (e *importer) settings(given map[string]any) map[string]string {
	kept := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch value := plain(given[name]); {
		case given[name] == nil:
		case isCredential(name, value), strings.Contains(value, "${input:"):
			e.Notes = append(e.Notes, fmt.Sprintf("%s was not taken: store it with `belay secret set NAME --site HOST --env %[1]s`, and import with --secret NAME --site HOST", name))
		default:
			kept[name] = e.expand(value)
		}
	}
	return kept
}

// expand fills in an editor's variables. It never reads this process's environment.
func (e *importer) expand(text string) string {
	return variable.ReplaceAllStringFunc(text, func(match string) string {
		name, fallback, hasFallback := strings.Cut(match[2:len(match)-1], ":-")
		home, err := os.UserHomeDir()
		switch {
		case name == "workspaceFolder", name == "workspaceRoot":
			return e.workspace
		case name == "pathSeparator", name == "/":
			return "/"
		case err == nil && slices.Contains([]string{"userHome", "HOME", "env:HOME"}, name):
			return home
		case hasFallback:
			return fallback
		}
		e.Skipped = fmt.Sprintf("it uses %.60s, which only its own client can fill in; write the value there", match)
		return match
	})
}
