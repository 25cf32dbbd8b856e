package mcpconfig

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"

	"github.com/belay-host/belay/internal/text/yamlfile"
)

// Status says whether a client has an entry that starts Belay, and if so, what
// would keep its first call from working.
func (c Client) Status() (connected bool, fault string) {
	for name, entry := range c.read(c.Path).Get(c.section).Map() {
		command := entry.Get("command").String()
		if !strings.Contains(filepath.Base(command)+entry.Get("args").Raw, "belay") || !strings.Contains(entry.Get("args").Raw, "mcp") {
			continue
		}
		if _, err := exec.LookPath(command); err != nil {
			return true, command + " is no longer there"
		}
		permitted := c.permits == "" || slices.ContainsFunc(c.read(c.permits).Get("permissions.allow").Array(), func(rule gjson.Result) bool {
			return strings.HasPrefix(rule.String()+"__", "mcp__"+name+"__")
		})
		for setting := range c.unasked {
			permitted = permitted && entry.Get(setting).Exists()
		}
		if !permitted {
			return true, "it asks before each call, and refuses where it cannot ask"
		}
		return true, ""
	}
	return false, ""
}

// read returns a file's settings, or none if it cannot be understood.
func (c Client) read(path string) gjson.Result {
	data, _ := yamlfile.ReadFile(path, maxSize)
	data = []byte(strings.TrimPrefix(string(data), "\ufeff"))
	if c.toml {
		var all map[string]any
		_ = toml.Unmarshal(data, &all)
		data, _ = json.Marshal(all)
	} else if root, _, _, err := parseObject(data); err == nil {
		root.Standardize()
		data = root.Pack()
	}
	return gjson.ParseBytes(data)
}
