package screens

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/ladder"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// inputArgs are the arguments of all the tools that give input.
type inputArgs struct {
	Target, To     string
	Text           *string
	Secret, Old    string
	Submit, Accept bool
	Values, Paths  []string
	Key, Button    string
	Count          int
	Modifiers      []string
	Direction      string
	Pages          float64
	Expect         tool.Expect
}

// input is a click, or any other move that a hand could make, as a [ladder.Action].
type input struct {
	*attempt
	args  inputArgs
	move  *move
	asked bool     // the person was asked about it
	mode  run.Mode // in which it arrived
}

// input does click, hover, type, select, press, scroll, drag, upload and dialog.
func (s *Service) input(ctx context.Context, st *run.Step) (tool.Reply, error) {
	var args inputArgs
	if err := st.Bind(&args); err != nil {
		return tool.Reply{}, err
	}
	in := &input{attempt: s.attempt(st, args.Expect), args: args, move: &move{Action: screen.Action{
		Verb: st.Call.Tool, Values: args.Values, Key: args.Key, Button: args.Button, Count: args.Count,
		Modifiers: args.Modifiers, Direction: args.Direction, Pages: args.Pages, Accept: args.Accept, Old: args.Old,
	}}}
	if in.move.submit = args.Submit; args.Text != nil {
		in.move.Text = *args.Text
	}
	reply, err := in.do(ctx, in)
	if tool.Reason(err) == "bad_key" && in.move.Secret && !errors.Is(err, errPrivateKeys) { // it would quote them
		err = tool.Fail("bad_key", "that is no key. Write one like Enter, Escape, ArrowDown, F2, a or Control+s; for text, use type.")
	}
	return reply, err
}

func (in *input) Plan(ctx context.Context) error { return in.aim(ctx, in.move, in.args) }

func (in *input) Authorize(ctx context.Context) error {
	before := in.step.Asked()
	defer func() { in.asked = in.step.Asked() > before }()
	if err := in.fill(ctx, in.move, in.args); err != nil {
		return err
	}
	return in.authorize(ctx, in.move)
}

func (in *input) Commit(ctx context.Context) error {
	if err := in.unchanged(ctx, in.Plan); err != nil {
		return err
	}
	in.bringClipboard(ctx)
	return in.commit(ctx, in.move)
}

// unchanged plans again if the person was asked: they took their time, and
// approved what was there then.
func (in *input) unchanged(ctx context.Context, plan func(context.Context) error) (err error) {
	if !in.asked {
		return nil
	}
	m := in.move
	was, wasAt := m.String(), m.aim
	if in.before, err = in.pane.Capture(ctx); err != nil {
		return err
	}
	if err = plan(ctx); err == nil && (m.String() != was || m.aim.URL != wasAt.URL || m.aim.Dialog != wasAt.Dialog) {
		return stale(was)
	}
	return err
}

func stale(what string) error {
	return tool.Fail("approval_stale", "the screen changed while the person was asked to %s, so it was not done. Take a snapshot.", what)
}

func (in *input) Routes(context.Context) (routes []ladder.Route, idempotent bool) {
	m := in.move
	offered := in.pane.Rungs(m.Action)
	if first := in.before.Rung; first != "" && !slices.Contains(offered, first) {
		routes = append(routes, ladder.Route{Rung: first, Skip: ladder.None})
	} else if _, isApp := in.pane.name.App(); isApp && first == tool.Pixel {
		routes = append(routes, ladder.Route{Rung: tool.A11y, Skip: ladder.None})
	}
	for _, rung := range offered {
		routes = append(routes, ladder.Route{Rung: rung, Try: func(ctx context.Context) error { return in.deliver(ctx, rung) }})
	}
	return routes, m.Verb == "type" || m.Verb == "select"
}

// deliver tries one rung, and waits for what it causes.
func (in *input) deliver(ctx context.Context, rung tool.Rung) error {
	in.sending, in.move.Expecting = in.move.PressesEnter(), in.expectsWords()
	in.checkEarly()
	delivered := in.begin(in.pane.name, in.move)
	in.step.WillShow()
	delivery, err := in.pane.Deliver(ctx, rung, in.move.Action)
	if delivered(); err != nil {
		return err
	}
	if in.mode = run.Background; delivery.Foreground {
		in.mode = run.Foreground
	}
	in.step.Run.Show(func(l *run.Live) {
		l.Rung, l.Mode, l.Box = rung, in.mode, nil
		if b := delivery.Box; !b.Empty() {
			l.Box = &run.Box{X: b.Min.X, Y: b.Min.Y, Width: b.Dx(), Height: b.Dy()}
		}
	})
	if err := in.settle(ctx); err != nil {
		return err
	}
	if in.effect = delivery.Effect; delivery.After != nil {
		in.effect = strings.TrimSpace(in.effect + " " + delivery.After(ctx))
	}
	if delivery.ReadBack != nil {
		if got, ok := delivery.ReadBack(ctx); !ok {
			return wrongValue(got)
		}
		in.implied = "the value was read back"
	}
	return nil
}

func (in *input) Landed(ctx context.Context, choice ladder.Choice, err error) error {
	if errors.Is(err, ladder.ErrExhausted) {
		choice.Rung, err = tool.Person, ladder.NeedsPerson(fmt.Sprintf("Belay could not %s: %v", in.move, err))
	}
	if wrong, ok := errors.AsType[wrongValue](err); ok {
		in.fail("value_differs", wrong.Error())
		err = nil
	}
	in.rung = choice.Rung
	return cmp.Or(in.landed(ctx, choice, in.mode), err)
}

func (in *input) Verify(ctx context.Context) (tool.Reply, error) {
	switch {
	case in.args.Submit && in.failure == nil:
		enter := &move{Action: screen.Action{Verb: "press", Key: "Enter"}}
		return in.do(ctx, submit{&input{attempt: in.attempt, move: enter}, in.move, in.before})
	case in.move.Verb == "scroll" && in.effect != "":
		return in.verify(ctx, in.whole)
	}
	if err := in.awaitOutput(ctx); err != nil {
		return in.refuse(err)
	}
	return in.verify(ctx, in.diff)
}

var errNoOutput = errors.New("the terminal has printed nothing")

// awaitOutput gives a command that was entered in a terminal a moment to print, or to end.
func (in *input) awaitOutput(ctx context.Context) error {
	terminal := cmp.Or(in.move.Node, in.move.aim.Node)
	if !in.sending || terminal == nil || !terminal.IsTerminal() || !in.expect.IsZero() {
		return nil
	}
	_, _, err := in.await(ctx, expectPatience, func(now *screen.Screen) error {
		if now.Find(terminal.Ref) == in.before.Find(terminal.Ref) { // captures share what has not changed
			return errNoOutput
		}
		return nil
	})
	return err
}

// wrongValue is what a field held after it was set to something else.
type wrongValue string

func (w wrongValue) Error() string { return fmt.Sprintf("the value now reads %.300q.", string(w)) }
func (wrongValue) Unwrap() error   { return ladder.ErrNoEffect }
