package run

import (
	"context"
	"testing"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

func TestAnAddressInTheAgentsArgumentsIsNotShownByItsEcho(t *testing.T) {
	const own, link = "https://made-up.example/?notes=abc", "https://news.example/next"
	r := newRig(t, 0)
	for _, name := range []string{"type", "select", "open", "snapshot"} {
		r.Handle(name, func(context.Context, *Step) (tool.Reply, error) {
			return tool.Reply{Outcome: tool.OK, Body: own + " " + link}, nil
		})
	}
	for _, call := range []tool.Call{
		{Tool: "type", Args: args{"target": "e1", "text": own, "expect": args{"url": "news.example/"}}},
		{Tool: "select", Args: args{"target": "e1", "values": []any{own}}},
		{Tool: "open", Args: args{"target": "https://news.example/find?q=" + own}},
		{Tool: "snapshot", Args: args{"find": own}},
		{Tool: "batch", Args: args{"steps": []any{args{"tool": "type", "target": "e1", "text": own}}}},
	} {
		r.run = must(r.Start(t.Context(), Options{Spec: gate.Spec{Access: tool.Access{Sites: []string{"*"}}}}))
		if err := r.run.Gate.Mark(t.Context(), policy.Outside, "https://news.example/"); err != nil {
			t.Fatal(err)
		}
		r.do(tool.OK, call.Tool, call.Args)
		r.do(tool.OK, "snapshot", nil)
		for address, want := range map[string]bool{own: false, link: true} {
			if r.run.Gate.Allows(t.Context(), gate.Action{Action: policy.Action{Capability: policy.Site, Verb: "read", Target: address}}) != want {
				t.Errorf("%s after %s: want free to be %v", address, call.Tool, want)
			}
		}
	}
}
