package doctor

import (
	"os"
	"strings"

	"github.com/belay-host/belay/internal/agent/mcpconfig"
)

// clients says which MCP clients are connected, and whose entry would not work.
func clients(known []mcpconfig.Client) (checks []Check) {
	var others []string
	for _, c := range known {
		switch connected, fault := c.Status(); {
		case fault != "":
			checks = append(checks, Check{c.Name, Limited, "connected, but " + fault, "belay connect " + c.Name + ", with the grants that you want"})
		case connected:
			checks = append(checks, Check{Name: c.Name, Status: OK, Detail: "connected in " + c.Path})
		default:
			if _, err := os.Stat(c.Path); err == nil {
				others = append(others, c.Name)
			}
		}
	}
	if others != nil {
		return append(checks, Check{Name: "MCP clients", Status: OK, Detail: "not connected: " + strings.Join(others, ", ") + ". See `belay connect`."})
	} else if checks == nil && known != nil {
		return []Check{{Name: "MCP clients", Status: OK, Detail: "none is connected. See `belay connect`."}}
	}
	return checks
}
