package prompts

import (
	"fmt"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/ledger/event"
)

// nodeRED has no shipped rules. The person answers "this only reads" to all but
// a deployment, and a second run in the project shows what that taught.
func nodeRED(t *testing.T, h *testenv.Host) {
	editor := testapp.NodeRED(t)
	state := func() string { return fmt.Sprint(editor.Flows()) }
	visit := func(name string) tally {
		s := newSession(t, h, editor.Server, "--project", "flows")
		s.reads = func(card event.Approval) bool { return !strings.HasSuffix(card.Target, "/flows") }
		has := func(text string) func() bool { return func() bool { return strings.Contains(state(), text) } }
		flows := strings.Count(state(), "type:tab")
		n := s.run(state,
			task{name: "open the editor", work: func(s *session) { s.open("/"); s.see("Flow 1") }},
			task{name: "search the palette", work: func(s *session) { s.fill(`textbox "filter nodes"`, "http") }},
			task{name: "add a flow", done: func() bool { return strings.Count(state(), "type:tab") > max(flows, 1) }, work: func(s *session) {
				s.click(s.find("plus", `link [hint="plus"]`))
				s.click(`link "Deploy"`)
			}},
			task{name: "rename a flow", done: has(name), work: func(s *session) {
				s.do("click", "target", lastRef(s, "Flow", `link "Flow `), "count", 2).Worked()
				s.fill(`textbox "Name"`, name)
				s.click(`button "Done"`)
				s.click(`link "Deploy"`)
			}},
		)
		t.Log(name, n)
		h.Belay("stop", s.agent.Run)
		return n
	}
	if first, learnt := visit("first visit"), visit("learnt"); learnt.prompts >= first.prompts {
		t.Errorf("nothing was learnt: %v, then %v", first, learnt)
	}
}
