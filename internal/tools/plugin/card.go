package plugin

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/internal/tools/health"
	"github.com/belay-host/belay/tool"
)

// Card is what the person sees of a plugin, before adding it and afterwards.
type Card struct {
	Name         string   `json:"name"`
	Publisher    string   `json:"publisher"`
	Source       string   `json:"source"`
	Capabilities []string `json:"capabilities"`
	Network      []string `json:"network"`
	Folders      []string `json:"folders"`
	Credentials  []string `json:"credentials"`
	Updates      string   `json:"updates"`

	Replaces bool          `json:"replaces,omitempty" doc:"A plugin of this name is installed"`
	Server   string        `json:"server,omitempty" doc:"The name and version that it gives itself"`
	Tools    []ToolCard    `json:"tools"`
	Changes  []Change      `json:"changes"`
	Review   string        `json:"review,omitempty" doc:"Accepts exactly these changes"`
	Health   health.Status `json:"health"`
	SignIn   string        `json:"sign_in,omitempty" doc:"An address for the person to open"`
}

// ToolCard is a tool on a [Card].
type ToolCard struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Label       string `json:"label" enum:"read,write,sensitive,destructive"`
	Risk        string `json:"risk"`
	Corrected   bool   `json:"corrected,omitempty"`
	On          bool   `json:"on"`
}

func labelOf(risk tool.Risk) string {
	return map[tool.Risk]string{tool.R0: "read", tool.R3: "write", tool.R4: "sensitive", tool.R5: "destructive"}[risk]
}

// Lines returns the card as text, without its tools.
func (c Card) Lines() []string {
	list := func(items []string) string { return cmp.Or(strings.Join(items, "; "), "none") }
	return []string{
		"Plugin " + c.Name,
		"  Publisher     " + c.Publisher,
		"  Code source   " + c.Source,
		"  Capabilities  " + list(c.Capabilities),
		"  Network       " + list(c.Network),
		"  Folders       " + list(c.Folders),
		"  Credentials   " + list(c.Credentials),
		"  Updates       " + c.Updates,
	}
}

func (p Plugin) card() Card {
	c := Card{
		Name: p.Name, Server: p.Server, Changes: append([]Change{}, p.Changes...), Tools: []ToolCard{},
		Network: append([]string{}, p.access().Sites...), Folders: []string{}, Credentials: []string{},
	}
	c.Publisher, c.Source, c.Updates = p.origin()
	c.Updates += " A tool that is new, or whose schema or description changes, is off until you review it."
	c.Capabilities = p.requests()
	for _, folder := range p.Read {
		c.Folders = append(c.Folders, "read "+folder)
	}
	for _, folder := range p.Write {
		c.Folders = append(c.Folders, "stage changes to "+folder)
	}
	for _, name := range p.Secrets {
		c.Credentials = append(c.Credentials, "the secret "+name+", added by the proxy")
	}
	if p.OAuth {
		c.Credentials = append(c.Credentials, "an OAuth token, kept under a key in your keychain")
	}
	if p.ClientSecret != "" {
		c.Credentials = append(c.Credentials, "the secret "+p.ClientSecret+", to sign in")
	}
	for _, t := range p.Tools {
		_, err := p.Tool(t.Name)
		c.Tools = append(c.Tools, ToolCard{t.Name, t.Description, labelOf(t.Risk), t.Risk.String(), t.Corrected, err == nil})
	}
	if len(p.Changes) > 0 {
		c.Review = digest(p.Changes)
	}
	return c
}

func (s Spec) requests() []string {
	requests := []string{"run in a sandbox of its own, and offer tools"}
	switch {
	case s.URL != "":
		requests = []string{"offer tools, and receive the arguments of each call"}
	case len(s.Allow) > 0:
		requests = append(requests, "in an approved write, send only "+strings.Join(s.Allow, ", "))
	case len(s.Sites) > 0:
		requests = append(requests, "in an approved write, change things on its sites")
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		requests = append(requests, "the setting "+name+"="+s.Env[name])
	}
	if s.Public {
		requests = append(requests, "what it returns counts as public")
	}
	return requests
}

func (p Plugin) origin() (publisher, source, updates string) {
	if u, err := url.Parse(p.URL); err == nil && p.URL != "" {
		return "whoever runs " + u.Host, p.URL, "The server can change at any time."
	}
	command := strings.Join(p.Command, " ")
	if request, ok := npmRequest(p.Command); ok {
		source = "the npm package " + request.pkg + ", fetched once from " + p.registry() + " with no install scripts: " + command
		if p.Package != nil {
			source = "the npm package " + p.Package.Name + "@" + p.Package.Version + ": " + command
			publisher = manifestPublisher(filepath.Join(p.Package.Dir, "node_modules", p.Package.Name))
		}
		return cmp.Or(publisher, "whoever publishes "+request.pkg+" on npm"), source, "Never by itself: add it again for a newer version."
	}
	for _, arg := range p.Command {
		if filepath.IsAbs(arg) && !systemPath(arg) {
			publisher = cmp.Or(publisher, manifestPublisher(packageRoot(arg)))
		}
	}
	return cmp.Or(publisher, "not known"), command, "Belay fetches nothing; it runs the code that is there."
}

// packageRoot returns the nearest folder above a script that has a
// package.json, or "".
func packageRoot(script string) string {
	const levels = 3
	dir := filepath.Dir(script)
	for range levels {
		if _, err := os.Stat(filepath.Join(dir, "package.json")); err == nil {
			return dir
		}
		dir = filepath.Dir(dir)
	}
	return ""
}

func manifest(dir string) gjson.Result {
	data, err := yamlfile.ReadFile(filepath.Join(dir, "package.json"), yamlfile.MaxSize)
	if dir == "" || err != nil || !json.Valid(data) {
		return gjson.Result{}
	}
	return gjson.ParseBytes(data)
}

func manifestPublisher(dir string) string {
	m := manifest(dir)
	if author := cmp.Or(m.Get("author.name").Str, m.Get("author").Str); author != "" {
		return author + " (its own claim)"
	}
	return ""
}
