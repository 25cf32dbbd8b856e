package office

import (
	"cmp"
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff/lcs"
	"golang.org/x/text/unicode/norm"

	"github.com/belay-host/belay/tool"
)

// piece is a stretch of a document's text.
type piece struct {
	text  string
	start int
	set   func(text string) error // nil for a mark of ours; called at most once
}

// layout is a document as text.
type layout struct {
	pieces []piece
	size   int
	// Word keeps each text box twice. The copies are edited, but not shown.
	copies []*layout
}

func (l *layout) add(text string, set func(string) error) {
	l.pieces, l.size = append(l.pieces, piece{text, l.size, set}), l.size+len(text)
}

func (l *layout) mark(text string) { l.add(text, nil) }

// section starts a part of the document that is not its main text.
func (l *layout) section(title string, fill func()) {
	pieces, size := len(l.pieces), l.size
	if size > 0 {
		l.mark("\n")
	}
	l.mark("## " + title + "\n")
	fill()
	if !slices.ContainsFunc(l.pieces[pieces:], func(p piece) bool { return p.set != nil && p.text != "" }) {
		l.pieces, l.size = l.pieces[:pieces], size
	}
}

func (l *layout) text() string {
	var b strings.Builder
	for _, p := range l.pieces {
		b.WriteString(p.text)
	}
	return b.String()
}

// change replaces the text from start to end.
type change struct {
	start, end int
	text       string
}

var (
	word   = regexp.MustCompile(`[\pL\pM\pN]+(?:[.,]\pN+)*|(?s:.)`)
	border = regexp.MustCompile(` ?[|¶] ?|[\n\t]`) // between cells and paragraphs
)

// differences returns the words of old that fresh changes. The others keep their
// formatting. Same makes alike what counts as unchanged.
func differences(old, fresh string, same *strings.Replacer) (changes []change) {
	borders, olds, news := border.FindAllString(old, -1), []string{old}, []string{fresh}
	if slices.Equal(borders, border.FindAllString(fresh, -1)) {
		olds, news = border.Split(old, -1), border.Split(fresh, -1) // so that no word is matched with one of another cell
	}
	at := 0
	for i := range min(len(olds), len(news)) {
		a, b := word.FindAllString(olds[i], -1), word.FindAllString(news[i], -1)
		offsets := []int{at}
		for _, w := range a {
			offsets = append(offsets, offsets[len(offsets)-1]+len(w))
		}
		plain := func(text string) []string { return word.FindAllString(same.Replace(text), -1) }
		for _, d := range lcs.DiffLines(plain(olds[i]), plain(news[i])) {
			changes = append(changes, change{offsets[d.Start], offsets[d.End], strings.Join(b[d.ReplStart:d.ReplEnd], "")})
		}
		if at += len(olds[i]); i < len(borders) {
			at += len(borders[i])
		}
	}
	return changes
}

// A word processor puts in typographic quotes and spaces by itself, and an agent
// seldom types them.
var (
	typography = strings.NewReplacer("’", "'", "‘", "'", "“", `"`, "”", `"`, "\u00a0", " ", "\u202f", " ")
	lookalikes = strings.NewReplacer("'", "['’‘]", `"`, `["“”]`, " ", "[ \u00a0\u202f]")
	exactly    = strings.NewReplacer()
)

// replace changes old, which must occur once unless all is set, and returns how often it did.
func (l *layout) replace(old, fresh string, all bool) (int, error) {
	if old == "" || old == fresh {
		return 0, tool.Fail("bad_arguments", "old must not be empty, and new must differ from it.")
	}
	text, same := l.text(), exactly
	pattern := regexp.QuoteMeta(old)
	if !strings.Contains(text, old) {
		plain := typography.Replace(old)
		pattern, same = lookalikes.Replace(regexp.QuoteMeta(norm.NFC.String(plain))+"|"+regexp.QuoteMeta(norm.NFD.String(plain))), typography
	}
	search, err := regexp.Compile(pattern)
	if err != nil {
		return 0, tool.Fail("bad_arguments", "old is too long. Give only the words around the change.")
	}
	found := search.FindAllStringIndex(text, -1)
	switch {
	case len(found) == 0:
		return 0, tool.Fail("no_match", "old is not in the document. Read it and copy the text exactly.")
	case len(found) > 1 && !all:
		return 0, tool.Fail("ambiguous_match", "old occurs %d times. Give more of the text around it, or set all.", len(found))
	}
	var changes []change
	for _, at := range found {
		for _, c := range differences(text[at[0]:at[1]], fresh, same) {
			changes = append(changes, change{at[0] + c.start, at[0] + c.end, c.text})
		}
	}
	if err := l.apply(changes); err != nil {
		return 0, err
	}
	for _, c := range l.copies {
		_, _ = c.replace(old, fresh, true) // most do not hold it
	}
	return len(found), nil
}

var errStructure = tool.Fail("not_words", "The edit would change more than words: a line break, a tab, a table's shape, a formula, or a label that file_read adds. "+
	"Keep those the same in old and new. For cells of a spreadsheet use cells, and for the rest open the document in an app.")

// apply makes changes, which are in order. New words take the formatting of the
// first that they replace, or else of the one before them.
func (l *layout) apply(changes []change) error {
	texts := map[int]string{}
	for _, c := range slices.Backward(changes) {
		first := sort.Search(len(l.pieces), func(i int) bool { return l.pieces[i].start+len(l.pieces[i].text) >= c.start })
		placed := false
		for i := first; i < len(l.pieces) && l.pieces[i].start <= c.end; i++ {
			p := l.pieces[i]
			from, to := max(c.start-p.start, 0), min(c.end-p.start, len(p.text))
			inserts := c.start == c.end && !placed && p.set != nil
			if from == to && !inserts {
				continue
			}
			if p.set == nil || strings.ContainsFunc(c.text, unwritable) {
				return errStructure
			}
			text, changed := texts[i]
			if !changed {
				text = p.text
			}
			texts[i], c.text, placed = text[:from]+c.text+text[to:], "", true
		}
		if !placed {
			return errStructure
		}
	}
	var err error
	for i, text := range texts {
		err = cmp.Or(err, l.pieces[i].set(text))
	}
	return err
}

func unwritable(r rune) bool { return unicode.IsControl(r) || r == 0xfffe || r == 0xffff }
