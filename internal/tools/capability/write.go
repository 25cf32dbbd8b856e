package capability

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/tools/connector"
	"github.com/belay-host/belay/ladder"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// write does a capability that changes something, at most once.
func (j *job) write(ctx context.Context, again bool) (tool.Reply, error) {
	earlier, err := j.settleEarlier(ctx)
	if err != nil {
		return tool.Reply{}, err
	}
	if j.s.journal.lost(earlier) && !again && !j.Idempotent {
		return j.alreadyDone(earlier), nil
	}
	action := j.action(earlier)
	if candidates := j.plan(ctx); j.tool == nil && !slices.ContainsFunc(candidates, candidate.open) && !j.mustBeDecided(action) {
		return j.handOver(ctx, action, passedOver(candidates))
	}
	if j.permit, err = j.step.Authorize(ctx, action); err != nil {
		return tool.Reply{}, err
	}
	reply, choice, err := j.deliver(ctx, earlier)
	if !errors.Is(err, ladder.ErrExhausted) {
		return reply, err
	}
	if err := j.step.To(ctx, ladder.Escalate, "no route could deliver"); err != nil {
		return tool.Reply{}, err
	}
	return j.handOver(ctx, action, choice)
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

func passedOver(candidates []candidate) (choice ladder.Choice) {
	for _, c := range candidates {
		choice.PassedOver = append(choice.PassedOver, ladder.Pass{Rung: c.rung, Reason: c.skip, Detail: c.detail})
	}
	return choice
}

// deliver sends a write that has its permit, and settles it.
func (j *job) deliver(ctx context.Context, earlier entry) (reply tool.Reply, choice ladder.Choice, err error) {
	e := entry{
		Project: j.pref.Project, Digest: j.digest(), Write: j.permit.ID, Run: j.run.ID(), Person: j.run.Info().Person,
		Capability: j.qualified(), Args: j.args, At: time.Now(),
	}
	unlock, err := j.s.journal.lock(ctx, e.key())
	if err != nil {
		return reply, choice, errors.Join(err, j.settle(ctx, gate.NotSent, "cancelled before it started"))
	}
	defer unlock()
	replaced, _, err := j.s.journal.rows.Get(ctx, e.key())
	if err == nil {
		err = j.s.takeWord(ctx, &replaced)
	}
	if err != nil {
		return reply, choice, errors.Join(err, j.settle(ctx, gate.NotSent, "the journal could not be read"))
	}
	if replaced.Checked && !earlier.Done && !j.Idempotent {
		return j.alreadyDone(replaced), choice, j.settle(ctx, gate.NotSent, "the person found the earlier attempt done")
	}
	e.Before, e.Readback = j.look(ctx), j.readbackAccess(ctx)
	if shown, ok := j.shows(earlier.Before, e.Before); ok && !earlier.Done && earlier.Write != "" && !j.Idempotent {
		earlier.Write, earlier.Shown, earlier.Doubted = e.Write, shown, true // it arrived while the person was being asked
		return j.alreadyDone(earlier), choice, j.finish(ctx, &earlier)
	}
	if err := errors.Join(j.s.journal.put(ctx, e), j.step.To(ctx, ladder.Acted, "")); err != nil {
		return reply, choice, errors.Join(err, j.abandon(ctx, e, replaced, "it could not be recorded"))
	}
	tried := false
	result, choice, err := j.climb(ctx, func(ctx context.Context, route *connector.Route) (connector.Result, error) {
		tried = true
		return j.send(ctx, route, e.Before)
	})
	if e.Rung = choice.Rung; !errors.Is(err, ladder.ErrExhausted) {
		_ = j.recordRung(ctx, choice) // settling matters more, and reports the same fault
	}
	if err != nil && (!tried || errors.Is(err, ladder.ErrExhausted) || errors.Is(err, tool.ErrNotDelivered) || errors.Is(err, errNoEffect)) {
		return tool.Reply{Rung: choice.Rung, Body: result.Text}, choice, errors.Join(err, j.abandon(ctx, e, replaced, tool.ReplyTo(err).Summary))
	}
	reply, err = j.conclude(ctx, e, result, err)
	return reply, choice, err
}

// send takes one route of a write. A task can write by a request that it did
// not declare, if the run may, so its word that it sent nothing is checked.
func (j *job) send(ctx context.Context, route *connector.Route, before *connector.Sighting) (connector.Result, error) {
	result, err := j.take(ctx, route)
	if route.Task != nil && errors.Is(err, tool.ErrNotDelivered) && tool.ReplyTo(err).Outcome == tool.Error {
		if _, shown := j.shows(before, j.look(ctx)); shown {
			return result, nil
		}
	}
	return result, err
}

// conclude reads back a write that was, or may have been, sent. Failure is the
// route's error.
func (j *job) conclude(ctx context.Context, e entry, result connector.Result, failure error) (tool.Reply, error) {
	shown := false
	if ctx.Err() == nil {
		e.Shown, shown = j.confirm(ctx, e.Before)
	}
	// A page shows an error in the same way as it shows a success.
	accepted := failure == nil && (j.Readback == nil || e.Rung != tool.DOM && e.Rung != tool.A11y)
	if !shown && !accepted {
		return j.leaveUnknown(ctx, e, result, failure)
	}
	e.Doubted = failure != nil || ctx.Err() != nil
	if err := j.finish(ctx, &e); err != nil {
		return tool.Reply{}, err
	}
	switch {
	case shown && failure != nil:
		return replyWith(tool.Verified, e.Rung, j.String()+": no answer confirmed it, but "+e.Shown, connector.Result{}), nil
	case shown:
		return replyWith(tool.Verified, e.Rung, j.String()+": "+e.Shown, result), nil
	case j.Readback == nil:
		return replyWith(tool.Changed, e.Rung, j.String()+": accepted, and not read back", result), nil
	}
	reply := replyWith(tool.Unverified, e.Rung, j.String()+" was accepted, but "+j.Readback.Capability+" did not show it. Do not repeat it", result)
	reply.Reason = "not_read_back"
	return reply, nil
}

func (j *job) leaveUnknown(ctx context.Context, e entry, result connector.Result, failure error) (tool.Reply, error) {
	cause := "the readback did not show it"
	if failure != nil {
		cause = strings.TrimSuffix(tool.ReplyTo(failure).Summary, ".")
	}
	if tool.Reason(failure) == "fate_unknown" {
		cause = "it was sent but not answered"
	}
	if err := errors.Join(j.s.journal.put(ctx, e), j.settle(ctx, gate.Unknown, cause)); err != nil {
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

func (j *job) settle(ctx context.Context, fate gate.Fate, detail string) error {
	return j.permit.Settle(context.WithoutCancel(ctx), fate, detail)
}

// abandon settles a write that provably had no effect. The entry that it
// replaced goes back, if that one still answers for repeats.
func (j *job) abandon(ctx context.Context, e, replaced entry, why string) error {
	ctx = context.WithoutCancel(ctx)
	if replaced.Write != "" && !replaced.Done || j.s.journal.lost(replaced) {
		return errors.Join(j.settle(ctx, gate.NotSent, why), j.s.journal.rows.Put(ctx, e.key(), replaced))
	}
	return errors.Join(j.settle(ctx, gate.NotSent, why), j.s.journal.rows.Delete(ctx, e.key()))
}

// finish settles a write as done. The journal goes first: a host that dies
// between the two finds the answer there.
func (j *job) finish(ctx context.Context, e *entry) error {
	e.Done = true
	if err := j.s.journal.put(ctx, *e); err != nil {
		return err
	}
	j.s.heard(context.WithoutCancel(ctx), j.s.memory(j.run), e.key())
	return j.settle(ctx, gate.Done, cmp.Or(e.Shown, "accepted on the "+string(e.Rung)+" rung"))
}

func (j *job) alreadyDone(e entry) tool.Reply {
	outcome := tool.Verified
	if e.Shown == "" {
		outcome = tool.Changed
	}
	if e.Checked {
		return tool.Reply{Outcome: outcome, Rung: e.Rung, Summary: j.String() + " was already done, as the person found, so nothing was sent now. For a second one, call with again: true."}
	}
	return tool.Reply{Outcome: outcome, Rung: e.Rung, Summary: fmt.Sprintf(
		"%s was already done at %s by a call that was cut off (%s), so nothing was sent now. For a second one, call with again: true.",
		j, e.At.Local().Format(time.TimeOnly), cmp.Or(e.Shown, "the service accepted it"))}
}

// handOver is the last rung: the person does it, and it is read back if it can be.
func (j *job) handOver(ctx context.Context, write gate.Action, choice ladder.Choice) (tool.Reply, error) {
	choice.Rung = tool.Person
	if err := j.recordRung(ctx, choice); err != nil {
		return tool.Reply{}, err
	}
	a := gate.Action{
		Action:  policy.Action{Capability: policy.Takeover, Target: j.target},
		Summary: "Do this yourself: " + j.String(), Fields: write.Fields,
		Consequences: []string{"Belay has no route to it (" + reasons(choice) + "). Approve, do it, then resume the run."},
	}
	if page, err := j.values.Text(j.Page); err == nil && page != "" {
		a.Consequences = append(a.Consequences, "It is done at "+page)
	}
	if w, unsettled := j.run.Gate.Unsettled(write.Digest); unsettled {
		a.Consequences = append(a.Consequences, "Look first: an earlier attempt ("+w.ID+") may have taken effect.")
	}
	before := j.look(ctx)
	if _, err := j.step.Authorize(ctx, a); err != nil {
		return tool.Reply{Rung: tool.Person}, err
	}
	if shown, ok := j.confirm(ctx, before); ok {
		return replyWith(tool.Verified, tool.Person, j.String()+": the person did it, and "+shown, connector.Result{}), nil
	}
	return tool.Reply{Outcome: tool.Unverified, Rung: tool.Person, Reason: "not_read_back", Summary: "the person was asked to do " + j.String() + " and returned control, but Belay did not see the result. Ask them."}, nil
}
