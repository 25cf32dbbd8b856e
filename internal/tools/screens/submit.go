package screens

import (
	"context"
	"slices"
	"strings"

	"github.com/belay-host/belay/ladder"
	"github.com/belay-host/belay/screen"
)

// submit presses Enter in the field that was typed into.
type submit struct {
	*input
	typed   *move
	untyped *screen.Screen // as it was before that
}

// Capture starts afresh: the typed value is no proof that Enter did anything.
func (s submit) Capture(ctx context.Context) (err error) {
	state := ladder.Changed
	if s.implied != "" {
		state = ladder.Verified
	}
	if err = s.step.Machine.To(ctx, state, s.implied); err == nil {
		s.before, err = s.capture(ctx)
	}
	s.implied, s.effect = "", ""
	return err
}

// Plan ends the step if typing has changed what Enter would reach, as a form
// does that sends itself once its code is whole.
func (s submit) Plan(ctx context.Context) error {
	if s.inPlace() {
		return s.aimEnter(ctx)
	}
	s.note("Enter was not pressed: the field changed or went away once the text was in it.")
	s.before = s.untyped
	reply, err := s.verify(ctx, s.diff)
	if err != nil {
		return err
	}
	return ladder.Answer(reply)
}

func (s submit) aimEnter(ctx context.Context) (err error) {
	s.move.aim, err = s.pane.Aim(ctx, s.move.Action)
	return err
}

// inPlace finds the field again, and reports whether it is what it was.
func (s submit) inPlace() bool {
	was, now, field := s.untyped, s.before, s.typed.Node
	if s.move.Node = nil; field != nil {
		s.move.Node = now.Find(field.Ref)
	}
	switch n := s.move.Node; {
	case was.Root == nil || now.Root == nil || was.Window != now.Window || was.Root.Key != now.Root.Key:
		return false
	case now.Modal != nil && was.Modal == nil && !now.Modal.Node.Contains(n) && !s.holdsText(now.Modal.Node):
		return false
	case field == nil || !slices.Contains([]string{"textbox", "searchbox", "combobox", "spinbutton"}, field.Role):
		return true // words and points have no identity to lose
	case n == nil: // a page may put a richer field in its place
		return s.holdsText(now.Root)
	default: // a name may gain or lose a complaint, or a count
		return field.IsTerminal() || strings.HasPrefix(n.Name, field.Name) || strings.HasPrefix(field.Name, n.Name)
	}
}

// holdsText reports whether the focus is below root, in a field with the typed text.
func (s submit) holdsText(root *screen.Node) bool {
	for n := range root.All() {
		if n.States.Has(screen.Focused) && n.Value != "" && (n.Value == s.typed.Text || s.typed.Secret && n.States.Has(private)) {
			return true
		}
	}
	return false
}

// Commit adds no plan: the step has the one of its text.
func (s submit) Commit(ctx context.Context) error {
	return s.unchanged(ctx, func(ctx context.Context) error {
		if !s.inPlace() {
			return stale(s.move.String())
		}
		return s.aimEnter(ctx)
	})
}
