package ladder_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/belay-host/belay/ladder"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// traced is an action that notes each phase, rung and state, and fails where it is told to.
type traced struct {
	fails map[string]error
	trace []string
}

func (a *traced) at(name string) error {
	a.trace = append(a.trace, name)
	return a.fails[name]
}

func (a *traced) Capture(context.Context) error   { return a.at("capture") }
func (a *traced) Plan(context.Context) error      { return a.at("plan") }
func (a *traced) Authorize(context.Context) error { return a.at("gate") }
func (a *traced) Commit(context.Context) error    { return a.at("commit") }

func (a *traced) Routes(context.Context) (routes []ladder.Route, _ bool) {
	for _, rung := range []tool.Rung{tool.DOM, tool.Pixel} {
		routes = append(routes, ladder.Route{Rung: rung, Try: func(context.Context) error { return a.at(string(rung)) }})
	}
	return routes, false
}

func (a *traced) Landed(_ context.Context, _ ladder.Choice, err error) error { return err }

func (a *traced) Verify(context.Context) (tool.Reply, error) { return tool.Reply{}, a.at("verify") }

func (a *traced) HandOver(context.Context, error) (tool.Reply, error) {
	return tool.Reply{}, a.at("person")
}

func TestLoopActsOnlyPastTheGateAndOnTheRecord(t *testing.T) {
	const planned = "capture CAPTURED plan PLANNED gate"
	no, missed := errors.New("no"), tool.ErrNotDelivered
	for want, fails := range map[string]map[string]error{
		planned + " commit ACTED dom verify": nil,
		planned:                              {"gate": no},
		planned + " commit":                  {"commit": ladder.Answer{Outcome: tool.OK}},
		planned + " commit ACTED":            {"ACTED": no},
		planned + " commit ACTED dom":        {"dom": no},
		planned + " commit ACTED dom ESCALATE PLANNED ACTED pixel verify":          {"dom": missed},
		planned + " commit ACTED dom ESCALATE PLANNED ACTED pixel ESCALATE person": {"dom": missed, "pixel": missed},
		"capture CAPTURED plan person":                                             {"plan": ladder.NeedsPerson("a captcha")},
	} {
		a := &traced{fails: fails}
		m := ladder.NewMachine(func(_ context.Context, tr event.Transition) error { return a.at(strings.ToUpper(tr.To)) })
		_, err := ladder.Do(t.Context(), m, a)
		got := strings.Join(a.trace, " ")
		if failed := errors.Is(fails[a.trace[len(a.trace)-1]], no); got != want || failed != (err != nil) {
			t.Errorf("with %v: went %q, want %q; error %v", fails, got, want, err)
		}
	}
}
