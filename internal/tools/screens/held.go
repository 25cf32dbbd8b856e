package screens

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/belay-host/belay/internal/proxy/cause"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// decisionPatience is how long a step waits for the gate to rule on what it sent. A paused run gets no ruling.
const decisionPatience = 3 * time.Second

// answerPatience is how long it then waits for the page to show a message's answer.
const answerPatience = time.Second

var errWasHeld = errors.New("a request was held")

func (a *attempt) causes(surface tool.Surface) *cause.Record {
	return a.Network.Causes(a.step.Run.Gate, surface)
}

// act returns a move as the record of causes takes it.
func (a *attempt) act(m *move) cause.Act {
	return cause.Act{Action: m.Action, Step: a.step.ID, Aim: m.aim, Before: a.before, Label: m.label(), Submit: m.submit, Cleared: m.cleared}
}

// clear asks about a move beforehand, if what it would send cannot be read.
func (a *attempt) clear(ctx context.Context, m *move) (err error) {
	if !a.step.Run.DryRun {
		m.cleared, err = a.causes(a.pane.name).Clear(ctx, a.act(m), a.pane.name, a.step.Authorize)
	}
	return err
}

// begin makes the requests that follow this step's. Call delivered once the move has arrived.
func (a *attempt) begin(surface tool.Surface, m *move) (delivered func()) {
	a.step.Attend(surface)
	return a.causes(surface).Begin(a.act(m))
}

// refusal returns why a request of this step's was refused, if one was, and notes those of earlier steps.
func (a *attempt) refusal() error {
	own, earlier := a.causes(a.pane.name).Refusals(a.step.ID)
	for _, err := range earlier {
		a.note("Earlier, a request was refused. " + err.Error())
	}
	if len(own) > 0 {
		return own[0]
	}
	return nil
}

// settle waits until what the step caused is over, and for the person whenever
// the proxy holds a request on the way.
func (a *attempt) settle(ctx context.Context) error {
	for {
		_, err := a.unheld(ctx, func(ctx context.Context) error {
			if err := a.pane.Settle(ctx); err != nil {
				return err
			}
			if a.causes(a.pane.name).AwaitDecided(ctx, decisionPatience) {
				ctx, cancel := context.WithTimeout(ctx, answerPatience)
				defer cancel()
				_ = a.pane.Changed(ctx) // a message need have no answer
			}
			return nil
		})
		if !errors.Is(err, errWasHeld) {
			return err
		}
	}
}

// unheld calls wait, and cuts it short if a request is held. It then waits for
// the person, and returns their refusal or errWasHeld.
func (a *attempt) unheld(ctx context.Context, wait func(context.Context) error) (timedOut bool, err error) {
	a.step.WillShow()
	free, cancel := a.step.Held(ctx)
	err = wait(free)
	if free.Err() != nil {
		a.showChanges(ctx)
	}
	cancel()
	waited, refused := a.step.AwaitHolds(ctx)
	switch {
	case refused != nil:
		a.causes(a.pane.name).Told(a.step.ID)
		return false, refused
	case waited:
		return false, errWasHeld
	}
	return ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded), err
}

// showChanges puts what the step has changed so far into its pending reply. A page that is leaving shows nothing.
func (a *attempt) showChanges(ctx context.Context) {
	if a.before == nil || slices.ContainsFunc(a.step.Run.Open(), func(h event.Approval) bool { return h.Navigation && h.Surface == a.pane.name }) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, run.ShowPatience*3/4)
	defer cancel()
	if now, err := a.pane.Capture(ctx); err == nil {
		text, _ := a.diff(now)
		a.step.Show(text)
		a.desk.told(a.pane, now)
	}
}
