package loop

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/belay-host/belay/internal/agent/model"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// maxPause bounds a vendor's wait action.
const maxPause = 10 * time.Second

// vendor does one of a vendor's own calls. Each action in it becomes ordinary
// calls, so each is gated and recorded by itself.
func (l *Loop) vendor(ctx context.Context, call model.Call) answer {
	in := gjson.Parse(call.Input)
	if call.Name != "computer_call" {
		return newAnswer(call, l.act(ctx, call.Name, in))
	}
	actions := in.Get("actions").Array()
	if len(actions) == 0 {
		actions = []gjson.Result{in.Get("action")}
	}
	reply := l.confirm(ctx, in.Get("pending_safety_checks").Array())
	confirmed := reply.Outcome.Worked()
	var report []string
	for i := 0; i < len(actions) && goesOn(reply, model.Computer); i++ {
		name := actions[i].Get("type").String()
		reply = l.act(ctx, name, actions[i])
		report = append(report, fmt.Sprintf("%d of %d, %.40s: %s", i+1, len(actions), name, reply))
	}
	if confirmed {
		reply.Summary, reply.Body = fmt.Sprintf("%d of %d actions were tried.", len(report), len(actions)), strings.Join(report, "\n")
	}
	if reply.Image == nil { // the format answers every call with one
		reply.Image = l.send(ctx, tool.Call{Tool: "screenshot"}).Image
	}
	a := newAnswer(call, reply)
	if checks := in.Get("pending_safety_checks"); confirmed && len(checks.Array()) > 0 {
		a.Acknowledged = []byte(checks.Raw)
	}
	return a
}

// confirm puts the vendor's own warnings to the person. They are never
// acknowledged on the person's behalf.
func (l *Loop) confirm(ctx context.Context, checks []gjson.Result) tool.Reply {
	for _, check := range checks {
		question := fmt.Sprintf("The model's vendor warns: %.500s (%.60s). Answer yes to let it go on.", check.Get("message"), check.Get("code"))
		reply := l.do(ctx, tool.Call{Tool: "request", Args: args{"kind": "question", "target": question}})
		if !reply.Outcome.Worked() {
			return reply
		}
		if !strings.EqualFold(strings.TrimSpace(reply.Body), "yes") {
			return tool.ReplyTo(tool.Deny("denied_by_person", "the person did not accept the warning, and said: %s", reply.Body))
		}
	}
	return tool.Reply{Outcome: tool.OK}
}

// act does one action, and returns the reply of its last call.
func (l *Loop) act(ctx context.Context, name string, in gjson.Result) tool.Reply {
	switch name {
	case "wait":
		select {
		case <-ctx.Done():
		case <-time.After(time.Duration(min(max(in.Get("duration").Float(), 0.5), maxPause.Seconds()) * float64(time.Second))):
		}
		return tool.Reply{Outcome: tool.OK, Summary: "waited."}
	case "form_input":
		return l.setField(ctx, targetOf(in), in.Get("value"))
	}
	calls, err := l.hands.translate(name, in, func() *screen.Node { return l.Focus(ctx) })
	if err != nil {
		return tool.ReplyTo(err)
	}
	l.uncrop(ctx)
	reply := l.do(ctx, calls[0])
	l.uncrop(ctx)
	for _, call := range calls[1:] { // further keys of the same step
		if !goesOn(reply, model.Computer) {
			break
		}
		reply = l.send(ctx, call)
	}
	return reply
}

// uncrop makes points mean the whole window again. To Belay they are points of
// the last screenshot, whereas the vendors' stay those of the full one after a zoom.
func (l *Loop) uncrop(ctx context.Context) {
	if l.hands.cropped {
		l.hands.cropped = l.send(ctx, tool.Call{Tool: "screenshot"}).Image == nil
	}
}

// setField gives a value to a control of any kind, which it must first look at.
func (l *Loop) setField(ctx context.Context, target string, value gjson.Result) tool.Reply {
	seen := l.send(ctx, tool.Call{Tool: "snapshot", Args: args{"target": target}})
	if !seen.Outcome.Worked() {
		return seen
	}
	var line string
	for line = range strings.Lines(seen.String()) {
		if strings.Contains(line, "[ref="+target+"]") {
			break
		}
	}
	states := line[strings.LastIndex(strings.SplitN(line, "[ref=", 2)[0], `"`)+1:]
	switch {
	case value.IsBool() && value.Bool() == strings.Contains(states, "[checked]"):
		return tool.Reply{Outcome: tool.OK, Summary: "it is that way already."}
	case value.IsBool():
		return l.do(ctx, tool.Call{Tool: "click", Args: args{"target": target}})
	case strings.Contains(states, " options: "), strings.Contains(line, "- listbox "):
		return l.do(ctx, tool.Call{Tool: "select", Args: args{"target": target, "values": []any{value.String()}}})
	}
	return l.do(ctx, tool.Call{Tool: "type", Args: args{"target": target, "text": value.String()}})
}
