package screen

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/belay-host/belay/tool"
)

// Budgets, in bytes.
const (
	snapshotBudget = 7600
	pageBudget     = 7000 // less, so that page 2 leaves no gap after a default snapshot
)

// Options select a part of a snapshot.
type Options struct {
	Root *Node  // only this node and what is below it
	Find string // only the lines that hold these words
	Page int    // from 1; zero gives what is in view and what matters
	// Brief leaves out footers and long toolbars, which few tasks need.
	Brief bool
	// Last is the page before. With Brief, navigation that it had too is left out.
	Last *Screen
}

// Snapshot returns a screen as text: its title and address, then one element a
// line. It keeps to about 8 KB, and says how to get what it leaves out.
func (v *View) Snapshot(s *Screen, opt Options) (string, error) {
	var b strings.Builder
	b.WriteString(heading(s))
	words := fold(opt.Find)
	o := outlineOf(s, opt.Root, words != "" || opt.Root != nil && opt.Root.States.Has(Unlisted))
	if opt.Root != nil && len(o.items) <= 3 {
		o.style.text, o.style.options = maxWhole, 300
	}
	if opt.Root != nil || words != "" {
		o.style.site, o.style.words = "", words
	}

	lines := o.matching(words)
	if words != "" && len(lines) == 0 {
		fmt.Fprintf(&b, "\nNothing matches %s. Try fewer words, or scroll if the page loads more as it goes.", quote(opt.Find, maxName))
		return b.String(), nil
	}
	pages := o.paginate(lines)
	if opt.Page < 0 || opt.Page > len(pages) {
		return "", tool.Fail("no_such_page", "there is no page %d: this snapshot has %s.", opt.Page, plural(len(pages), "page"))
	}

	page := max(opt.Page, 1)
	overview := opt.Page == 0 && words == "" && opt.Root == nil && len(pages) > 1
	repeated := 0
	if opt.Brief {
		o.skipTrimmings()
		repeated = o.skipRepeated(opt.Last, s)
	}
	if overview {
		o.chooseOverview(snapshotBudget)
	} else {
		for _, i := range pages[page-1] {
			if !o.items[i].trimming {
				o.choose(i)
			}
		}
	}
	left := o.print(&b)
	whole := opt.Brief && !overview && page == len(pages) // but for its trimmings
	if left -= repeated; repeated > 0 {
		what := "navigation as on the last page is"
		if whole && left > 0 {
			what, left = "toolbars, footers and navigation as on the last page are", 0
		}
		b.WriteString("\n(" + what + " not shown: target by name, or take a snapshot)")
	}
	switch {
	case o.unread > 0:
		fmt.Fprintf(&b, "\n(about %s not shown: use find, target, or page)", plural(left+o.unread, "line"))
	case overview && left > 0:
		fmt.Fprintf(&b, "\n(%s not shown: use find, target, or page 1 to %d)", plural(left, "line"), len(pages))
	case !overview && page < len(pages):
		fmt.Fprintf(&b, "\n(page %d of %d: ask for page %d)", page, len(pages), page+1)
	case opt.Brief && left > 0:
		fmt.Fprintf(&b, "\n(%s of toolbars and footers not shown: take a snapshot)", plural(left, "line"))
	case len(o.items) == 0 && s.Modal == nil:
		b.WriteString("\n(nothing to read: try a screenshot)")
	}
	v.remember(s, o.shown())
	return b.String(), nil
}

// heading says where a screen is, and what is in the way.
func heading(s *Screen) string {
	text := quote(s.Title, maxName)
	if s.URL != "" {
		text += " " + address(s.URL)
	}
	if s.Modal != nil {
		text += "\n" + modalLine(s.Modal)
	}
	return text
}

func modalLine(m *Modal) string {
	if m.Node != nil {
		return "A modal dialog is open: deal with it first."
	}
	return fmt.Sprintf("A dialog (%s) says %s. Answer it with the dialog tool.", m.Kind, quote(m.Text, maxProse))
}

// outlineOf lists what is below root, or else all of s with its modal first.
func outlineOf(s *Screen, root *Node, whole bool) *outline {
	o := &outline{style: plainStyle(s), whole: whole}
	if root != nil {
		o.add(root, -1, "-", false, nil)
		return o
	}
	var modal *Node
	if s.Modal != nil {
		modal = s.Modal.Node
	}
	o.add(modal, -1, "-", false, nil)
	if modal != nil {
		if path := s.Root.pathTo(modal.is); path != nil {
			modal = path[len(path)-1]
		}
	}
	o.add(s.Root, -1, "-", false, modal)
	return o
}

// skipTrimmings marks what is in a long toolbar, and a footer's text and links.
func (o *outline) skipTrimmings() {
	const long = 10
	if len(o.items) <= smallPage {
		return
	}
	for i := range o.items {
		it := &o.items[i]
		for p := i; p >= 0 && !it.trimming; p = o.items[p].parent {
			outer := o.items[p].node
			it.trimming = outer.Role == "toolbar" && (it.node.Role == "button" || p == i) && countLines(outer, long) >= long ||
				outer.Role == "contentinfo" && (it.node.Role == "link" || !isControl(it.node.Role))
		}
		it.trimming = it.trimming && !o.matters(*it)
	}
}

