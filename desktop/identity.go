package desktop

import (
	"context"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/belay-host/belay/desktop/internal/atspi"
	"github.com/belay-host/belay/desktop/internal/outline"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// byIdentity is the accessibility rung.
func (a *App) byIdentity(ctx context.Context, v *view, e *element, act screen.Action) (d screen.Delivery, err error) {
	a.motion.Act()
	d.Box, a.dirty = e.Node.Box, a.dirty || e.Table != nil // a table says nothing of rows out of view
	switch act.Verb {
	case "click":
		a.typedIn = ""
		d.Foreground = e.Field != nil || e.Table != nil || e.Role.IsMenuEntry() // these take the keyboard
		err = a.activate(ctx, e, max(act.Count, 1))
	case "type":
		if edits(e, act) {
			d.ReadBack, err = a.edit(ctx, e, act)
		} else {
			d.ReadBack, err = a.fill(ctx, e, act)
		}
	case "select":
		d.ReadBack, err = a.choose(ctx, v, e, act.Values)
	default:
		err = undelivered("accessibility has no such action")
	}
	return d, err
}

// activate does to a widget what a click on it would.
func (a *App) activate(ctx context.Context, e *element, count int) error {
	const none = "the widget offers no action"
	toolkit, role := e.Owner.Toolkit, e.Node.Role
	if e.Table != nil && role == "treeitem" {
		role = "cell"
	}
	switch {
	case count == 2 && role == "cell" && toolkit == atspi.GTK3 && !e.InSheet():
		if err := selectRow(ctx, e); err != nil {
			return refused(err, none)
		}
		return refused(e.Do(ctx, "activate"), none)
	case count > 1:
		return undelivered("accessibility has no double click")
	case e.InSheet():
		return a.hands.enterCell(ctx, e)
	case role == "canvas", role == "cell" && toolkit != atspi.GTK3:
		return undelivered(none)
	case e.Field != nil && role != "combobox": // whose action is Enter
		return refused(e.Field.Focus(ctx), "the field cannot be given the focus")
	case role == "option" && e.Within(atspi.ComboBox) != nil && toolkit != atspi.GTK4:
		return refused(pickInCombo(ctx, e), none)
	case role == "cell" && e.Node.States.Has(screen.Expanded|screen.Collapsed):
		return refused(e.Do(ctx, "expand or contract"), none)
	case role == "cell":
		return refused(selectRow(ctx, e), none)
	case role == "tab" && toolkit != atspi.Qt:
		return refused(e.Parent.Select(ctx, e.Object), none)
	case e.Owner.Java && e.Role.IsMenuEntry() && e.InPopup && e.ChildCount == 0 && e.Within(atspi.MenuBar) != nil:
		// Its action leaves the menu open, and its place is given wrongly.
		if err := e.Within(atspi.MenuBar).ClearSelection(ctx); err != nil {
			return refused(err, "the menu would stay open")
		}
	case (toolkit == atspi.Qt || e.Owner.GTK2 || e.Owner.Java) && e.Role.IsMenuEntry() && e.InPopup && e.ChildCount == 0:
		return undelivered("the action would leave the menu open")
	case role == "option", role == "treeitem": // selecting one is not all that a click does
		return undelivered(none)
	}
	// A button shows itself pressed for a while before it acts.
	switch toolkit {
	case atspi.GTK4:
		a.wait.least = 270 * time.Millisecond
	case atspi.Qt:
		a.wait.least = 120 * time.Millisecond
	case atspi.GTK3:
	}
	names := []string{"click", "showmenu", "press", "toggle", "jump"}
	if e.Node.Role != "combobox" && e.Node.Role != "slider" {
		names = append(names, "activate")
	}
	return refused(e.Do(ctx, names...), none)
}

func selectRow(ctx context.Context, cell *element) error {
	if err := cell.Table.ClearSelection(ctx); err != nil && !errors.Is(err, atspi.ErrRefused) {
		return err
	}
	// The focus selects the row and moves the table's cursor, which is what some apps go by.
	if err := cell.Focus(ctx); !errors.Is(err, atspi.ErrRefused) {
		return err
	}
	return cell.Table.SelectRow(ctx, cell.Row)
}

type readBack = func(context.Context) (got string, ok bool)

// fill replaces a field's text or a slider's number.
func (a *App) fill(ctx context.Context, e *element, act screen.Action) (readBack, error) {
	if e.Can.Has(atspi.CanValue) && e.Role.Is(atspi.Slider, atspi.Dial, atspi.SpinButton) {
		number, err := strconv.ParseFloat(strings.TrimSpace(act.Text), 64)
		if err == nil && (number >= e.Min && number <= e.Max) {
			return a.readNumber(e, number), refused(e.SetNumber(ctx, number), "the widget takes no number")
		}
		if err == nil || e.Field == nil {
			return nil, tool.Fail("bad_value", "%s takes a number from %s to %s.", e.Node.Describe(), outline.Number(e.Min), outline.Number(e.Max))
		}
	}
	if e.Field == nil {
		return nil, undelivered("the widget's text cannot be set")
	}
	if act.Secret {
		a.outliner.Conceal(e.Field.ID)
		a.dirty = true
	}
	if err := checkText(e, e.Field.States.Has(atspi.MultiLine), act.Text); err != nil {
		return nil, err
	}
	if err := e.Field.SetText(ctx, act.Text); err != nil {
		return nil, refused(err, "the field's text cannot be set")
	}
	a.typedIn = e.Node.Ref
	return a.readText(e, act), nil
}

func checkText(e *element, multiLine bool, text string) error {
	switch {
	case strings.ContainsRune(text, 0) || !utf8.ValidString(text):
		return tool.Fail("bad_value", "An app takes UTF-8 text with no NUL in it.")
	case strings.ContainsAny(text, "\r\n") && !multiLine:
		return tool.Fail("bad_value", "%s holds one line. Leave out the line end; submit presses Enter.", e.Node.Describe())
	}
	return nil
}

// reread returns a read-back that judges the object as it is by then.
func (a *App) reread(o *atspi.Object, judge func(now *atspi.Object) (string, bool)) readBack {
	return func(ctx context.Context) (got string, ok bool) {
		_ = a.inTurn(ctx, func() error {
			now, err := o.Fresh(ctx)
			if err == nil && !now.States.Has(atspi.Defunct) {
				got, ok = judge(now)
			}
			return err
		})
		return got, ok
	}
}

func (a *App) readText(e *element, act screen.Action) readBack {
	return a.reread(e.Field, func(now *atspi.Object) (string, bool) {
		want := strings.ReplaceAll(act.Text, "\r\n", "\n")
		same := strings.ReplaceAll(now.Text, "\r\n", "\n") == want
		if now.Role == atspi.PasswordText { // of which only the length is read; Qt counts in UTF-16
			same = now.Length == utf8.RuneCountInString(want) || now.Length == len(utf16.Encode([]rune(want)))
		}
		if act.Secret || e.Node.States.Has(screen.Secret) {
			return outline.Mask, same
		}
		return now.Text, same
	})
}

func (a *App) readNumber(e *element, want float64) readBack {
	return a.reread(e.Object, func(now *atspi.Object) (string, bool) {
		return outline.Number(now.Number), math.Abs(now.Number-want) <= 1e-6*max(math.Abs(want), 1)
	})
}
