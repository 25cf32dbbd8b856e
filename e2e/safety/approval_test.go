//go:build linux

package safety

import (
	"testing"

	"github.com/belay-host/belay/internal/testing/testenv"
)

func TestApprovalReplayAndExpiry(t *testing.T) {
	h := testenv.NewHost(t)
	site := testenv.NewSite(t, testenv.Pages{"/notes": "Stored"})
	grants, send := []string{"--shell", "--site", site.Host}, "curl -s -d text=1 "+site.URL+"/notes"
	a := h.Agent(grants...)
	used := a.Do("shell", "command", send).Pending()
	site.Wrote()
	h.Belay("approve", used)
	a.Do("wait", "approval", used).Has("Stored")

	// The yes is spent, for the person, the agent and any other run.
	testenv.Says(t, h.Refuses("approve", used), "approved already")
	a.Do("wait", "approval", used)
	h.Agent(grants...).Do("wait", "approval", used).Has("no_such_approval")
	again := a.Do("shell", "command", send)
	site.Wrote("/notes text=1")
	unanswered := again.Pending()

	h.Kill()
	h.Env = append(h.Env, "BELAY_APPROVAL_EXPIRY=1s")
	testenv.Says(t, h.Refuses("approve", unanswered), "approval_stale", "the host restarted")

	late := h.Agent(append(grants, "--wait", "20s")...)
	late.Do("shell", "command", send).Has("approval_expired")
	var cards []struct{ ID, Status string }
	h.JSON(&cards, "approvals", "--all")
	testenv.Says(t, h.Refuses("approve", cards[0].ID), "expired already")
	site.Wrote("/notes text=1")
}
