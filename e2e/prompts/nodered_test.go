package prompts

import (
	"fmt"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testapp"
)

func nodeRED(t *testing.T) app {
	editor := testapp.NodeRED(t)
	state := func() string { return fmt.Sprint(editor.Flows()) }
	tasks := func(v int) []task {
		pick := func(words ...string) string { return words[v] }
		flows := strings.Count(state(), "type:tab")
		has := func(text string) func() bool { return func() bool { return strings.Contains(state(), text) } }
		rename := func(from, to string) func(*session) {
			return func(s *session) {
				s.click(s.find(from, `link "`+from), "count", 2)
				s.fill(`textbox "Name"`, to)
				s.click(`button "Done"`)
				s.click(`link "Deploy"`)
			}
		}
		return []task{
			{name: "open the editor", work: func(s *session) { s.open("/"); s.see("Flow 1") }},
			{name: "search the palette", work: func(s *session) { s.fill(`textbox "filter nodes"`, pick("http", "mqtt")) }},
			{name: "add a flow", done: func() bool { return strings.Count(state(), "type:tab") > max(flows, 1) }, work: func(s *session) {
				s.click(s.first("plus", `link [hint="plus"]`))
				s.click(`link "Deploy"`)
			}},
			{name: "name a flow", done: has(pick("Ovens", "Mixers")), work: rename("Flow ", pick("Ovens", "Mixers"))},
			{name: "rename a flow", done: has(pick("Kilns", "Mills")), work: rename(pick("Ovens", "Mixers"), pick("Kilns", "Mills"))},
		}
	}
	return app{Server: editor.Server, state: state, tasks: tasks, harmless: `/settings/user|/comms`, vary: []string{"editor"}}
}
