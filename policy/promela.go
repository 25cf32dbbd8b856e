package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Promela returns the policy as a model for the spin model checker, whose
// assertions fail if the forbidden region can be reached. It is written from
// the policy's data, not from [Policy.Step], so it is a second opinion.
func (p *Policy) Promela() string {
	all := func(array string, marks []Mark) string {
		terms := []string{"true"}
		for _, mark := range marks {
			terms = append(terms, fmt.Sprintf("%s[%d]", array, slices.Index(p.Marks, mark)))
		}
		return "(" + strings.Join(terms, " && ") + ")"
	}
	var b strings.Builder
	fmt.Fprintf(&b, "/* Marks, by index: %v. Gates see held; the region is judged by had. */\n", p.Marks)
	fmt.Fprintf(&b, "bool held[%d];\nbool had[%[1]d];\nbool approved;\n\nactive proctype agent() {\nend:\n  do\n", len(p.Marks)+1)
	for _, name := range slices.Sorted(maps.Keys(p.Labels)) {
		asks, denies := "false", "false"
		for _, gate := range p.Gates {
			if !slices.Contains(gate.Labels, name) {
				continue
			}
			if gate.Then == Ask {
				asks += " || " + all("held", gate.When)
			} else {
				denies += " || " + all("held", gate.When)
			}
		}
		label := p.Labels[name]
		fmt.Fprintf(&b, "  :: atomic { /* %s */\n    !(%s) ->\n    approved = (%s);\n", name, denies, asks)
		for _, mark := range label.Clears {
			fmt.Fprintf(&b, "    held[%d] = false;\n", slices.Index(p.Marks, mark))
		}
		for _, mark := range label.Sets {
			fmt.Fprintf(&b, "    held[%d] = true; had[%[1]d] = true;\n", slices.Index(p.Marks, mark))
		}
		for _, rule := range p.Forbidden {
			if rule.Effect == "" {
				fmt.Fprintf(&b, "    assert(!%s); /* %s */\n", all("had", rule.Marks), rule.Name)
			} else if slices.Contains(label.Effects, rule.Effect) {
				fmt.Fprintf(&b, "    assert(approved || !%s); /* %s */\n", all("had", rule.Marks), rule.Name)
			}
		}
		b.WriteString("    approved = false\n  }\n")
	}
	return b.String() + "  od\n}"
}
