package screen

import (
	"bytes"
	"fmt"
	"strings"
)

const (
	arrivalBudget = 1400 // bytes
	foundBudget   = 600  // when the page has what was expected
	maxFound      = 3    // lines
	smallPage     = 15   // lines, all of which are worth showing
)

// arrival describes a new page: what it does not share with the one before, and
// the fields and buttons in view, since their refs are new.
func (v *View) arrival(before, after *Screen, sought string) string {
	o := outlineOf(after, nil, false)
	type look struct{ role, name, url, value string }
	old := map[look]bool{}
	if before != nil {
		for n := range before.Root.All() {
			old[look{n.Role, n.label(), n.URL, n.Value}] = true
		}
	}
	fresh := map[*Node]bool{}
	for _, it := range o.items {
		fresh[it.node] = it.row || !old[look{it.node.Role, it.node.label(), it.node.URL, it.node.Value}]
	}
	// A sentence keeps its links, though the last page had them too.
	for i := 1; i < len(o.items); i++ {
		if it, last := o.items[i], o.items[i-1]; it.node.Role == "link" && last.node.Role == "text" && last.node.Ref == "" && fresh[last.node] {
			fresh[it.node] = true
		}
	}
	again := before != nil && after.URL != "" && before.Window == after.Window && heading(before) == heading(after)
	budget, found := arrivalBudget, 0
	useful := func(it item) bool {
		// A reader who got what they expected can name a button that the last page had too,
		// and any control if this is that page again.
		known := it.node.Role == "link" || found > 0 && (it.node.Role == "button" || again)
		return !o.isAside(it) && (fresh[it.node] || !it.away && isControl(it.node.Role) && !known)
	}
	for i := 0; sought != "" && i < len(o.items) && found < maxFound; i++ {
		if bytes.Contains(o.items[i].appendText(nil), []byte(sought)) {
			o.choose(i)
			budget, found = foundBudget, found+1
		}
	}
	o.fill(0, budget/2, o.matters)
	o.fill(0, budget/2, func(it item) bool { return it.row && !it.away && o.isData(it) })
	o.fill(0, budget*3/4, func(it item) bool { return !it.away && it.node.Role != "link" && useful(it) })
	o.fill(0, budget, func(it item) bool { return !it.away && useful(it) })
	o.fill(0, budget, useful)
	o.fill(0, budget, func(it item) bool {
		return len(o.items) <= smallPage || fresh[it.node] && !o.under(it, func(role string) bool { return role == "contentinfo" || role == "toolbar" })
	})
	var b strings.Builder
	if again && after.Modal == nil {
		b.WriteString("The page loaded again.")
	} else {
		b.WriteString("now " + heading(after))
	}
	if left := o.print(&b); left > 0 {
		fmt.Fprintf(&b, "\n(%s more, some as before: take a snapshot)", plural(left, "line"))
	}
	v.remember(after, o.shown())
	return b.String()
}
