package desktop

import (
	"context"
	"errors"
	"image"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/belay-host/belay/desktop/internal/atspi"
	"github.com/belay-host/belay/desktop/internal/outline"
	"github.com/belay-host/belay/desktop/internal/x11"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

func (a *App) readyKey(ctx context.Context, v *view, act screen.Action) (func() error, error) {
	key, held, err := x11.ParseChord(act.Key)
	if err != nil {
		return nil, tool.Fail("bad_key", "%v.", err)
	}
	n := act.Node
	if n == nil && act.Point == nil && a.typedIn != "" {
		n = v.focus(a.typedIn)
	}
	a.typedIn = ""
	if n != nil || act.Point != nil {
		err = a.hands.giveFocus(ctx, v, n, act.Point)
	}
	return func() error { return a.hands.input.Press(ctx, []x11.Key{key}, held) }, err
}

// giveFocus sends the keyboard to a target: by asking, or else with a click
// where a click does nothing more.
func (h *hands) giveFocus(ctx context.Context, v *view, n *screen.Node, p *image.Point) error {
	if w := v.holder(n); w != nil && !w.Active && !w.Popup {
		if err := errors.Join(h.display.Activate(ctx, w.ID), h.hush(ctx)); err != nil {
			return err
		}
	}
	e := v.element(n)
	if e != nil && e.InSheet() {
		return h.enterCell(ctx, e)
	}
	if e != nil {
		if n.States.Has(screen.Focused) {
			return nil
		}
		widget := e.Object
		if e.Field != nil {
			widget = e.Field
		}
		if err := widget.Focus(ctx); !errors.Is(err, atspi.ErrRefused) {
			return err
		}
		if isPressable(n) {
			return tool.Fail("not_focusable", "%s cannot be given the keyboard without pressing it. Click it, or reach it with Tab.", n.Describe())
		}
	}
	if n != nil && n.Role == "dialog" {
		return nil
	}
	if _, err := h.moveTo(ctx, v, n, p); err != nil {
		return err
	}
	return h.input.Click(ctx, x11.Left, 1, nil)
}

// enterCell moves a spreadsheet's cursor, and makes sure of it: what is typed
// next goes over whatever cell has it.
func (h *hands) enterCell(ctx context.Context, e *element) error {
	cell, err := e.Fresh(ctx)
	if err == nil {
		err = errors.Join(cell.Focus(ctx), h.hush(ctx))
	}
	if err == nil {
		cell, err = e.Fresh(ctx)
	}
	if errors.Is(err, atspi.ErrRefused) || err == nil && !cell.States.Has(atspi.Focused|atspi.Selected) {
		return tool.Fail("not_focusable", "The cursor would not move to %s. If a cell is being edited, press Enter or Escape first.", e.Node.Describe())
	}
	return err
}

// readyText types over the target's value, or without a target, wherever the focus is.
func (a *App) readyText(ctx context.Context, v *view, act screen.Action, d *screen.Delivery) (func() error, error) {
	e, keys := v.element(act.Node), x11.Keys(act.Text)
	targeted := act.Node != nil || act.Point != nil
	a.typedIn = ""
	if e != nil && e.Field != nil {
		if err := checkText(e, e.Field.States.Has(atspi.MultiLine), act.Text); err != nil {
			return nil, err
		}
	}
	if act.Secret {
		if err := a.hide(ctx, v, act); err != nil {
			return nil, err
		}
	}
	inserts := false // at the caret, since "select all" would take the whole document
	if act.Point != nil {
		at, err := a.camera.locate(ctx, *act.Point)
		if err != nil {
			return nil, err
		}
		under := v.element(v.nodeAt(at))
		inserts = under != nil && under.Document() != nil
	}
	if targeted {
		if err := a.hands.giveFocus(ctx, v, act.Node, act.Point); err != nil {
			return nil, err
		}
	}
	if inserts {
		return func() error { return a.hands.input.Press(ctx, keys, nil) }, nil
	}
	if len(keys) == 0 {
		keys = []x11.Key{x11.Delete}
	}
	switch {
	case e != nil && e.InSheet():
		d.ReadBack = a.readCell(act)
		if act.Text != "" {
			keys = append(keys, x11.Enter)
		}
		return func() error { return a.hands.input.Press(ctx, keys, nil) }, nil
	case e != nil && e.Field != nil:
		d.ReadBack = a.readText(e, act)
	case !act.Secret && targeted && legible(act.Text):
		d.ReadBack = a.readWords(v, act.Node, act.Text)
	}
	return func() error {
		if targeted {
			// Where Control+a is not "select all" it is "go to the start", and Control+k clears the rest.
			// Those toolkits answer no ping. Nor does Java, where Control+k may be a command that takes the next key.
			clearing := []x11.Key{'a'}
			if e == nil && !a.display.Drain(ctx, time.Second) && !a.display.JavaHasFocus(ctx) {
				clearing = append(clearing, 'k')
			}
			if err := a.hands.input.Press(ctx, clearing, []x11.Key{x11.Control}); err != nil {
				return err
			}
		}
		return a.hands.input.Press(ctx, keys, nil)
	}, nil
}

// hide sees to it that a secret about to be typed is in no later snapshot or screenshot.
func (a *App) hide(ctx context.Context, v *view, act screen.Action) error {
	a.dirty = true
	if e := v.element(act.Node); e != nil && e.Field != nil {
		a.outliner.Conceal(e.Field.ID)
		return nil
	}
	at, err := a.hands.spot(ctx, v, act.Node, act.Point)
	if err != nil {
		return err
	}
	if w := v.windowAt(at); w != nil {
		a.camera.cover(w, at)
	}
	return nil
}

// legible reports whether OCR can be expected to read a text back.
func legible(text string) bool {
	return text != "" && len(text) <= 60 && !strings.ContainsFunc(text, func(c rune) bool { return c > unicode.MaxASCII || unicode.IsControl(c) })
}

// readWords checks that the text is in the target, or in something that was not there before.
func (a *App) readWords(before *view, target *screen.Node, text string) readBack {
	read := func(ctx context.Context) (string, bool) {
		s, err := a.Capture(ctx)
		if err != nil {
			return "", false
		}
		var fresh []string
		for n := range s.Root.All() {
			old, shown := before.screen.Find(n.Ref), n.Name+n.Value
			// A slow app draws the text bit by bit after it has settled, as a clock would.
			ticks := n.States.Has(screen.Restless) && (target == nil || !n.Box.Overlaps(target.Box))
			if n.Ref == "" || ticks || old != nil && old.Value == n.Value && (target == nil || n.Ref != target.Ref) {
				continue
			}
			if shows(shown, text) {
				return text, true
			}
			fresh = append(fresh, shown)
		}
		return strings.Join(fresh, " "), false
	}
	// An app with no tree cannot say when it has caught up with the keys. One
	// reading may outlast the patience, so the last begins after it.
	return func(ctx context.Context) (string, bool) {
		patience, cancel := context.WithTimeout(ctx, 3*time.Second)
		defer cancel()
		for last := false; ; last = a.Changed(patience) != nil {
			if got, ok := read(ctx); ok || last {
				return got, ok
			}
		}
	}
}

// shows reports whether whole words of what was read spell the text. Text that
// went into the middle of the old value does not. OCR is unsure of spaces, and
// may read a caret as a bar.
func shows(read, text string) bool {
	bare := func(text string) string { return strings.Trim(strings.ReplaceAll(plain(text), " ", ""), "|[]") }
	words := strings.Fields(read[:min(len(read), 1000)])
	for from := range words {
		for to := min(len(words), from+len(text)); to > from; to-- {
			if bare(strings.Join(words[from:to], "")) == bare(text) && (len(text) > 2 || to-from == len(words)) {
				return true
			}
		}
	}
	return false
}

// readCell checks a spreadsheet's cell, which shows a number in its own format and a formula as its result.
func (a *App) readCell(act screen.Action) readBack {
	want, _, _ := strings.Cut(strings.ReplaceAll(act.Text, "\n", "\t"), "\t") // the rest went into other cells
	return func(ctx context.Context) (string, bool) {
		if _, err := a.Capture(ctx); err != nil {
			return "", false
		}
		e := a.view.Load().element(act.Node)
		if e == nil {
			return "", false
		}
		return a.reread(e.Object, func(now *atspi.Object) (string, bool) {
			shown, typed := now.Text, strings.TrimPrefix(want, "'")
			x, err1 := strconv.ParseFloat(shown, 64)
			y, err2 := strconv.ParseFloat(typed, 64)
			same := shown == typed || err1 == nil && err2 == nil && x == y
			if formula, ok := strings.CutPrefix(want, "="); ok {
				same = sameFormula(now.Attributes["Formula"], formula)
			}
			if act.Secret {
				shown = outline.Mask
			}
			return shown, same
		})(ctx)
	}
}

// sameFormula compares a formula as LibreOffice reports it with one as it was
// typed. The report is escaped, and breaks off at the first colon or semicolon.
func sameFormula(reported, typed string) bool {
	bare := strings.NewReplacer(`\`, "", " ", "", ";", ",")
	got, want := strings.ToUpper(bare.Replace(reported)), strings.ToUpper(bare.Replace(typed))
	return got == want || strings.HasSuffix(reported, `\`) && strings.HasPrefix(want, got)
}
