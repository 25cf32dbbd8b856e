package schedule_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belay-host/belay/internal/agent/hosted"
	"github.com/belay-host/belay/internal/agent/schedule"
	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/settings"
	"github.com/belay-host/belay/internal/state/store"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

var owner = api.Person{Name: gate.Owner, Admin: true}

// host is the real store, ledger, gate and services, on a clock that the test
// moves. Its one tool is a press that sends a write through the gate.
type host struct {
	*schedule.Service
	t         *testing.T
	gate      *gate.Gate
	now, sent atomic.Int64
	broken    error
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newHost(t *testing.T) *host {
	h, dir, same := &host{t: t}, t.TempDir(), func(s string) string { return s }
	h.now.Store(time.Date(2026, 6, 1, 8, 0, 0, 0, time.UTC).Unix())
	now := func() time.Time { return time.Unix(h.now.Load(), 0) }
	log, db := must(ledger.Open(filepath.Join(dir, "ledger"), nil)), must(store.Open(filepath.Join(dir, "db")))
	h.gate = must(gate.New(t.Context(), gate.Config{Store: db, Ledger: log, Redact: same, Now: now}))
	runs := run.NewManager(run.Config{Gate: h.gate, Ledger: log, Redact: same})
	runs.Handle("press", func(ctx context.Context, s *run.Step) (tool.Reply, error) {
		permit, err := s.Authorize(ctx, gate.Action{Action: policy.Action{Capability: policy.External, Verb: "POST", Target: "a.example/x"}})
		if err != nil {
			return tool.Reply{}, err
		}
		h.sent.Add(1)
		return tool.Reply{Outcome: tool.Changed}, permit.Settle(ctx, event.Done, "")
	})
	jobs := &hosted.Service{Runs: runs, Gate: h.gate, Ledger: log, Redact: same}
	h.Service = schedule.New(schedule.Config{
		Store: db, Ledger: log, Drive: jobs, Now: now, Connected: func(context.Context, tool.Access) error { return h.broken },
		Manage: must(settings.New(t.Context(), settings.Config{Store: db, Ledger: log, Gate: h.gate, Now: now})),
	})
	t.Cleanup(func() {
		runs.Close(context.Background())
		jobs.Wait()
		_, _ = db.Close(), log.Close()
	})
	return h
}

func (h *host) change(who api.Person, name string, args any) settings.Receipt {
	h.t.Helper()
	receipt, err := h.Manage.Do(h.t.Context(), who.Name, *settings.NewOp(name, args))
	if err != nil {
		h.t.Fatalf("%s: %v", name, err)
	}
	return receipt
}

func (h *host) add(who api.Person, cron string, job hosted.Job) {
	h.t.Helper()
	job.Task = "steps: [{press: a}]"
	h.change(who, "schedule.add", schedule.Spec{Name: "s", Cron: cron, Zone: "UTC", Job: job})
}

// pass lets time go by at once, as it does for a machine that sleeps.
func (h *host) runs() (all []event.Run) {
	for info, err := range h.gate.Runs(context.Background(), "") {
		all = append(all, must(info, err))
	}
	return all
}

func (h *host) pass(d time.Duration) {
	h.now.Add(int64(d.Seconds()))
	must(h.Tick(h.t.Context()))
}

// expect waits until the history, oldest first, is want.
func (h *host) expect(want string) {
	h.t.Helper()
	var got string
	defer func() {
		if got != want {
			h.t.Logf("the history is %q", got)
		}
	}()
	testenv.Until(h.t, "the history is "+want, func() bool {
		got = ""
		for _, f := range must(h.List(h.t.Context(), owner))[0].History {
			got = strings.TrimSpace(fmt.Sprintf("%s/%s/%s %s", f.Due.UTC().Format("02T15"), f.Outcome, f.Reason, got))
		}
		return got == want
	})
}

var allowed = tool.Access{Allow: []string{"POST a.example/x"}}

func TestFiresOnceAndCatchesUpOnce(t *testing.T) {
	h := newHost(t)
	h.add(owner, "0 9 * * mon-wed", hosted.Job{Access: allowed})
	h.pass(59 * time.Minute)
	h.expect("")
	h.pass(time.Minute)
	h.pass(0)
	h.expect("01T09/worked/")
	h.pass(-time.Hour) // the clock is set back
	h.pass(time.Hour)
	h.pass(50 * time.Hour)
	h.expect("01T09/worked/ 03T09/worked/")
	h.pass(9 * 24 * time.Hour)
	h.expect("01T09/worked/ 03T09/worked/ 08T09/missed/too_late")
	h.change(owner, "schedule.pause", settings.Named{Name: "s"})
	h.pass(3 * 24 * time.Hour)
	h.change(owner, "schedule.resume", settings.Named{Name: "s"})
	h.pass(0)
	if h.expect("01T09/worked/ 03T09/worked/ 08T09/missed/too_late"); h.sent.Load() != 2 {
		t.Errorf("%d writes were sent", h.sent.Load())
	}
}

func TestAPromptWaitsAndIsNeverAYes(t *testing.T) {
	h := newHost(t)
	h.add(owner, "* 9 * * *", hosted.Job{})
	h.pass(time.Hour)
	var open []event.Approval
	testenv.Until(t, "it asks", func() bool { open = must(h.gate.Approvals(t.Context())); return len(open) == 1 })
	h.pass(time.Minute)
	h.expect("01T09/started/ 01T09/skipped/overlap")
	h.now.Store(open[0].ExpiresAt.Unix() + 1)
	must(h.gate.Approvals(t.Context()))
	if h.expect("01T09/failed/approval_expired 01T09/skipped/overlap"); h.sent.Load() != 0 {
		t.Error("the write was sent")
	}
	if !must(h.List(t.Context(), owner))[0].Failing {
		t.Error("the skipped run hides the failure")
	}
}

func TestAuthorityIsReadAgainEachTime(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "gone")
	for _, c := range []struct {
		reason string
		job    hosted.Job
		spoil  func(*host)
	}{
		{"agent_unavailable", hosted.Job{Agent: "bot"}, func(h *host) { h.change(owner, "agent.delete", settings.Named{Name: "bot"}) }},
		{"destination_unavailable", hosted.Job{Agent: "bot"}, func(h *host) {
			h.change(owner, "agent.save", settings.AgentArgs{Name: "bot", Projects: &[]string{"other"}})
		}},
		{"destination_unavailable", hosted.Job{Access: tool.Access{Read: []string{folder}}}, func(*host) { _ = os.Remove(folder) }},
		{"connection_unavailable", hosted.Job{}, func(h *host) { h.broken = tool.Fail("no_such_secret", "it was revoked.") }},
	} {
		h := newHost(t)
		_ = os.Mkdir(folder, 0o700) // adding the schedule checks it
		h.change(owner, "agent.save", settings.AgentArgs{Name: "bot", Projects: &[]string{gate.DefaultProject}})
		h.add(owner, "0 9 * * *", c.job)
		c.spoil(h)
		h.pass(time.Hour)
		if h.expect("01T09/failed/" + c.reason); len(h.runs()) > 0 {
			t.Errorf("%s: a run was started", c.reason)
		}
	}
}

