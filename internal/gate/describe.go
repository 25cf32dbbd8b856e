package gate

import (
	"fmt"
	"strings"

	"github.com/belay-host/belay/policy"
)

// DescribeGrant says in a line what a grant allows or prohibits.
func DescribeGrant(g policy.Grant) string {
	c := g.Constraints
	text := string(g.Capability) + " " + g.Resource
	switch g.Capability {
	case policy.External:
		if text = strings.Join(g.Actions, ",") + " " + g.Resource; c.Shape != "" {
			text = c.Shape
		}
	case policy.Folder:
		if text = "read " + g.Resource; len(g.Actions) == 4 {
			text = "write " + g.Resource
		} else if len(g.Actions) > 0 {
			text = strings.Join(g.Actions, ",") + " " + g.Resource
		}
		if len(c.Globs) > 0 {
			text += ", only " + strings.Join(c.Globs, " ")
		}
	case policy.Destructive:
		text = "ask about destructive actions"
	}
	units := []string{"requests a minute", "files", "bytes", "writes", "spent"}
	for i, most := range []float64{float64(c.Rate), float64(c.Files), float64(c.Bytes), float64(c.Writes), c.Spend} {
		if most > 0 {
			text += fmt.Sprintf(", at most %.15g %s", most, units[i])
		}
	}
	switch text = strings.TrimSpace(text); {
	case g.Deny:
		return "never " + text
	case c.Reads:
		return "only reads: " + text
	case c.PassThrough:
		return "pass through " + g.Resource
	case c.Public:
		return text + ", as public"
	}
	return text
}

// DescribeScope says how far a grant reaches.
func DescribeScope(g policy.Grant) string {
	switch g.Scope {
	case policy.Global:
		return "everywhere"
	case policy.Project:
		return "project " + g.Project
	case policy.Run:
		return g.Run
	}
	return string(g.Scope) + " in " + g.Run
}
