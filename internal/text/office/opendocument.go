package office

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/beevik/etree"
)

var odf = &dialect{
	paragraphs: []string{"p", "h"}, rows: []string{"table-row"}, cells: []string{"table-cell"}, unseen: []string{"tracked-changes"},
	heading: func(p *etree.Element) string {
		if p.Tag == "p" && p.Parent().Tag == "list-item" {
			return "- "
		}
		return hashes(attr(p, "outline-level"))
	},
	words: func(l *layout, p *etree.Element) []*etree.Element {
		before := len(l.pieces)
		anchored := l.spans(p, p)
		if len(l.pieces) == before {
			l.add("", func(text string) error { return rewrite(p, p.CreateText(""), text) })
		}
		return anchored
	},
}

var sourceBreak = regexp.MustCompile(`[ \t]*[\r\n]\s*`)

// spans lays out the text under e, which is in the paragraph p.
func (l *layout) spans(p, e *etree.Element) (anchored []*etree.Element) {
	for _, token := range e.Child {
		set := func(text string) error { return rewrite(p, token, text) }
		if data, ok := token.(*etree.CharData); ok {
			l.add(sourceBreak.ReplaceAllString(data.Data, " "), set)
		}
		child, ok := token.(*etree.Element)
		switch {
		case !ok:
		case child.Tag == "s":
			l.add(strings.Repeat(" ", min(times(child, "c"), 1000)), set)
		case child.Tag == "tab":
			l.mark("\t")
		case child.Tag == "line-break":
			l.mark("\n")
		case child.Space != "text" || child.Tag == "note":
			anchored = append(anchored, child)
		case len(child.ChildElements()) == 0 && !slices.Contains([]string{"span", "a", "meta"}, child.Tag):
			if child.Text() != "" {
				l.mark(child.Text()) // a field, such as a date, which the app fills in
			}
		default:
			anchored = append(anchored, l.spans(p, child)...)
		}
	}
	return anchored
}

// times returns a count that is 1 if it is left out.
func times(e *etree.Element, name string) int {
	n, _ := strconv.Atoi(attr(e, name))
	return min(max(n, 1), maxRows)
}

// rewrite puts text in the place of old. A space that XML would drop becomes an element.
func rewrite(p *etree.Element, old etree.Token, text string) error {
	parent, at, start := old.Parent(), old.Index(), 0
	parent.RemoveChildAt(at)
	for i := range len(text) {
		if text[i] == ' ' && (i == 0 || i == len(text)-1 || text[i-1] == ' ') {
			parent.InsertChildAt(at, etree.NewText(text[start:i]))
			parent.InsertChildAt(at+1, kin(p, "s"))
			at, start = at+2, i+1
		}
	}
	parent.InsertChildAt(at, etree.NewText(text[start:]))
	if cell := p.Parent(); cell != nil && cell.Tag == "table-cell" {
		setValue(cell, "string", "", "") // or the app shows the old number
	}
	return nil
}

// setValue replaces what a cell holds beside its words.
func setValue(cell *etree.Element, kind, name, value string) {
	for _, a := range slices.Clone(cell.Attr) {
		if strings.HasSuffix(a.Key, "value") || a.Key == "value-type" || a.Key == "formula" || a.Key == "currency" && kind != "currency" {
			cell.RemoveAttr(a.FullKey())
		}
	}
	if kind != "" {
		cell.CreateAttr("office:value-type", kind)
	}
	if name != "" {
		cell.CreateAttr("office:"+name, value)
	}
}

func (l *layout) openDocument(a *archive) {
	pages := a.xml("content.xml").FindElements("body/*/page")
	for i, page := range pages {
		l.section(fmt.Sprint("Slide ", i+1), func() { l.blocks(odf, page) })
	}
	if body := a.xml("content.xml").SelectElement("body"); body != nil && len(pages) == 0 {
		l.blocks(odf, body)
	}
	if len(pages) == 0 && a.files["styles.xml"] != nil {
		for _, masters := range a.xml("styles.xml").SelectElements("master-styles") {
			l.section("Headers and footers", func() { l.blocks(odf, masters) })
		}
	}
}
