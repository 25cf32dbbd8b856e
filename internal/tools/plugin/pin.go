package plugin

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-host/belay/tool"
)

// The limits on what a server offers.
const (
	MaxTools      = 1000
	maxDefinition = 256 << 10 // bytes of JSON for one tool
)

// Plugin is an installed plugin.
type Plugin struct {
	Spec
	Package *Package `json:"package,omitempty"`
	Server  string   `json:"server,omitempty" doc:"The name and version that it gives itself"`
	Tools   []Tool   `json:"tools"`
	Changes []Change `json:"changes,omitempty" doc:"Not yet reviewed; these tools are off"`
}

// Definition is what a server says about a tool.
type Definition struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Input       map[string]any `json:"input,omitempty"`
	Output      map[string]any `json:"output,omitempty"`
	Hints       map[string]any `json:"hints,omitempty"`
}

// Tool is a definition that the person has seen, with its label.
type Tool struct {
	Definition
	Risk      tool.Risk `json:"risk"`
	Corrected bool      `json:"corrected,omitempty" doc:"The person set the label"`
}

// Change is a tool that the server now offers otherwise than it was pinned.
type Change struct {
	Name string `json:"name"`
	Kind string `json:"kind" enum:"new,changed,removed"`
	Diff string `json:"diff"`
	Now  *Tool  `json:"now,omitempty"`
}

var validTool = regexp.MustCompile(`^[\w./-]{1,128}$`)

// define labels a tool. One whose name or size is beyond the limits is not offered.
func define(plugin string, offered *mcp.Tool) (Tool, bool) {
	t := Tool{Definition: Definition{
		Name: offered.Name, Description: offered.Description,
		Input: object(offered.InputSchema), Output: object(offered.OutputSchema), Hints: object(offered.Annotations),
	}}
	t.Risk = label(plugin, t.Name, offered.Annotations)
	return t, validTool.MatchString(t.Name) && len(t.text()) <= maxDefinition
}

func object(value any) (fields map[string]any) {
	if data, err := json.Marshal(value); err != nil || json.Unmarshal(data, &fields) != nil {
		return nil
	}
	return fields
}

// text is the form in which definitions are compared and shown.
func (d Definition) text() string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(d); err != nil {
		return err.Error()
	}
	return out.String()
}

// Tool returns the named tool, if it is on.
func (p Plugin) Tool(name string) (Tool, error) {
	pinned := slices.IndexFunc(p.Tools, func(t Tool) bool { return t.Name == name })
	switch changed := slices.IndexFunc(p.Changes, func(c Change) bool { return c.Name == name }); {
	case changed >= 0:
		return Tool{}, tool.Deny("tool_changed", "%s.%s is %s since the person last saw the plugin, so it is off. They can see the change with `belay plugin review %[1]s`.",
			p.Name, name, p.Changes[changed].Kind)
	case pinned < 0:
		return Tool{}, tool.Fail("no_such_capability", "the plugin %s has no tool %.100q. Search with `capabilities`.", p.Name, name)
	}
	return p.Tools[pinned], nil
}

// compare returns how offered differs from what was pinned.
func compare(pinned, offered []Tool) []Change {
	before := map[string]Tool{}
	for _, t := range pinned {
		before[t.Name] = t
	}
	var changes []Change
	for _, now := range offered {
		old, known := before[now.Name]
		delete(before, now.Name)
		switch {
		case !known:
			changes = append(changes, Change{now.Name, "new", udiff.Unified("pinned", "now", "", now.text()), &now})
		case old.text() != now.text():
			now.succeed(old)
			changes = append(changes, Change{now.Name, "changed", udiff.Unified("pinned", "now", old.text(), now.text()), &now})
		}
	}
	for name := range before {
		changes = append(changes, Change{Name: name, Kind: "removed"})
	}
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Name, b.Name) })
	return changes
}

// succeed takes over the person's correction of an earlier version, if it is the stricter label.
func (t *Tool) succeed(old Tool) {
	if old.Corrected && old.Risk > t.Risk {
		t.Risk, t.Corrected = old.Risk, true
	}
}

// accept pins the changes.
func (p *Plugin) accept() {
	for _, change := range p.Changes {
		p.Tools = slices.DeleteFunc(p.Tools, func(t Tool) bool { return t.Name == change.Name })
		if change.Now != nil {
			p.Tools = append(p.Tools, *change.Now)
		}
	}
	slices.SortFunc(p.Tools, func(a, b Tool) int { return strings.Compare(a.Name, b.Name) })
	p.Changes = nil
}

func digest(values ...any) string {
	data, _ := json.Marshal(values) // all of them came from JSON
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}
