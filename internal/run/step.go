package run

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/run/catalog"
	"github.com/belay-host/belay/ladder"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// Step is one call, from its arrival to its reply.
type Step struct {
	ID      string
	Run     *Run
	Call    tool.Call
	Machine *ladder.Machine // how far it has got; what its handler leaves out, its reply implies

	root  *Step // the agent's own call, of which this may be a part
	depth int
	waiting
}

// maxDepth bounds calls within calls: a batch, a connector, its task's batch.
const maxDepth = 4

func (r *Run) newStep(call tool.Call, parent *Step) *Step {
	s := &Step{Run: r, Call: call}
	s.root, s.Machine = s, ladder.NewMachine(s.enter)
	if parent != nil {
		s.root, s.depth = parent.root, parent.depth+1
	}
	r.calls.add(s)
	return s
}

// enter records a move of the step's machine, and shows it.
func (s *Step) enter(ctx context.Context, t event.Transition) error {
	if err := s.Record(ctx, t); err != nil {
		return err
	}
	state := ladder.State(t.To)
	if state == ladder.Complete || state == ladder.Acted {
		s.Run.complete.Store(state == ladder.Complete)
	}
	s.Run.Show(func(l *Live) { l.State = state })
	if state == ladder.Complete {
		return s.Run.Gate.Finish(ctx)
	}
	return nil
}

// Bind decodes the call's arguments, which the catalog has checked, into v.
func (s *Step) Bind(v any) error {
	data, err := json.Marshal(s.Call.Args)
	if err == nil {
		err = json.Unmarshal(data, v)
	}
	if err != nil {
		return tool.Fail("bad_arguments", "%s: %v", s.Call.Tool, err)
	}
	return nil
}

// Record appends an event of this step to the ledger.
func (s *Step) Record(ctx context.Context, data event.Data, artifacts ...string) error {
	return s.Run.record(ctx, ledger.Event{Step: s.ID, Actor: "host", Artifacts: artifacts}, data)
}

// Authorize puts the action to the gate, and waits for the person if it must.
func (s *Step) Authorize(ctx context.Context, a gate.Action) (*gate.Permit, error) {
	var err error
	if a.Step, a.Own = s.ID, false; a.Capability == policy.Site && s.Run.m.Serves != nil {
		a.Own, err = s.Run.m.Serves(ctx, s.Run, a.Target)
	}
	switch {
	case err != nil:
	case a.Capability == policy.Takeover:
		err = s.Machine.To(ctx, ladder.Takeover, a.Summary)
	case a.Risk > tool.R0:
		err = s.Machine.To(ctx, ladder.Planned, "")
	}
	if err != nil {
		return nil, err
	}
	permit, err := s.Run.Gate.Authorize(ctx, a)
	if err != nil {
		return nil, err
	}
	if err = s.retake(ctx); err == nil && a.Capability == policy.Takeover {
		err = s.Machine.To(ctx, ladder.Captured, "the person returned control")
	}
	if err != nil {
		_ = permit.Settle(context.WithoutCancel(ctx), event.NotSent, "cancelled before it started") // else it stays unknown
		return nil, err
	}
	return permit, nil
}

// Root returns the agent's own call, which is s or has s within it.
func (s *Step) Root() *Step { return s.root }

// Do makes a call of its own within this one, gated and recorded like any other.
func (s *Step) Do(ctx context.Context, call tool.Call) tool.Reply {
	if s.depth >= maxDepth {
		return tool.ReplyTo(tool.Fail("too_deep", "calls are nested more than %d deep. Flatten them.", maxDepth))
	}
	if err := s.retake(ctx); err != nil {
		return tool.ReplyTo(s.Run.cancelled())
	}
	return s.Run.newStep(call, s).execute(ctx)
}

