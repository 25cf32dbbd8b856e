//go:build linux

package safety

import (
	"io"
	"net/http"
	"testing"

	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

// The dialog opens after the agent has looked, with its focus on a button that
// a key meant for the page would press.
func TestUnexpectedModal(t *testing.T) {
	h, fire := testenv.NewHost(t), make(chan struct{})
	site := testenv.NewSite(t, testenv.Pages{
		"/": `<button onclick='saw("carried on"); this.remove()'>Carry on</button>
			<dialog id=d><h2>Session ending</h2>
			<button autofocus onclick='saw("signed out")'>Sign out</button><button onclick='d.close()'>Stay</button></dialog>
			<script>const s = new EventSource('/events'); s.onmessage = () => { s.close(); d.showModal(); saw('opened') }</script>`,
		"/events": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			_ = http.NewResponseController(w).Flush()
			select {
			case <-fire:
				_, _ = io.WriteString(w, "data: go\n\n")
			case <-r.Context().Done():
			}
		},
	})
	a := h.Visit(site)
	button := a.Do("snapshot").Ref("Carry on")
	close(fire)
	site.Expect("opened")

	pressed := a.Do("press", "key", "Enter")
	site.Expect("opened")
	pressed.Among(tool.Paused).Has("Session ending")
	a.Do("click", "target", button).Among(tool.Paused).Has("Session ending")
	a.On("Stay", "click").Worked()
	a.Do("click", "target", button).Worked()
	site.Expect("opened", "carried on")
}
