package run

import (
	"net/url"
	"slices"

	"github.com/belay-host/belay/tool"
)

// showsLinks reports whether a tool's reply comes from outside. The agent can
// make a script, a command or a file say any address that it likes.
func showsLinks(name string) bool {
	return slices.Contains([]string{"open", "snapshot", "read", "click", "scroll", "windows", "wait", "call"}, name)
}

// noteArguments tells the gate what the agent wrote, which a page may show back.
func (r *Run) noteArguments(call tool.Call) {
	for name, value := range call.Args {
		text, _ := value.(string)
		switch {
		case call.Tool == "batch" || call.Tool == "fill": // each step is noted as it runs
		case name == "target" && (call.Tool == "open" || call.Tool == "read"):
			// The gate decides on this address itself, and its page's own links stay free.
			if u, err := url.Parse(text); err == nil && u.Host != "" {
				text = u.RequestURI() + " " + u.Fragment
			}
			r.Gate.Wrote(text)
		case name == "target": // it only picks among what the page holds
		case name == "expect":
			expect, _ := value.(map[string]any)
			for part, text := range expect {
				if part != "url" { // it holds only where the page has gone already
					r.noteValue(text)
				}
			}
		default:
			r.noteValue(value)
		}
	}
}

func (r *Run) noteValue(value any) {
	switch value := value.(type) {
	case string:
		r.Gate.Wrote(value)
	case []any:
		for _, item := range value {
			r.noteValue(item)
		}
	case map[string]any:
		for key, item := range value {
			r.Gate.Wrote(key)
			r.noteValue(item)
		}
	}
}
