package screen

import (
	"fmt"
	"strings"
)

// style says how much of each node a line holds.
type style struct {
	text    int    // characters of prose or of a value
	options int    // of a select
	site    string // links that start with it are printed without their address
	words   string // folded; long text is cut around them
}

// plainStyle is that of a default snapshot of s.
func plainStyle(s *Screen) style {
	st := style{text: maxProse, options: 12}
	if parts := strings.SplitN(s.URL, "/", 4); len(parts) == 4 {
		st.site = strings.Join(parts[:3], "/") + "/"
	}
	return st
}

func (st style) limit(n *Node) int {
	if isControl(n.Role) && st.text < maxWhole && st.words == "" {
		return maxName
	}
	return st.text
}

// link returns the address to print for n, if any.
func (st style) link(n *Node) string {
	if st.site == "" || !strings.HasPrefix(n.URL, st.site) || n.Role == "iframe" {
		return n.URL
	}
	if n.label() == "" {
		return n.URL[len(st.site)-1:]
	}
	return ""
}

var stateWords = []struct {
	state State
	word  string
}{
	{Checked, "checked"}, {Mixed, "checked=mixed"}, {Selected, "selected"}, {Pressed, "pressed"},
	{Expanded, "expanded"}, {Collapsed, "collapsed"}, {Disabled, "disabled"}, {ReadOnly, "readonly"},
	{Required, "required"}, {Invalid, "invalid"}, {Secret, "password"},
	{Current, "current"}, {Popup, "popup"}, {Ascending, "sort=ascending"}, {Descending, "sort=descending"},
	{Clickable, "clickable"}, {Draggable, "draggable"}, {Scrollable, "scrollable"},
}

// write prints one node, without its children.
func (st style) write(b *strings.Builder, n *Node) {
	b.WriteString(n.Role)
	if n.Name != "" {
		b.WriteString(" " + quote(st.cut(n.Name), st.limit(n)))
	}
	if n.Hint != "" {
		b.WriteString(" [hint=" + quote(n.Hint, maxName) + "]")
	}
	if n.Level > 0 {
		fmt.Fprintf(b, " [level=%d]", n.Level)
	}
	states := n.States
	if states.Has(Expanded | Collapsed) {
		states &^= Clickable // which that implies
	}
	for _, s := range stateWords {
		if states.Has(s.state) {
			b.WriteString(" [" + s.word + "]")
		}
	}
	if n.Ref != "" {
		b.WriteString(" [ref=" + n.Ref + "]")
	}
	if n.Value != "" {
		b.WriteString(": " + quote(st.cut(shownValue(n)), st.text))
	}
	if url := st.link(n); url != "" {
		b.WriteString(" " + address(url))
	}
	st.writeOptions(b, n)
}

// shownValue does not rely on the surface to have masked a secret.
func shownValue(n *Node) string {
	if n.States.Has(Secret|Payment) && n.Value != "" {
		return "••••"
	}
	return n.Value
}

func (st style) cut(text string) string {
	if st.words == "" {
		return text
	}
	return excerpt(text, st.words)
}

func (st style) writeOptions(b *strings.Builder, n *Node) {
	var names []string
	more := 0
	for _, c := range n.Children {
		switch {
		case !isListed(c):
		case len(names) < st.options || len(names) < 3*st.options && st.words != "" && strings.Contains(fold(c.Name), st.words):
			names = append(names, quote(c.Name, maxName))
		default:
			more++
		}
	}
	if len(names) > 0 {
		b.WriteString(" options: " + strings.Join(names, ", "))
	}
	if more > 0 {
		fmt.Fprintf(b, " and %d more", more)
	}
}

// writeRow prints a row with its cells, the empty ones too.
func (st style) writeRow(b *strings.Builder, row *Node) {
	bare := *row
	bare.Name = "" // it repeats the cells
	st.write(b, &bare)
	separator := ": "
	for _, cell := range row.Children {
		if !isCell(cell.Role) {
			continue
		}
		b.WriteString(separator)
		separator = " | "
		start := b.Len()
		for n := range cell.All() {
			plain := (n.Role == "text" || n == cell) && !n.States.Has(Clickable|Selected|Checked|Draggable|Current|Ascending|Descending) && n.Value == ""
			if isWrapper(n) || isListed(n) || n.States.Has(Unlisted) && st.words == "" && !row.States.Has(Unlisted) || plain && n.Name == "" {
				continue
			}
			if b.Len() > start {
				b.WriteByte(' ')
			}
			if !plain {
				st.write(b, n)
				continue
			}
			b.WriteString(quote(st.cut(n.Name), st.text))
			if n == cell && n.Ref != "" {
				b.WriteString(" [ref=" + n.Ref + "]")
			}
		}
		if b.Len() == start {
			b.WriteString(`""`)
		}
	}
}
