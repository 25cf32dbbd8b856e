package screens

import (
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
	Secret         string
	Submit, Accept bool
	Values, Paths  []string
	Key, Button    string
	Count          int
	Modifiers      []string
	Direction      string
	Pages          float64
	Expect         tool.Expect
}

// input does click, hover, type, select, press, scroll, drag, upload and dialog.
func (s *Service) input(ctx context.Context, st *run.Step) (tool.Reply, error) {
	var args inputArgs
	if err := st.Bind(&args); err != nil {
		return tool.Reply{}, err
	}
	a, err := s.begin(ctx, st, args.Expect)
	if err != nil {
		return tool.Reply{}, err
	}
	m, err := a.plan(ctx, args)
	if err == nil {
		var deliver bool
		if deliver, err = a.ready(ctx, m.record(a.before), m.label()); err == nil && !deliver {
			return a.simulated(ctx, m.String())
		}
	}
	if err == nil {
		err = a.perform(ctx, m)
	}
	if err == nil && args.Submit && a.failure == nil {
		err = a.submit(ctx, m)
	}
	if needed, ok := errors.AsType[needsPerson](err); ok {
		return a.handOver(ctx, string(needed))
	}
	if err != nil {
		return a.refuse(err)
	}
	if m.Verb == "scroll" && a.effect != "" {
		return a.verify(ctx, a.whole)
	}
	return a.verify(ctx, a.diff)
}

// submit presses Enter in the field that was typed into. The typed value is no
// proof that this did anything, so the result is judged afresh.
func (a *attempt) submit(ctx context.Context, typed *move) error {
	if err := a.step.To(ctx, ladder.Verified, "the value was read back"); err != nil {
		return err
	}
	now, err := a.capture(ctx)
	if err != nil {
		return err
	}
	a.before, a.implied, a.effect = now, "", ""
	enter := &move{Action: screen.Action{Verb: "press", Key: "Enter"}}
	if typed.Node != nil {
		enter.Node = now.Find(typed.Node.Ref)
	}
	if enter.aim, err = a.pane.Aim(ctx, enter.Action); err != nil {
		return err
	}
	if err := a.authorize(ctx, enter); err != nil {
		return err
	}
	a.step.Run.Gate.Input(a.pane.name, a.step.ID, enter.label())
	return a.perform(ctx, enter)
}

// perform climbs the surface's rungs until one delivers the move.
func (a *attempt) perform(ctx context.Context, m *move) error {
	a.sending = m.PressesEnter()
	a.watch(m.Verb == "scroll" || m.Verb == "hover")
	offered := a.pane.Rungs(m.Action)
	var routes []ladder.Route
	if first := a.before.Rung; first != "" && !slices.Contains(offered, first) {
		routes = append(routes, ladder.Route{Rung: first, Skip: ladder.None})
	} else if _, isApp := a.pane.name.App(); isApp && first == tool.Pixel {
		routes = append(routes, ladder.Route{Rung: tool.A11y, Skip: ladder.None})
	}
	var mode run.Mode
	for _, rung := range offered {
		routes = append(routes, ladder.Route{Rung: rung, Try: func(ctx context.Context) error {
			return a.deliver(ctx, rung, m, &mode)
		}})
	}
	choice, err := ladder.Climb(ctx, routes, m.Verb == "type" || m.Verb == "select")
	if errors.Is(err, ladder.ErrExhausted) {
		choice.Rung, err = tool.Person, needsPerson(fmt.Sprintf("Belay could not %s: %v", m, err))
	}
	a.rung = choice.Rung
	if recordErr := a.landed(ctx, choice, mode); recordErr != nil {
		return recordErr
	}
	if wrong, ok := errors.AsType[wrongValue](err); ok {
		a.fail("value_differs", wrong.Error())
		return nil
	}
	return err
}

// wrongValue is what a field held after it was set to something else.
type wrongValue string

func (w wrongValue) Error() string { return fmt.Sprintf("the value now reads %.300q.", string(w)) }
func (wrongValue) Unwrap() error   { return ladder.ErrNoEffect }

// deliver tries one rung, and waits for what it causes.
func (a *attempt) deliver(ctx context.Context, rung tool.Rung, m *move, mode *run.Mode) error {
	if err := a.step.To(ctx, ladder.Acted, string(rung)); err != nil {
		return err
	}
	delivery, err := a.pane.Deliver(ctx, rung, m.Action)
	if errors.Is(err, tool.ErrNotDelivered) {
		if moveErr := a.step.To(ctx, ladder.Escalate, err.Error()); moveErr != nil {
			return moveErr
		}
	}
	if err != nil {
		return err
	}
	*mode = run.Background
	if delivery.Foreground {
		*mode = run.Foreground
	}
	a.step.Run.Show(func(l *run.Live) {
		l.Rung, l.Mode, l.Box = rung, *mode, nil
		if b := delivery.Box; !b.Empty() {
			l.Box = &run.Box{X: b.Min.X, Y: b.Min.Y, Width: b.Dx(), Height: b.Dy()}
		}
	})
	if err := a.settle(ctx); err != nil {
		return err
	}
	a.effect = delivery.Effect
	if delivery.After != nil {
		a.effect = strings.TrimSpace(a.effect + " " + delivery.After(ctx))
	}
	if delivery.ReadBack == nil {
		return nil
	}
	got, ok := delivery.ReadBack(ctx)
	if ok {
		a.implied = "the value was read back"
		return nil
	}
	if err := a.step.To(ctx, ladder.Escalate, "the value did not take"); err != nil {
		return err
	}
	return wrongValue(got)
}
