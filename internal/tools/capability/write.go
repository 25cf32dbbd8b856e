package capability

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/tools/connector"
	"github.com/belay-host/belay/ladder"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// write is a call that changes something, as a [ladder.Action]. It is done at most once.
type write struct {
	*job
	ascent
	again bool // the agent wants a second one

	earlier, replaced entry // the same write's last attempt, before and after the person was asked
	entry             entry
	unlock            func() // of the journal's entry

	choice  ladder.Choice
	tried   bool
	failure error      // of a route that may have sent it
	refusal tool.Reply // what goes with the error of one that did not
}

func (j *job) write(ctx context.Context, again bool) (tool.Reply, error) {
	w := &write{job: j, again: again, unlock: func() {}}
	defer func() { w.unlock() }()
	reply, err := ladder.Do(ctx, j.step.Machine, w)
	if err != nil {
		reply = w.refusal
	}
	return reply, err
}

// Capture settles the last attempt at the same write, if there was one.
func (w *write) Capture(ctx context.Context) (err error) {
	if w.earlier, err = w.settleEarlier(ctx); err == nil && w.s.journal.lost(w.earlier) && !w.again && !w.Idempotent {
		return w.alreadyDone(w.earlier)
	}
	return err
}

func (w *write) Plan(ctx context.Context) error {
	if candidates := w.plan(ctx); w.tool == nil && !slices.ContainsFunc(candidates, candidate.open) && !w.mustBeDecided(w.action(w.earlier)) {
		w.choice.PassedOver = passedOver(candidates)
		return ladder.ErrExhausted
	}
	return nil
}

func (w *write) Authorize(ctx context.Context) (err error) {
	w.permit, err = w.step.Authorize(ctx, w.action(w.earlier))
	return err
}

// Commit journals what a readback needs, before the first byte leaves.
func (w *write) Commit(ctx context.Context) error {
	e, earlier := &w.entry, &w.earlier
	*e = entry{
		Project: w.pref.Project, Digest: w.digest(), Write: w.permit.ID, Run: w.run.ID(), Person: w.run.Info().Person,
		Capability: w.qualified(), Args: w.args, At: time.Now(),
	}
	unlock, err := w.s.journal.lock(ctx, e.key())
	if err != nil {
		return errors.Join(err, w.settle(ctx, event.NotSent, "cancelled before it started"))
	}
	w.unlock = sync.OnceFunc(unlock)
	if w.replaced, _, err = w.s.journal.rows.Get(ctx, e.key()); err == nil {
		err = w.s.takeWord(ctx, &w.replaced)
	}
	if err != nil {
		return errors.Join(err, w.settle(ctx, event.NotSent, "the journal could not be read"))
	}
	if w.replaced.Checked && !earlier.Done && !w.Idempotent {
		return cmp.Or(w.settle(ctx, event.NotSent, "the person found the earlier attempt done"), w.alreadyDone(w.replaced))
	}
	e.Before, e.Readback = w.look(ctx), w.readbackAccess(ctx)
	if shown, ok := w.shows(earlier.Before, e.Before); ok && !earlier.Done && earlier.Write != "" && !w.Idempotent {
		earlier.Write, earlier.Shown, earlier.Doubted = e.Write, shown, true // it arrived while the person was being asked
		return cmp.Or(w.finish(ctx, earlier), w.alreadyDone(*earlier))
	}
	if err := w.s.journal.put(ctx, *e); err != nil {
		return errors.Join(err, w.abandon(ctx, *e, w.replaced, "it could not be recorded"))
	}
	return nil
}

func (w *write) Routes(ctx context.Context) ([]ladder.Route, bool) {
	return w.routes(ctx, &w.ascent, w.send), false
}

// send takes one route. A task can write by a request that it did not declare,
// if the run may, so its word that it sent nothing is checked.
func (w *write) send(ctx context.Context, route *connector.Route) (connector.Result, error) {
	w.tried = true
	result, err := w.take(ctx, route)
	if route.Task != nil && errors.Is(err, tool.ErrNotDelivered) && tool.ReplyTo(err).Outcome == tool.Error {
		if _, shown := w.shows(w.entry.Before, w.look(ctx)); shown {
			return result, nil
		}
	}
	return result, err
}

