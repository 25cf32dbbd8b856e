package run

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/belay-host/belay/internal/run/catalog"
	"github.com/belay-host/belay/tool"
)

// batch runs steps in order, each through the gate, until one does not work.
func batch(ctx context.Context, s *Step) (tool.Reply, error) {
	var args struct{ Steps []map[string]any }
	if err := s.Bind(&args); err != nil {
		return tool.Reply{}, err
	}
	calls, err := batchCalls(args.Steps)
	if err != nil {
		return tool.Reply{}, err
	}
	parts := make([]Part, len(calls))
	for i, call := range calls {
		parts[i] = func() (string, tool.Reply) { return call.Tool, s.Do(ctx, call) }
	}
	return s.Sequence(parts), nil
}

// Part makes one call within another, and returns its tool and its reply.
type Part func() (name string, reply tool.Reply)

// Sequence does parts in order until one does not work, and answers for them all.
func (s *Step) Sequence(parts []Part) (last tool.Reply) {
	var done, brief []string
	var rung tool.Rung
	for i, part := range parts {
		s.Progress(report(done))
		image := last.Image
		name, reply := part()
		if last = reply; last.Image == nil {
			last.Image = image
		}
		if last.Scene.Arrived && last.Outcome.Worked() {
			copy(done, brief)
		}
		if rung == reply.Rung {
			reply.Rung = "" // as in the step before
		}
		rung = last.Rung
		done = append(done, fmt.Sprintf("%d. %s: %s", i+1, name, reply))
		brief = append(brief, fmt.Sprintf("%d. %s: %s", i+1, name, leftBehind(reply)))
		if last.Scene = (tool.Scene{}); !last.Outcome.Worked() {
			last.Summary = fmt.Sprintf("step %d of %d did not work, and none after it ran.", i+1, len(parts))
			last.Body = report(done)
			return last
		}
	}
	last.Summary, last.Body = fmt.Sprintf("%d of %[1]d steps worked.", len(parts)), report(done)
	return last
}

// leftBehind is a reply once a later step has left its page. What was expected
// there was read back, and its refs are of no more use.
func leftBehind(r tool.Reply) tool.Reply {
	if r.Outcome != tool.Verified || !r.Scene.Shown {
		return r
	}
	lines, kept := strings.Split(r.Body, "\n"), r.Scene.From
	if r.Scene.Arrived {
		kept++
	}
	r.Body = strings.Join(lines[:min(kept, len(lines))], "\n")
	return r
}

// batchCalls checks every step before any runs.
func batchCalls(steps []map[string]any) ([]tool.Call, error) {
	if len(steps) == 0 || len(steps) > catalog.MaxBatch {
		return nil, tool.Fail("bad_arguments", "batch takes 1 to %d steps, and got %d.", catalog.MaxBatch, len(steps))
	}
	calls := make([]tool.Call, len(steps))
	for i, step := range steps {
		call := batchCall(step)
		t, err := catalog.Find(call.Tool)
		if call.Tool == "" {
			err = tool.Fail("bad_arguments", `a step names its tool, as in {"tool":"click","target":"e3"}.`)
		}
		if err == nil {
			_, err = t.Check(call.Args)
		}
		if err == nil && call.Args["approval"] != nil {
			err = tool.Fail("bad_arguments", "wait for an approval in a call of its own.")
		}
		if err != nil {
			return nil, tool.Fail("bad_arguments", "step %d: %s Nothing ran.", i+1, tool.ReplyTo(err).Summary)
		}
		calls[i] = call
	}
	return calls, nil
}

// batchCall reads {"tool": NAME, ...}, {"tool": NAME, "args": {...}} or {NAME: {...}}.
func batchCall(step map[string]any) tool.Call {
	name, named := step["tool"].(string)
	if !named {
		for key, value := range step {
			if args, ok := value.(map[string]any); ok && len(step) == 1 {
				return tool.Call{Tool: key, Args: args}
			}
		}
	}
	for _, key := range []string{"args", "arguments"} {
		if args, ok := step[key].(map[string]any); ok && len(step) == 2 {
			return tool.Call{Tool: name, Args: args}
		}
	}
	args := maps.Clone(step)
	delete(args, "tool")
	return tool.Call{Tool: name, Args: args}
}

// report joins the steps' replies. If they do not fit, the earliest keep only
// their first lines: the last shows where things stand.
func report(replies []string) string {
	size := 0
	for _, reply := range replies {
		size += len(reply) + 1
	}
	kept := make([]string, len(replies))
	for i, reply := range replies {
		kept[i] = reply
		if size > tool.MaxReply-1000 && i < len(replies)-1 {
			kept[i], _, _ = strings.Cut(reply, "\n")
			size -= len(reply) - len(kept[i])
		}
	}
	return strings.Join(kept, "\n")
}