// skipRepeated marks what is around a page's content, and was on the site's last
// page too. It returns how many there are. A few are not worth the remark.
func (o *outline) skipRepeated(last, now *Screen) int {
	const few = 4
	if last == nil || last.URL == now.URL || last.Window != now.Window || plainStyle(last).site != o.style.site {
		return 0
	}
	type look struct {
		role, name, url string
		states          State
	}
	lookOf := func(n *Node) look { return look{n.Role, n.label(), n.URL, n.States &^ unseen} }
	old := map[look]bool{}
	for n := range last.Root.All() {
		old[lookOf(n)] = true
	}
	isMain := func(role string) bool { return role == "main" }
	hasMain := slices.ContainsFunc(o.items, func(it item) bool { return isMain(it.node.Role) })
	around := func(it item) bool {
		return hasMain && !o.under(it, isMain) || o.under(it, func(role string) bool { return role == "navigation" || role == "banner" })
	}
	var same []int
	needed := make([]bool, len(o.items)) // something below it is shown
	for i, it := range slices.Backward(o.items) {
		n := it.node
		takesText := n.Role == "textbox" || n.Role == "searchbox" || n.Role == "combobox"
		if !it.trimming && !needed[i] && !takesText && !it.row && n.Value == "" && old[lookOf(n)] && around(it) && !o.matters(it) {
			same = append(same, i)
		} else if it.parent >= 0 && !it.trimming {
			needed[it.parent] = true
		}
	}
	if len(same) <= few {
		return 0
	}
	for _, i := range same {
		o.items[i].trimming = true
	}
	return len(same)
}

// chooseOverview picks what matters, what is in view, what follows that, and
// then what comes before it.
func (o *outline) chooseOverview(budget int) {
	o.fill(0, budget/2, o.matters)
	inView := func(it item) bool { return !it.away }
	o.fill(0, budget*3/4, func(it item) bool { return inView(it) && !o.under(it, isFurniture) })
	o.fill(0, budget, inView)
	reading := slices.IndexFunc(o.items, func(it item) bool {
		return inView(it) && len(it.node.Children) == 0 && !o.under(it, isFurniture) || inView(it) && it.row
	})
	reading = max(reading, 0)
	o.fill(reading, budget, func(item) bool { return true })
	for i := reading - 1; i >= 0 && o.spent < budget; i-- {
		if !o.items[i].repeat && !o.items[i].trimming {
			o.choose(i)
		}
	}
}

// matching returns the lines that hold the words: as a phrase, or failing that
// in any order. A few matches come with the lines around them.
func (o *outline) matching(words string) []int {
	var phrase, loose []int
	var text []byte
	whole, each := []byte(words), bytes.Fields([]byte(strings.ReplaceAll(words, `"`, " ")))
	for i, it := range o.items {
		if words == "" {
			phrase = append(phrase, i)
			continue
		}
		text = it.appendText(text[:0])
		if bytes.Contains(text, whole) || it.node.Role == words {
			phrase = append(phrase, i)
			continue
		}
		text = append(text, it.node.Role...)
		if len(phrase) == 0 && len(each) > 0 && !slices.ContainsFunc(each, func(w []byte) bool { return !bytes.Contains(text, w) }) {
			loose = append(loose, i)
		}
	}
	if len(phrase) == 0 {
		phrase = loose
	}
	if words == "" || len(phrase) > 5 {
		return phrase
	}
	var lines []int
	for _, i := range phrase {
		lines = append(lines, i)
		if it := o.items[i]; it.row {
			lines = append(lines, o.headerOf(i))
		} else if !isControl(it.node.Role) || it.node.Role == "link" {
			lines = append(lines, min(i+1, len(o.items)-1), min(i+2, len(o.items)-1))
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

// headerOf returns the line that names the columns of row i, or else i.
func (o *outline) headerOf(i int) int {
	first := o.items[i].parent + 1
	if it := o.items[first]; it.row && it.node.Children[len(it.node.Children)-1].Role == "columnheader" {
		return first
	}
	return i
}

// appendText appends all that a line stands for, folded.
func (it item) appendText(to []byte) []byte {
	add := func(n *Node) { to = appendFolded(appendFolded(appendFolded(to, n.Name), n.Hint), shownValue(n)) }
	add(it.node)
	for _, c := range it.node.Children {
		if it.row || isListed(c) {
			for n := range c.All() {
				add(n)
			}
		}
	}
	return to
}

// paginate splits lines into pages. There is always one.
func (o *outline) paginate(lines []int) [][]int {
	var pages [][]int
	start, size := 0, 0
	for at, i := range lines {
		cost := o.cost(o.items[i])
		if size > 0 && size+cost > pageBudget {
			pages, start, size = append(pages, lines[start:at]), at, 0
		}
		size += cost
	}
	return append(pages, lines[start:])
}
