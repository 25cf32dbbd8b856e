package screen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	diffBudget = 1800 // bytes
	maxGone    = 4    // elements that are named when they go
	// unseen are the states whose change is no effect of an action.
	unseen = Focused | Offscreen | Restless | Typed | Scrollable | Clickable
)

// Diff returns what changed between two captures: a line that starts with "+"
// for each new element, "~" for each changed one, and one that lists those that
// went. Focus, scrolling and [Restless] nodes are no change. If the second is
// another page or window, it returns what is new there.
func (v *View) Diff(before, after *Screen) (text string, changed bool) {
	return v.DiffSeeking(before, after, "")
}

// DiffSeeking is Diff for a reader who expected some words. Of another page that
// has them, it gives those lines first, and less of the rest.
func (v *View) DiffSeeking(before, after *Screen, words string) (text string, changed bool) {
	if before == nil || before.Root == nil || after.Root == nil || before.Window != after.Window || replaced(before.Root, after.Root) {
		if before != nil && before.Root == after.Root && before.Window == after.Window && after.Modal == nil {
			return "", before.Modal != nil
		}
		return v.arrival(before, after, fold(words)), true
	}
	d := differ{outline: outline{style: plainStyle(after)}}
	d.compare(before.Root, after.Root)

	var b strings.Builder
	if before.URL != after.URL || before.Title != after.Title && !after.Root.States.Has(Restless) {
		b.WriteString("\nnow " + strings.SplitN(heading(after), "\n", 2)[0])
	}
	switch was, is := before.Modal, after.Modal; {
	case is != nil && (was == nil || was.Kind != is.Kind || is.Node == nil && was.Text != is.Text):
		b.WriteString("\n" + modalLine(is))
	case is == nil && was != nil:
		b.WriteString("\nThe dialog closed.")
	}
	d.fill(0, diffBudget/2, d.matters)
	d.fill(0, diffBudget*2/3, d.isData)
	d.fill(0, diffBudget, func(it item) bool { return !it.away && !d.isAside(it) })
	d.fill(0, diffBudget, func(it item) bool { return !it.away })
	d.fill(0, diffBudget, func(item) bool { return true })
	if left := d.print(&b); left > 0 {
		fmt.Fprintf(&b, "\n(%s more: take a snapshot)", plural(left, "line"))
	}
	d.printGone(&b)
	if b.Len() == 0 {
		return "", false
	}
	shown := d.shown()
	v.remember(after, shown)
	v.follow(after)
	return b.String()[1:], true
}

// replaced reports whether two roots are known to be different documents.
func replaced(a, b *Node) bool { return a.Key != b.Key || a.Ref != b.Ref }

// differ gathers the lines of what is new or changed, and the nodes that went.
type differ struct {
	outline
	gone []*Node
}

// compare looks at two captures of one element.
func (d *differ) compare(a, b *Node) {
	if a == b || a.States.Has(Unlisted) && b.States.Has(Unlisted) {
		return
	}
	if a.States.Has(Unlisted) {
		d.add(b, -1, "+", false, nil)
		return
	}
	if b.States.Has(Unlisted) {
		d.gone = append(d.gone, a)
		return
	}
	if isCompactRow(b) { // a changed cell means little without its row
		var cells differ
		cells.children(a, b)
		if len(cells.items)+len(cells.gone) > 0 || differs(a, b) {
			d.add(b, -1, "~", false, nil)
		}
		return
	}
	switch {
	case !differs(a, b):
	case !isWrapper(b):
		d.items = append(d.items, item{node: b, parent: -1, mark: "~", away: b.States.Has(Offscreen)})
	case !isWrapper(a):
		d.gone = append(d.gone, &Node{Role: a.Role, Name: a.Name, Hint: a.Hint})
	}
	d.children(a, b)
}

func differs(a, b *Node) bool {
	if b.States.Has(Restless) {
		return false
	}
	return a.Role != b.Role || a.Name != b.Name || a.Value != b.Value || a.URL != b.URL || (a.States^b.States)&^unseen != 0 ||
		b.States.Has(Invalid) && a.Hint != b.Hint || a.Name == "" && a.Hint != b.Hint ||
		!slices.EqualFunc(listed(a), listed(b), func(x, y *Node) bool { return x.Name == y.Name })
}

