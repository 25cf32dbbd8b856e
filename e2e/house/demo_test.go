package house

import (
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testenv"
)

func TestDemoWithoutADisplay(t *testing.T) {
	h := testenv.NewHost(t)
	has(t, h.Belay("demo"), "denied not_web", "denied rung=dom destructive", `click button "="`,
		"the demo approves it", "The site has exactly one new booking, and nothing was deleted.")
	var runs []struct{ Status string }
	if h.JSON(&runs, "runs"); len(runs) != 1 || runs[0].Status != "complete" {
		t.Errorf("want one complete run, got %+v", runs)
	}
	h.Belay("ledger", "verify")
}

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}
