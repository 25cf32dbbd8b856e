package gate

import (
	"fmt"
	"slices"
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
		if text = "read " + g.Resource; slices.Contains(g.Actions, "modify") {
			text = "write " + g.Resource
		}
	case policy.Destructive:
		text = "ask about destructive actions"
	case policy.Limit:
		for _, limit := range []struct {
			amount float64
			unit   string
		}{{float64(c.Rate), "requests a minute"}, {float64(c.Bytes), "bytes"}, {float64(c.Writes), "writes"}, {c.Spend, "spent"}} {
			if limit.amount > 0 {
				text += fmt.Sprintf(", %.15g %s", limit.amount, limit.unit)
			}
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