// Landed settles a write that provably had no effect. Any other is read back.
func (w *write) Landed(ctx context.Context, choice ladder.Choice, err error) error {
	w.choice, err = w.ended(&w.ascent, choice, err)
	exhausted := errors.Is(err, ladder.ErrExhausted)
	if w.entry.Rung = w.choice.Rung; !exhausted {
		_ = w.recordRung(ctx, w.choice) // settling matters more, and reports the same fault
	}
	if err != nil && (!w.tried || exhausted || errors.Is(err, tool.ErrNotDelivered) || errors.Is(err, errNoEffect)) {
		defer w.unlock()
		w.refusal = tool.Reply{Rung: w.choice.Rung, Body: w.result.Text}
		return errors.Join(err, w.abandon(ctx, w.entry, w.replaced, tool.ReplyTo(err).Summary))
	}
	w.failure = err
	return nil
}

func (w *write) Verify(ctx context.Context) (tool.Reply, error) {
	e, shown := w.entry, false
	if ctx.Err() == nil {
		e.Shown, shown = w.confirm(ctx, e.Before)
	}
	// A page shows an error in the same way as it shows a success.
	accepted := w.failure == nil && (w.Readback == nil || e.Rung != tool.DOM && e.Rung != tool.A11y)
	if !shown && !accepted {
		return w.leaveUnknown(ctx, e, w.result, w.failure)
	}
	e.Doubted = w.failure != nil || ctx.Err() != nil
	if err := w.finish(ctx, &e); err != nil {
		return tool.Reply{}, err
	}
	switch {
	case shown && w.failure != nil:
		return replyWith(tool.Verified, e.Rung, w.String()+": no answer confirmed it, but "+e.Shown, connector.Result{}), nil
	case shown:
		return replyWith(tool.Verified, e.Rung, w.String()+": "+e.Shown, w.result), nil
	case w.Readback == nil:
		return replyWith(tool.Changed, e.Rung, w.String()+": accepted, and not read back", w.result), nil
	}
	reply := replyWith(tool.Unverified, e.Rung, w.String()+" was accepted, but "+w.Readback.Capability+" did not show it. Do not repeat it", w.result)
	reply.Reason = "not_read_back"
	return reply, nil
}

// action is the write as the gate and the person see it.
func (j *job) action(earlier entry) gate.Action {
	a := gate.Action{
		Action:  policy.Action{Capability: policy.External, Verb: j.name, Target: j.target, Risk: j.Contract.Risk},
		Summary: j.String(), Fields: j.fields(), Digest: j.digest(),
	}
	if j.tool != nil {
		a.Consequences = []string{fmt.Sprintf("The plugin %s acts on these arguments, within what it declared. Belay cannot read the result back.", j.Connector.Name)}
		if j.tool.Hints["destructiveHint"] == true {
			a.Consequences = append(a.Consequences, "The plugin says that this tool may destroy data.")
		}
	} else {
		a.Consequences = []string{j.Contract.SideEffects, j.Contract.Reversibility, "It is sent once, by whichever route is open, to " + j.Contract.Network + "."}
	}
	if earlier.Done && !j.Idempotent {
		a.Consequences = append(a.Consequences, "The very same write was already done at "+earlier.At.Local().Format(time.DateTime)+".")
	}
	return a
}

// mustBeDecided reports whether the gate might refuse the write outright, in
// which case it is not put to the person by way of a takeover either.
func (j *job) mustBeDecided(a gate.Action) bool {
	return j.run.DryRun || a.Class() == tool.R5 ||
		slices.ContainsFunc(j.run.Gate.Prohibitions(policy.External), func(g policy.Grant) bool { return g.Covers(a.Action) })
}