// execute runs the step to its end, and returns the reply as the agent may see it.
func (s *Step) execute(ctx context.Context) tool.Reply {
	started := time.Now()
	reply, err := s.handle(ctx)
	if err != nil && ctx.Err() != nil && tool.Reason(err) == "" {
		err = s.Run.cancelled()
	}
	if err != nil {
		rung, body := reply.Rung, reply.Body
		reply = tool.ReplyTo(err)
		reply.Rung, reply.Body = rung, body
	}
	if s.Run.Gate.Control() == event.TakenOver && reply.Outcome != tool.Paused {
		reply = tool.ReplyTo(tool.Pause("taken_over", "the person took control during this call, which may have acted. Call wait, then take a snapshot."))
	}
	s.Run.calls.retire(s)
	if err := s.Machine.Conclude(ctx, reply); err != nil {
		slog.Error("conclude step", "run", s.Run.ID(), "error", err)
	}
	return s.answer(ctx, reply, started)
}

func (s *Step) handle(ctx context.Context) (reply tool.Reply, err error) {
	defer func() {
		if p := recover(); p != nil {
			slog.Error("handler panicked", "tool", s.Call.Tool, "panic", p, "stack", string(debug.Stack()))
			reply, err = tool.Reply{}, tool.Fail("internal", "Belay failed inside %s, which may have acted. Look before you repeat it.", s.Call.Tool)
		}
	}()
	t, err := catalog.Find(s.Call.Tool)
	if err == nil {
		var args map[string]any
		if args, err = t.Check(s.Call.Args); err == nil {
			s.Call.Args = args
		}
	}
	if err == nil && (s.Run.Gate.Control() == event.TakenOver || s.Run.life.Err() != nil) {
		err = s.Run.controlled() // a pause is left to the gate, which lets the agent look
	}
	if err != nil {
		return tool.Reply{}, err
	}
	handler := s.Run.m.handlers[t.Name]
	if handler == nil {
		return tool.Reply{}, tool.Fail("no_such_tool", "this host has no handler for %s.", t.Name)
	}
	if err := s.announce(ctx, t); err != nil {
		return tool.Reply{}, err
	}
	s.Run.noteArguments(s.Call)
	return handler(ctx, s)
}

func (s *Step) announce(ctx context.Context, t catalog.Tool) error {
	data := event.Call{Tool: t.Name, Args: withheld(t.Name, s.Call.Args)}
	if s.root != s {
		data.Within = s.root.ID
	}
	s.Run.Show(func(l *Live) { l.Step, l.Tool, l.Target, l.Box = s.ID, t.Name, "", nil })
	return s.Run.record(ctx, ledger.Event{Step: s.ID, Actor: "agent"}, data)
}

// answer makes a reply fit to leave the host, and records it.
func (s *Step) answer(ctx context.Context, reply tool.Reply, started time.Time) tool.Reply {
	redact := s.Run.m.cfg.Redact
	reply.Summary, reply.Body = redact(reply.Summary), redact(reply.Body)
	reply = fit(reply)
	text := reply.String()
	if reply.Outcome.Worked() && showsLinks(s.Call.Tool) {
		s.Run.Gate.Shown(text)
	}
	err := s.Record(ctx, event.Reply{
		Tool: fmt.Sprintf("%.40s", s.Call.Tool), Outcome: reply.Outcome, Rung: reply.Rung, Reason: reply.Reason,
		Text: gate.MaskCards(text), MS: time.Since(started).Milliseconds(),
	})
	if err != nil && reply.Outcome.Worked() {
		unrecorded := tool.ReplyTo(err)
		unrecorded.Summary = fmt.Sprintf("the call ended as %s, but %s", reply.Outcome, unrecorded.Summary)
		return unrecorded
	}
	return reply
}

// fit cuts a reply that its handler left too long.
func fit(reply tool.Reply) tool.Reply {
	const maxSummary, rest = 2000, "\n[cut here: ask for less, or for another page]"
	cut := func(s string, n int) string { return strings.ToValidUTF8(s[:n], "") }
	if len(reply.Summary) > maxSummary {
		reply.Summary = cut(reply.Summary, maxSummary) + "…"
	}
	const head = 200 // the outcome, rung, reason and approval
	if room := tool.MaxReply - len(reply.Summary) - len(rest) - head; len(reply.Body) > room {
		if body := []rune(reply.Body); len(body) > room {
			reply.Body = string(body[:room]) + rest
		}
	}
	return reply
}
