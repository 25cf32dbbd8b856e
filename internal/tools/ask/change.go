package ask

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/settings"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// change proposes a change, reports on an earlier one, or lists the operations.
func change(ctx context.Context, s *run.Step, proposals Proposals, a args) (tool.Reply, error) {
	id := a.Target
	switch {
	case len(a.Changes) > 0 && s.Run.Gate.Control() != event.Agent:
		return tool.Reply{}, tool.Pause("run_paused", "the person paused this run. Call wait, which returns when they resume it.")
	case len(a.Changes) > 0:
		var ops []event.Op
		for _, c := range a.Changes {
			ops = append(ops, opOf(c))
		}
		p, err := proposals.Propose(ctx, s.Run.Info(), a.Reason, ops...)
		if err != nil {
			return tool.Reply{}, err
		}
		id = p.ID
	case !strings.HasPrefix(id, "prp_"):
		return operations(ctx, s, proposals)
	}
	patience, cancel := context.WithTimeout(ctx, s.Run.Wait)
	defer cancel()
	return report(patience, proposals, s.Run.ID(), id), nil
}

// opOf takes the arguments under "args" or beside "op".
func opOf(c map[string]any) event.Op {
	op := event.Op{Args: maps.Clone(c)}
	op.Name, _ = c["op"].(string)
	delete(op.Args, "op")
	if nested, ok := c["args"].(map[string]any); ok && len(op.Args) == 1 {
		op.Args = nested
	}
	return op
}

// report waits, until ctx ends, for the decision on a run's proposal. The reply
// says that a change was made only once it has been.
func report(ctx context.Context, proposals Proposals, runID, id string) tool.Reply {
	p, err := proposals.Await(ctx, id)
	if err != nil || p.Origin != runID {
		return tool.ReplyTo(tool.Fail("no_such_proposal", "this run made no proposal %.40q. Use the id from a pending reply.", id))
	}
	var body strings.Builder
	for _, c := range p.Operations {
		fmt.Fprintf(&body, "- %s [%s]\n", c.Name, c.Class)
	}
	reply := tool.Reply{Outcome: tool.Error, Reason: "proposal_" + p.Status, Summary: fmt.Sprintf("%s is %s: %s", id, p.Status, p.Detail), Body: body.String()}
	switch p.Status {
	case settings.Pending:
		reply.Outcome, reply.Reason = tool.Pending, "proposal"
		reply.Summary = fmt.Sprintf("%s waits for the person, and nothing has changed yet. For its result, call request with kind=change target=%[1]s.", id)
	case settings.Applied:
		reply.Outcome, reply.Reason, reply.Summary = tool.OK, "", id+" was applied"
	case settings.Rejected:
		reply.Outcome, reply.Summary = tool.Denied, "the person rejected "+id+". Do without it."
	}
	return reply
}

func operations(ctx context.Context, s *run.Step, proposals Proposals) (tool.Reply, error) {
	who, err := proposals.Person(ctx, s.Run.Info().Person)
	if err != nil {
		return tool.Reply{}, err
	}
	var body strings.Builder
	for _, o := range proposals.Operations(who) {
		if !o.NoAgents {
			fmt.Fprintf(&body, "- %s [%s] %s. Takes: %s\n", o.Name, o.Class, o.Summary, o.Args)
		}
	}
	summary := fmt.Sprintf(`changes takes up to %d of these, like {"op":"agent.save","name":"triage"}`, settings.MaxOps)
	return tool.Reply{Outcome: tool.OK, Summary: summary, Body: body.String()}, nil
}
