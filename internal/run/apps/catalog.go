package apps

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/belay-host/belay/tool"
)

// App is an installed app.
type App struct {
	Name    string `json:"name"`              // what to grant and open
	Title   string `json:"title"`             // as a launcher shows it
	Comment string `json:"comment,omitempty"` // what it is for
	Desktop string `json:"desktop,omitempty"` // the name of its .desktop file, without the ending
	Command string `json:"command"`

	argv   []string // with field codes
	listed bool
}

// Catalog finds apps. A sandbox has /usr and the app's own folder in /opt, so
// that is where it looks.
type Catalog struct {
	Entries  []string // patterns of the folders of .desktop files; the first has precedence
	Programs []string // folders of commands, likewise
	Root     string   // that holds /opt and /etc
}

// System is the catalog of this machine.
func System() Catalog {
	c := Catalog{
		Entries:  []string{"/usr/local/share/applications", "/usr/share/applications", "/opt/*/share/applications", "/opt/*"},
		Programs: []string{"/usr/local/bin", "/usr/bin", "/usr/games", "/opt/*/bin", "/opt/*"},
		Root:     "/",
	}
	if home, err := os.UserHomeDir(); err == nil { // where an installer that is not root puts its entry
		c.Entries = append(c.Entries, filepath.Join(home, ".local/share/applications"))
	}
	return c
}

// List returns the apps that a launcher would show, by name.
func (c Catalog) List() []App {
	return slices.DeleteFunc(c.all(), func(a App) bool { return !a.listed })
}

func (c Catalog) all() []App {
	apps, seen := []App{}, map[string]bool{}
	for _, dir := range c.Entries {
		paths, _ := filepath.Glob(filepath.Join(dir, "*.desktop"))
		for _, path := range paths {
			id := strings.TrimSuffix(filepath.Base(path), ".desktop")
			if seen[id] {
				continue
			}
			seen[id] = true
			if app, ok := readEntry(path); ok && c.program(app.argv[0]) != "" {
				app.Desktop, app.Name = id, id
				// The command is the better name where it says all that there is to say.
				if words := app.command(""); len(words) == 1 && c.program(filepath.Base(words[0])) != "" {
					app.Name = filepath.Base(words[0])
				}
				apps = append(apps, app)
			}
		}
	}
	slices.SortStableFunc(apps, func(a, b App) int { return cmp.Compare(a.Name, b.Name) })
	return apps
}

func readEntry(path string) (App, bool) {
	f, err := os.Open(path)
	if err != nil {
		return App{}, false
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxEntry))
	if err != nil {
		return App{}, false
	}
	return parseEntry(string(data))
}

// program returns the path of a command that a sandbox can have, or "".
func (c Catalog) program(name string) string {
	var paths []string
	if filepath.IsAbs(name) {
		paths = []string{filepath.Clean(name)}
	}
	allowed := []string{"/usr", "/bin", filepath.Join(c.Root, "opt")}
	for _, pattern := range c.Programs {
		dirs, _ := filepath.Glob(pattern)
		for _, dir := range dirs {
			if allowed = append(allowed, dir); !strings.Contains(name, "/") {
				paths = append(paths, filepath.Join(dir, name))
			}
		}
	}
	for _, path := range paths {
		inSandbox := slices.ContainsFunc(allowed, func(dir string) bool { return strings.HasPrefix(path, dir+"/") })
		if info, err := os.Stat(path); inSandbox && err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return path
		}
	}
	return ""
}

// Find returns the app with a name from [Catalog.List], the name of a .desktop
// file, a command, or a title.
func (c Catalog) Find(name string) (App, error) {
	all, id := c.all(), strings.TrimSuffix(name, ".desktop")
	if i := slices.IndexFunc(all, func(a App) bool { return strings.EqualFold(a.Name, id) || strings.EqualFold(a.Desktop, id) }); i >= 0 {
		return all[i], nil
	}
	if c.program(name) != "" {
		return App{Name: name, Title: name, Command: name, argv: []string{name}}, nil
	}
	if i := slices.IndexFunc(all, func(a App) bool { return strings.EqualFold(a.Title, name) }); i >= 0 {
		return all[i], nil
	}
	if len(name) <= 100 {
		for _, a := range all {
			known, asked := strings.ToLower(a.Name+" "+a.Title), strings.ToLower(id)
			if a.listed && (levenshtein.ComputeDistance(asked, a.Name) <= 2 || len(asked) > 3 && strings.Contains(known, asked)) {
				return App{}, tool.Fail("no_such_app", "No app is called %q. Did you mean %s?", name, a.Name)
			}
		}
	}
	return App{}, tool.Fail("no_such_app", "No app called %.100q is installed below /usr or /opt. `belay apps` lists those that are.", name)
}