func (j *job) leaveUnknown(ctx context.Context, e entry, result connector.Result, failure error) (tool.Reply, error) {
	cause := "the readback did not show it"
	if failure != nil {
		cause = strings.TrimSuffix(tool.ReplyTo(failure).Summary, ".")
	}
	if tool.Reason(failure) == "fate_unknown" {
		cause = "it was sent but not answered"
	}
	if err := errors.Join(j.s.journal.put(ctx, e), j.settle(ctx, event.Unknown, cause)); err != nil {
		return tool.Reply{}, err
	}
	if ctx.Err() != nil {
		go j.s.readBackAlone(e)
	}
	summary := fmt.Sprintf("%s may or may not have taken effect (%s). It is not sent again unless the person says so, and they see it in `belay writes`. Do not try another way", j, cause)
	reply := replyWith(tool.Unverified, e.Rung, summary, result)
	reply.Reason = "unknown_fate"
	return reply, nil
}

func (j *job) settle(ctx context.Context, fate event.Fate, detail string) error {
	return j.permit.Settle(context.WithoutCancel(ctx), fate, detail)
}

// abandon settles a write that provably had no effect. The entry that it
// replaced goes back, if that one still answers for repeats.
func (j *job) abandon(ctx context.Context, e, replaced entry, why string) error {
	ctx = context.WithoutCancel(ctx)
	if replaced.Write != "" && !replaced.Done || j.s.journal.lost(replaced) {
		return errors.Join(j.settle(ctx, event.NotSent, why), j.s.journal.rows.Put(ctx, e.key(), replaced))
	}
	return errors.Join(j.settle(ctx, event.NotSent, why), j.s.journal.rows.Delete(ctx, e.key()))
}

// finish settles a write as done. The journal goes first: a host that dies
// between the two finds the answer there.
func (j *job) finish(ctx context.Context, e *entry) error {
	e.Done = true
	if err := j.s.journal.put(ctx, *e); err != nil {
		return err
	}
	j.s.heard(context.WithoutCancel(ctx), j.s.memory(j.run), e.key())
	return j.settle(ctx, event.Done, cmp.Or(e.Shown, "accepted on the "+string(e.Rung)+" rung"))
}

func (j *job) alreadyDone(e entry) error {
	outcome := tool.Verified
	if e.Shown == "" {
		outcome = tool.Changed
	}
	if e.Checked {
		return ladder.Answer{Outcome: outcome, Rung: e.Rung, Summary: j.String() + " was already done, as the person found, so nothing was sent now. For a second one, call with again: true."}
	}
	return ladder.Answer{Outcome: outcome, Rung: e.Rung, Summary: fmt.Sprintf(
		"%s was already done at %s by a call that was cut off (%s), so nothing was sent now. For a second one, call with again: true.",
		j, e.At.Local().Format(time.TimeOnly), cmp.Or(e.Shown, "the service accepted it"))}
}

// HandOver is the last rung: the person does it, and it is read back if it can be.
func (w *write) HandOver(ctx context.Context, _ error) (tool.Reply, error) {
	w.choice.Rung, w.refusal = tool.Person, tool.Reply{Rung: tool.Person}
	if err := w.recordRung(ctx, w.choice); err != nil {
		return tool.Reply{}, err
	}
	a := gate.Action{
		Action:  policy.Action{Capability: policy.Takeover, Target: w.target},
		Summary: "Do this yourself: " + w.String(), Fields: w.fields(),
		Consequences: []string{"Belay has no route to it (" + reasons(w.choice) + "). Approve, do it, then resume the run."},
	}
	if page, err := w.values.Text(w.Page); err == nil && page != "" {
		a.Consequences = append(a.Consequences, "It is done at "+page)
	}
	if earlier, unsettled := w.run.Gate.Unsettled(w.digest()); unsettled {
		a.Consequences = append(a.Consequences, "Look first: an earlier attempt ("+earlier.ID+") may have taken effect.")
	}
	before := w.look(ctx)
	if _, err := w.step.Authorize(ctx, a); err != nil {
		return tool.Reply{}, err
	}
	if shown, ok := w.confirm(ctx, before); ok {
		return replyWith(tool.Verified, tool.Person, w.String()+": the person did it, and "+shown, connector.Result{}), nil
	}
	return tool.Reply{Outcome: tool.Unverified, Rung: tool.Person, Reason: "not_read_back", Summary: "the person was asked to do " + w.String() + " and returned control, but Belay did not see the result. Ask them."}, nil
}
