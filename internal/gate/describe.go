package gate

import (
	"fmt"
	"maps"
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
		} else if slices.Equal(g.Actions, fullControl) {
			text = "full control of " + g.Resource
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
	case c.Housekeeping:
		return "housekeeping: the pages of " + g.Resource + " send their own requests"
	case len(c.Requests) > 0:
		return "only reads: " + describePatterns(g)
	case c.Reads && !strings.HasSuffix(c.Shape, " {}"):
		return "only reads, but too wide to count, so it asks once more: " + text
	case c.Reads:
		return "only reads: " + text
	case c.PassThrough:
		return "pass through " + g.Resource
	case c.Public:
		return text + ", as public"
	}
	return text
}

func describePatterns(g policy.Grant) string {
	var all []string
	for _, p := range g.Constraints.Requests {
		var words []string
		for _, name := range slices.Concat(p.Vary, p.Search, p.SQL) {
			words = append(words, name+"=…")
		}
		for _, name := range slices.Sorted(maps.Keys(p.Values)) {
			words = append(words, name+"="+strings.Join(p.Values[name], ","))
		}
		all = append(all, strings.TrimSpace(p.Method+" "+g.Resource+p.Path+" "+clip(strings.Join(words, " "), 100)))
	}
	return strings.Join(all, "; ")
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