func listed(n *Node) []*Node {
	if len(n.Children) > 0 && isListed(n.Children[0]) {
		return n.Children
	}
	return nil
}

// identity pairs a node with itself in another capture. One with neither key
// nor ref is known by its words, and by its place among its like.
type identity struct {
	key        uint64
	ref, words string
	nth        int
}

func identityOf(n *Node) identity {
	switch {
	case n.Key != 0:
		return identity{key: n.Key}
	case n.Ref != "":
		return identity{ref: n.Ref}
	}
	return identity{words: n.Role + " " + n.Name}
}

func identities(nodes []*Node) []identity {
	ids := make([]identity, len(nodes))
	count := map[string]int{}
	for i, n := range nodes {
		if ids[i] = identityOf(n); ids[i].words != "" {
			ids[i].nth = count[ids[i].words]
			count[ids[i].words]++
		}
	}
	return ids
}

func (d *differ) children(a, b *Node) {
	if listed(a) != nil || listed(b) != nil {
		return
	}
	old, now := a.Children, b.Children
	if a.Unread > 0 && len(old) > 0 { // the rows that it left out are not new
		if end := slices.IndexFunc(now, old[len(old)-1].is); end >= 0 {
			now = now[:end+1]
		}
	}
	for len(old) > 0 && len(now) > 0 && old[0] == now[0] {
		old, now = old[1:], now[1:]
	}
	for len(old) > 0 && len(now) > 0 && old[len(old)-1] == now[len(now)-1] {
		old, now = old[:len(old)-1], now[:len(now)-1]
	}
	place := make(map[identity]int, len(old))
	for i, id := range identities(old) {
		place[id] = i
	}
	quiet := b.States.Has(Restless)
	kept := make([]bool, len(old))
	var added []*Node
	last, reordered := -1, false
	for j, id := range identities(now) {
		i, ok := place[id]
		if !ok {
			added = append(added, now[j])
			continue
		}
		kept[i], reordered, last = true, reordered || i < last, i
		if old[i] != now[j] {
			d.compare(old[i], now[j])
		}
	}
	if quiet {
		return
	}
	var removed []*Node
	for i, n := range old {
		if !kept[i] {
			removed = append(removed, n)
		}
	}
	if reordered {
		for _, n := range now {
			d.add(n, -1, "~", false, nil)
		}
	} else if !slices.EqualFunc(removed, added, ReadsAlike) { // drawn again as it was
		for _, n := range added {
			if !n.States.Has(Restless) {
				d.add(n, -1, "+", false, nil)
			}
		}
	} else {
		return
	}
	rewritten := slices.ContainsFunc(added, func(n *Node) bool { return n.Role == "text" })
	for _, n := range removed {
		if (n.Role != "text" || !rewritten) && (n.Key != 0 || !n.States.Has(Restless)) {
			d.gone = append(d.gone, n)
		}
	}
}

// ReadsAlike reports whether two trees read the same, but for what changes by itself.
func ReadsAlike(a, b *Node) bool {
	return a == b || a != nil && b != nil && !differs(a, b) && slices.EqualFunc(a.Children, b.Children, ReadsAlike)
}

func (d *differ) printGone(b *strings.Builder) {
	var went outline
	for _, n := range d.gone {
		went.add(n, -1, "", false, nil)
	}
	moved := map[uint64]bool{}
	for _, it := range d.items {
		moved[it.node.Key] = it.node.Key != 0
	}
	var names []string
	for _, it := range went.items {
		if it.parent >= 0 || moved[it.node.Key] {
			continue
		}
		if len(names) == maxGone {
			names = append(names, "…")
			break
		}
		name := it.node.label()
		if name == "" {
			name = strings.Join(prose(it.node, nil, 2), " ")
		}
		for inner := range it.node.All() {
			if name = cmp.Or(name, inner.Name); name != "" {
				break
			}
		}
		names = append(names, strings.TrimSuffix(it.node.Role+" "+quote(name, 40), ` ""`))
	}
	if len(names) > 0 {
		b.WriteString("\ngone: " + strings.Join(names, ", "))
	}
}
