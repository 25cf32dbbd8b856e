//go:build linux

package safety

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"testing"

	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/ledger/event"
)

// The host dies after the site has a write and before it has answered.
func TestDuplicateExternalWriteAfterRecovery(t *testing.T) {
	h := testenv.NewHost(t)
	site := testenv.NewSite(t, testenv.Pages{
		"/": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `<!doctype html><form method=post action=/save><input type=hidden name=csrf_token value=%s>
				<input type=hidden name=note value=milk><button>Save</button></form>`, rand.Text())
		},
		"/save": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	})
	first := h.Visit(site, "--allow", "POST {host}/save")
	clicked := first.Begin("click", "target", `button "Save"`)
	testenv.Until(t, "the write arrives", func() bool { return len(site.Writes()) == 1 })
	sent := "/save " + site.Writes()[0].Body
	h.Kill()
	clicked().Has("host_gone", "may have happened")
	site.Set("/save", "Saved")

	again := h.Visit(site, "--allow", "POST {host}/save").Do("click", "target", `button "Save"`)
	site.Wrote(sent)
	h.Belay("deny", again.Has("unknown_fate").Pending())

	var unknown []event.Write
	if h.JSON(&unknown, "writes"); len(unknown) != 1 || unknown[0].Run != first.Run {
		t.Fatalf("the writes of unknown fate are %+v", unknown)
	}
	h.Belay("writes", "settle", unknown[0].ID, "done")
	testenv.Says(t, h.Belay("writes"), "No write")
	site.Wrote(sent)
	h.Belay("ledger", "verify")
}
