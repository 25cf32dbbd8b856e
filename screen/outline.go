package screen

import (
	"slices"
	"strings"
)

// An item is one line of an outline.
type item struct {
	node   *Node
	parent int    // the index of the line that it is indented under, or -1
	mark   string // what the line starts with
	away   bool   // out of view
	row    bool   // its cells are on its line
	repeat bool   // one of a run of unnamed twins, past the first few
	// trimming is set on what a brief snapshot leaves out.
	trimming bool
	chosen   bool
}

// An outline is a tree as lines, without the nodes that only group others.
// A part of it is chosen, within a budget of bytes, and then printed.
type outline struct {
	items  []item
	spent  int
	unread int // rows that the capture left out
	style  style
	whole  bool // it has the Unlisted nodes too
}

// add appends the lines of n, and of what is below it but for skip.
func (o *outline) add(n *Node, parent int, mark string, away bool, skip *Node) {
	if n == nil || n == skip || n.States.Has(Unlisted) && !o.whole {
		return
	}
	away, o.unread = away || n.States.Has(Offscreen), o.unread+n.Unread
	if !isWrapper(n) {
		row := isCompactRow(n)
		o.items = append(o.items, item{node: n, parent: parent, mark: mark, away: away, row: row, repeat: o.repeats(n, parent)})
		if row {
			return
		}
		parent, mark = len(o.items)-1, "-"
	}
	for _, c := range n.Children {
		if !isListed(c) {
			o.add(c, parent, mark, away, skip)
		}
	}
}

// repeats reports whether a line would only add to a run, as the days of a heat map do.
func (o *outline) repeats(n *Node, parent int) bool {
	const run = 3
	if n.Name != "" || n.Value != "" || len(n.Children) > 0 || len(o.items) < run || isControl(n.Role) && n.Role != "button" {
		return false
	}
	return !slices.ContainsFunc(o.items[len(o.items)-run:], func(it item) bool {
		return it.parent != parent || it.node.Role != n.Role || it.node.label() != n.Hint
	})
}

// isWrapper reports whether a node has nothing to say for itself.
func isWrapper(n *Node) bool {
	if onlyHoldsControl(n) {
		return true
	}
	if n.Name != "" || n.Value != "" || n.Hint != "" || n.States.Has(Clickable|Scrollable|Draggable) {
		return false
	}
	switch n.Role {
	case "listitem":
		return countLines(n, 2) < 2
	case "alert", "status", "log", "navigation", "banner", "contentinfo", "complementary", "heading":
		return countLines(n, 1) == 0
	case "", "text", "paragraph", "list", "rowgroup", "document", "none", "cell":
		return true
	case "generic", "group":
		return n.Ref == ""
	}
	return false
}

// onlyHoldsControl reports whether a node is a nameless box around one control.
func onlyHoldsControl(n *Node) bool {
	return n.Role == "generic" && n.label() == "" && len(n.Children) == 1 && !n.States.Has(Scrollable|Draggable) &&
		(isControl(n.Children[0].Role) || onlyHoldsControl(n.Children[0]))
}

// countLines counts the lines below n, up to limit.
func countLines(n *Node, limit int) int {
	count := 0
	for _, c := range n.Children {
		if count >= limit {
			break
		}
		if c.Name != "" || c.Value != "" || c.Hint != "" || isControl(c.Role) {
			count++
		}
		count += countLines(c, limit-count)
	}
	return count
}

// isListed reports whether n is an option that is printed on its select's line.
func isListed(n *Node) bool { return n.Role == "option" && n.Ref == "" }

// isCompactRow reports whether n is a row of data, and not of a page's layout.
func isCompactRow(n *Node) bool {
	const maxInCell = 8
	if n.Role != "row" || len(n.Children) == 0 {
		return false
	}
	return !slices.ContainsFunc(n.Children, func(c *Node) bool {
		return !isCell(c.Role) && (len(c.Children) > 0 || !isWrapper(c)) || countLines(c, maxInCell+1) > maxInCell
	})
}

// cost estimates the bytes of a line without writing it.
func (o *outline) cost(it item) int {
	size := func(n *Node) int {
		bytes := len(n.Role) + 6 + min(len(n.Name), o.style.limit(n)) + min(len(n.Value), o.style.text) + min(len(n.Hint), maxName)
		if n.Ref != "" {
			bytes += len(n.Ref) + 7
		}
		return bytes + min(len(o.style.link(n)), maxURL)
	}
	total := size(it.node)
	for p := it.parent; p >= 0; p = o.items[p].parent {
		total += 2
	}
	for i, c := range it.node.Children {
		switch {
		case it.row:
			for n := range c.All() {
				if n.Name != "" || n.Ref != "" {
					total += size(n) - 6
				}
			}
			total += 3
		case isListed(c) && i < o.style.options:
			total += min(len(c.Name), maxName) + 4
		}
	}
	return total
}

// choose picks line i, and the lines that it is under.
func (o *outline) choose(i int) {
	for ; i >= 0 && !o.items[i].chosen; i = o.items[i].parent {
		o.items[i].chosen = true
		o.spent += o.cost(o.items[i])
	}
}

// fill picks the wanted lines from a line on, until the budget is spent.
func (o *outline) fill(from, budget int, want func(item) bool) {
	for i := from; i < len(o.items) && o.spent < budget; i++ {
		if !o.items[i].repeat && !o.items[i].trimming && want(o.items[i]) {
			o.choose(i)
		}
	}
}

// under reports whether a line, or one that it is under, has a matching role.
func (o *outline) under(it item, match func(role string) bool) bool {
	for !match(it.node.Role) {
		if it.parent < 0 {
			return false
		}
		it = o.items[it.parent]
	}
	return true
}

// matters reports whether a line is shown even when it is out of view.
func (o *outline) matters(it item) bool {
	if it.row {
		for n := range it.node.All() {
			if n.States.Has(Invalid|Focused) || n.Role == "alert" {
				return true
			}
		}
	}
	return it.node.States.Has(Invalid|Focused) || o.under(it, isUrgent)
}

// isAside reports whether a line is of what a site has around its content.
func (o *outline) isAside(it item) bool {
	return o.under(it, func(role string) bool { return isFurniture(role) || role == "toolbar" })
}

// isData reports whether a line is something to read, which a short reply keeps before the controls around it.
func (o *outline) isData(it item) bool {
	return (it.row || !it.away && (it.node.Role == "text" || it.node.Role == "heading" || it.node.Value != "")) && !o.isAside(it)
}

// print writes the chosen lines, and returns how many others there are.
func (o *outline) print(b *strings.Builder) (left int) {
	for _, it := range o.items {
		if !it.chosen {
			left++
			continue
		}
		b.WriteByte('\n')
		for p := it.parent; p >= 0; p = o.items[p].parent {
			b.WriteString("  ")
		}
		b.WriteString(it.mark + " ")
		if it.row {
			o.style.writeRow(b, it.node)
		} else {
			o.style.write(b, it.node)
		}
	}
	return left
}

// shown returns the refs on the chosen lines.
func (o *outline) shown() map[string]bool {
	refs := map[string]bool{}
	for _, it := range o.items {
		if !it.chosen {
			continue
		}
		refs[it.node.Ref] = true
		if it.row {
			for n := range it.node.All() {
				refs[n.Ref] = true
			}
		}
	}
	delete(refs, "")
	return refs
}
