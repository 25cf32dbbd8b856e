package office

import (
	"fmt"
	"slices"
	"strings"

	"github.com/beevik/etree"
)

// ooxml is the text of Word and PowerPoint, whose tags differ only in prefix.
var ooxml = &dialect{
	paragraphs: []string{"p"}, rows: []string{"tr"}, cells: []string{"tc"}, unseen: []string{"del", "moveFrom"},
	heading: func(p *etree.Element) string {
		if level, ok := strings.CutPrefix(strings.ToLower(attr(p.FindElement("pPr/pStyle"), "val")), "heading"); ok {
			return hashes(level)
		} else if p.FindElement("pPr/numPr") != nil {
			return "- "
		}
		return ""
	},
	words: func(l *layout, p *etree.Element) []*etree.Element {
		before := len(l.pieces)
		anchored := l.runs(p)
		if len(l.pieces) == before {
			l.add("", func(text string) error { return setText(newRun(p), text) })
		}
		return anchored
	},
}

// runs lays out the text under e, however it is split into runs.
func (l *layout) runs(e *etree.Element) (anchored []*etree.Element) {
	for _, child := range e.ChildElements() {
		switch child.Tag {
		case "del", "moveFrom", "pPr", "rPr", "rPh": // tracked deletions, formatting, and readings of Japanese
		case "t":
			if isBound(child) {
				l.mark(child.Text())
			} else {
				l.add(child.Text(), func(text string) error { return setText(child, text) })
			}
		case "tab", "ptab":
			l.mark("\t")
		case "br", "cr":
			l.mark("\n")
		case "noBreakHyphen":
			l.mark("-")
		case "footnoteReference", "endnoteReference":
			l.mark("[^" + attr(child, "id") + "]")
		case "drawing", "pict", "object", "AlternateContent":
			anchored = append(anchored, child)
		default:
			anchored = append(anchored, l.runs(child)...)
		}
	}
	return anchored
}

// isBound reports whether Word fills in the text from elsewhere, and so would undo an edit.
func isBound(t *etree.Element) bool {
	for e := t; e != nil; e = e.Parent() {
		if e.Tag == "sdt" && e.FindElement("sdtPr/dataBinding") != nil {
			return true
		}
	}
	return false
}

func setText(t *etree.Element, text string) error {
	t.SetText(text)
	if t.Space != "a" && strings.Join(strings.Fields(text), " ") != text { // PowerPoint keeps all spaces, and allows no such attribute
		t.CreateAttr("xml:space", "preserve")
	}
	return nil
}

// newRun gives an empty paragraph a run, formatted as its end is, and returns the place for text.
func newRun(p *etree.Element) *etree.Element {
	run, t, at := kin(p, "r"), kin(p, "t"), len(p.Child)
	if end := p.SelectElement("endParaRPr"); end != nil {
		format := end.Copy()
		format.Tag, at = "rPr", end.Index()
		run.AddChild(format)
	} else if format := p.FindElement("pPr/rPr"); format != nil {
		run.AddChild(format.Copy())
	}
	run.AddChild(t)
	p.InsertChildAt(at, run)
	return t
}

func (l *layout) word(a *archive, main string) {
	l.blocks(ooxml, a.xml(main))
	for _, kind := range []string{"Header", "Footer", "Footnotes", "Endnotes", "Comments"} {
		for _, name := range slices.Sorted(slices.Values(a.related(main, strings.ToLower(kind)))) {
			l.section(kind, func() { l.blocks(ooxml, a.xml(name)) })
		}
	}
}

func (l *layout) slides(a *archive, main string) {
	for i, id := range a.xml(main).FindElements("sldIdLst/sldId") {
		for _, slide := range a.related(main, relationID(id)) {
			l.section(fmt.Sprint("Slide ", i+1), func() { l.blocks(ooxml, a.xml(slide)) })
			for _, notes := range a.related(slide, "notesSlide") {
				l.section(fmt.Sprint("Notes of slide ", i+1), func() { l.blocks(ooxml, a.xml(notes)) })
			}
		}
	}
}
