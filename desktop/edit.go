package desktop

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/belay-host/belay/desktop/internal/atspi"
	"github.com/belay-host/belay/desktop/internal/outline"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// edits reports whether an action changes text in place. Keys cannot do that:
// "select all" in a paragraph selects the whole document.
func edits(e *element, act screen.Action) bool {
	return act.Verb == "type" && (act.Old != "" || e != nil && e.Document() != nil)
}

// edit makes a field's text, or one phrase of it, read as the action's text. It
// touches only the words that differ, so all the rest keeps its format.
func (a *App) edit(ctx context.Context, e *element, act screen.Action) (readBack, error) {
	if act.Secret && act.Old != "" || e.Node.States.Has(screen.Secret) {
		return nil, tool.Fail("bad_value", "A password is typed whole. Leave out old.")
	}
	field, at, err := placeOf(ctx, e, act.Old)
	if err != nil {
		return nil, err
	}
	doc, old, text := e.Document(), act.Old, strings.ReplaceAll(act.Text, "\r\n", "\n")
	if err := checkText(e, doc != nil || field.States.Has(atspi.MultiLine), text); err != nil {
		return nil, err
	}
	if old == "" {
		old = field.Text
	}
	if act.Secret {
		a.outliner.Conceal(field.ID)
	}
	a.dirty = true
	for _, c := range slices.Backward(changes(old, text)) {
		if doc != nil { // a line feed would only break the line
			c.text = strings.ReplaceAll(c.text, "\n", "\r")
		}
		// If it is refused halfway, the read-back says how far it got.
		if err := field.Replace(ctx, at+c.start, at+c.end, c.text); errors.Is(err, atspi.ErrRefused) {
			break
		} else if err != nil {
			return nil, err
		}
	}
	if act.Old == "" && e.Field != nil {
		a.typedIn = e.Node.Ref
	}
	return a.readEdit(e, field, field.Text[:at]+text+field.Text[at+len(old):], act.Secret), nil
}

// placeOf returns the field or paragraph that is to change, as it is now, and
// where the phrase starts in it.
func placeOf(ctx context.Context, e *element, phrase string) (field *atspi.Object, at int, err error) {
	var fields []*atspi.Object
	if e.IsDocument() {
		if fields, err = e.Flow(ctx); err != nil {
			return nil, 0, err
		}
	} else {
		if fields = e.Paragraphs(); e.Field != nil {
			fields = []*atspi.Object{e.Field}
		}
		for i := range fields {
			if fields[i], err = fields[i].Fresh(ctx); err != nil {
				return nil, 0, err
			}
		}
	}
	if phrase == "" {
		if len(fields) != 1 {
			return nil, 0, tool.Fail("ambiguous_target", "%s has %d paragraphs. Type into one of them, or give the phrase to replace as old.", e.Node.Describe(), len(fields))
		}
		return fields[0], 0, nil
	}
	count := 0
	for _, f := range fields {
		if n := strings.Count(f.Text, phrase); n > 0 {
			field, at, count = f, strings.Index(f.Text, phrase), count+n
		}
	}
	switch {
	case count == 0:
		return nil, 0, tool.Fail("no_match", "%.200q is not in %s. Read it, and give old exactly, from within one paragraph.", phrase, e.Node.Describe())
	case count > 1:
		return nil, 0, tool.Fail("ambiguous_match", "%.200q is in %s %d times. Give more of the words round it, or a smaller target.", phrase, e.Node.Describe(), count)
	}
	return field, at, nil
}

// change puts text in place of some bytes.
type change struct {
	start, end int
	text       string
}

// word takes the space after it too: matched alone, spaces would leave scraps
// of the old format all over a sentence that was rewritten.
var word = regexp.MustCompile(`\p{Han}|[^\s\p{Han}]+\s*|\s+`)

// changes returns what turns one text into another, in order.
func changes(from, to string) (found []change) {
	was, now := word.FindAllString(from, -1), word.FindAllString(to, -1)
	at, counted := 0, 0
	for _, d := range lcs.DiffLines(was, now) {
		at, counted = at+len(strings.Join(was[counted:d.Start], "")), d.Start
		old, text := strings.Join(was[d.Start:d.End], ""), strings.Join(now[d.ReplStart:d.ReplEnd], "")
		start := at
		for old != "" { // the space and punctuation after a figure are often in another format
			_, size := utf8.DecodeLastRuneInString(old)
			shorter, same := strings.CutSuffix(text, old[len(old)-size:])
			if !same {
				break
			}
			old, text = old[:len(old)-size], shorter
		}
		for old != "" {
			_, size := utf8.DecodeRuneInString(old)
			rest, same := strings.CutPrefix(text, old[:size])
			if !same {
				break
			}
			old, text, start = old[size:], rest, start+size
		}
		found = append(found, change{start, start + len(old), text})
	}
	return found
}

// readEdit checks that a field reads as it should. In a document the text may
// have become several paragraphs, or have moved over a page's end.
func (a *App) readEdit(e *element, was *atspi.Object, want string, secret bool) readBack {
	return func(ctx context.Context) (got string, ok bool) {
		got, ok = a.reread(was, func(now *atspi.Object) (string, bool) { return now.Text, now.Text == want })(ctx)
		if doc := e.Document(); !ok && doc != nil && (got != was.Text || strings.Contains(want, "\n")) {
			_ = a.inTurn(ctx, func() error {
				v, err := a.capture(ctx)
				if err != nil || v.document() == nil {
					return err
				}
				flow, err := v.document().Flow(ctx)
				var whole strings.Builder
				for _, p := range flow {
					whole.WriteString(p.Text)
				}
				bare := func(text string) string { return strings.Join(strings.Fields(text), "") }
				ok = err == nil && strings.Contains(bare(whole.String()), bare(want))
				return err
			})
		}
		if secret {
			got = outline.Mask
		}
		return got, ok
	}
}

// document returns the word processor's document that is shown, if there is one.
func (v *view) document() *element {
	for _, e := range v.elements {
		if e.IsDocument() {
			return e
		}
	}
	return nil
}
