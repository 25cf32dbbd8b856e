package catalog

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Reference describes tools in Markdown, for `belay tools` and the manual.
func Reference(tools []Tool) string {
	var b strings.Builder
	for _, t := range tools {
		fmt.Fprintf(&b, "## %s\n\n%s\n\n", t.Name, t.Description)
		for _, part := range [][2]string{
			{"Arguments", arguments(t)},
			{"Version, risk, needs", fmt.Sprintf("%s; %s; %s", t.Version, t.Risk, strings.Join(t.Needs, " or "))},
			{"Data", t.Data},
			{"Network", t.Network},
			{"Side effects", t.SideEffects + "; " + t.Reversibility},
			{"Repeating", t.Idempotency + "; retry: " + t.Retry},
			{"Credentials", t.Credentials},
			{"Runtime", t.Runtime + "; health: " + t.Health},
			{"Audit", t.Audit + "; " + t.Redaction},
			{"Verification", t.Verification},
		} {
			fmt.Fprintf(&b, "- %s: %s\n", part[0], part[1])
		}
		b.WriteString("\n")
	}
	return b.String()
}

func arguments(t Tool) string {
	var all []string
	for _, name := range slices.Sorted(maps.Keys(t.Input.Properties)) {
		schema := t.Input.Properties[name]
		kind := schema.Type
		if len(schema.Enum) > 0 {
			kind = strings.Join(schema.Enum, ", ")
		}
		if slices.Contains(t.Input.Required, name) {
			kind += "; required"
		}
		all = append(all, fmt.Sprintf("`%s` (%s)", name, kind))
	}
	return strings.Join(all, ", ")
}