func TestRunsAsItsPersonOrNotAtAll(t *testing.T) {
	h := newHost(t)
	invitation, _ := h.change(owner, "people.invite", settings.Named{Name: "ana"}).Values[0].(settings.Invitation)
	ana, _, err := h.Manage.Redeem(t.Context(), invitation.Code)
	if err != nil {
		t.Fatal(err)
	}
	h.add(ana, "0 9 * * *", hosted.Job{Access: allowed})
	h.pass(time.Hour)
	h.expect("01T09/worked/")
	h.change(owner, "people.remove", settings.Named{Name: "ana"})
	h.pass(24 * time.Hour)
	h.expect("01T09/worked/ 02T09/failed/creator_ineligible")
	invitation, _ = h.change(owner, "people.invite", settings.Named{Name: "ana"}).Values[0].(settings.Invitation)
	if _, _, err := h.Manage.Redeem(t.Context(), invitation.Code); err != nil {
		t.Fatal(err)
	}
	h.pass(24 * time.Hour)
	h.expect("01T09/worked/ 02T09/failed/creator_ineligible 03T09/failed/creator_ineligible")
	h.change(owner, "schedule.pause", settings.Named{Name: "s"})
	if _, err := h.Manage.Do(t.Context(), owner.Name, *settings.NewOp("schedule.resume", settings.Named{Name: "s"})); tool.Reason(err) != "creator_ineligible" {
		t.Errorf("resuming it for a namesake: %v", err)
	}
	if runs := h.runs(); len(runs) != 1 || runs[0].Person != "ana" {
		t.Errorf("the runs are %+v", runs)
	}
}
