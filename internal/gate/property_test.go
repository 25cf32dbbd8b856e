package gate_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// TestNoWriteWithoutAMatchingDecision lets agents and a person act at random
// and at once. Then a model that shares no code with the gate reads the ledger,
// and must find for each write that was sent either a fresh yes to that very
// write, or a grant that was in force and good enough for the run's marks.
func TestNoWriteWithoutAMatchingDecision(t *testing.T) {
	var byApproval, byGrant int
	for seed := range uint64(8) {
		w := newWorld(t)
		sent := interleave(w, seed)
		approvals, grants := audit(w, seed, sent)
		byApproval, byGrant = byApproval+approvals, byGrant+grants
	}
	if t.Logf("%d writes by approval, %d by grant", byApproval, byGrant); byApproval == 0 || byGrant == 0 {
		t.Error("the interleavings missed a kind of write")
	}
}

// interleave returns how often each digest was let out.
func interleave(w *world, seed uint64) map[string]int {
	ctx := w.t.Context()
	runs := []*gate.Run{w.begin(tool.Access{Project: "p"}), w.begin(tool.Access{Project: "p"}), w.begin(tool.Access{Project: "q"})}
	var mu sync.Mutex
	sent := map[string]int{}
	var agents, person sync.WaitGroup
	for worker := range uint64(6) {
		agents.Go(func() {
			random, r := rand.New(rand.NewPCG(seed, worker)), runs[worker%3]
			for range 15 {
				switch n := random.IntN(20); {
				case n < 2:
					_ = r.Mark(ctx, []policy.Mark{policy.Outside, policy.Private}[n], "/a/file") // the run may have been stopped
				case n < 5:
					_ = r.Check(ctx, read("https://a.example/", ""))
				default:
					a := post(fmt.Sprint("a.example/", random.IntN(4)), "")
					a.Digest = fmt.Sprint(a.Target, "#", random.IntN(3))
					call, giveUp := context.WithCancel(ctx)
					if n == 5 {
						go giveUp()
					}
					if permit, err := r.Authorize(call, a); err == nil {
						mu.Lock()
						sent[a.Digest]++
						mu.Unlock()
						_ = permit.Settle(ctx, []event.Fate{event.Done, event.Done, event.NotSent, event.Unknown}[random.IntN(4)], "")
					}
					giveUp()
				}
			}
		})
	}
	finished := make(chan struct{})
	for hand := range uint64(2) {
		person.Go(func() {
			random := rand.New(rand.NewPCG(seed, 100+hand))
			for {
				select {
				case card := <-w.opened:
					answerAtRandom(w, random, card)
				case <-finished:
					return
				}
			}
		})
	}
	agents.Wait()
	close(finished)
	person.Wait()
	return sent
}

// answerAtRandom ignores errors: the card may have closed meanwhile.
func answerAtRandom(w *world, random *rand.Rand, card event.Approval) {
	ctx := w.t.Context()
	if random.IntN(3) == 0 {
		_, _ = w.Revoke(ctx, owner, func(g policy.Grant) bool { return g.Constraints.Shape != card.Shape })
	}
	scope := []policy.Scope{policy.Once, policy.Once, policy.Run, policy.Project, policy.Global}[random.IntN(5)]
	if n := random.IntN(60); n < 15 || w.Approve(ctx, gate.Owner, card.ID, event.Answer{Scope: scope}) != nil {
		_ = w.Deny(ctx, gate.Owner, card.ID, n == 0)
	}
}

func audit(w *world, seed uint64, sent map[string]int) (byApproval, byGrant int) {
	grants, yeses, marks, ended := map[string]policy.Grant{}, map[string]int{}, map[string][]policy.Mark{}, map[string]bool{}
	unknown := map[string]string{} // by write: its project and digest
	var last event.Decision
	for e, err := range w.config.Ledger.Events(w.t.Context(), ledger.Query{}) {
		must(w.t, err)
		var grant struct {
			Change string
			policy.Grant
		}
		var card event.Approval
		var write event.Write
		switch e.Kind {
		case "run.end":
			ended[e.Run] = true
		case "grant":
			if must(w.t, json.Unmarshal(e.Data, &grant)); grant.Change == "added" {
				grants[grant.ID] = grant.Grant
			} else {
				delete(grants, grant.ID)
			}
		case "mark", "decision":
			last = event.Decision{}
			if must(w.t, json.Unmarshal(e.Data, &last)); e.Kind == "mark" && !slices.Contains(marks[e.Run], last.Data.Mark) {
				marks[e.Run] = append(marks[e.Run], last.Data.Mark)
			}
		case "approval":
			if must(w.t, json.Unmarshal(e.Data, &card)); card.Status == gate.Approved {
				yeses[e.Run+card.Digest]++
			}
		case "write":
			must(w.t, json.Unmarshal(e.Data, &write))
			if write.Fate == event.Unknown {
				unknown[write.ID] = e.Project + write.Digest
			}
			if write.Fate != event.InFlight {
				continue
			}
			sent[write.Digest]--
			g, held := grants[last.Data.Grant]
			held = held && g.Constraints.Shape == post(write.Target, "").Shape &&
				(g.Run == e.Run || g.Run == "" && len(marks[e.Run]) < 2 && (g.Project == "" || g.Project == e.Project))
			for id, key := range unknown {
				if key == e.Project+write.Digest {
					held = false
					delete(unknown, id)
				}
			}
			switch {
			case ended[e.Run] || last.Data.Digest != write.Digest:
				w.t.Errorf("seed %d: event %d follows no decision of a live run", seed, e.Seq)
			case last.Approved && yeses[e.Run+write.Digest] > 0:
				yeses[e.Run+write.Digest]--
				byApproval++
			case held:
				byGrant++
			default:
				w.t.Errorf("seed %d: nothing allows the write of event %d", seed, e.Seq)
			}
		}
	}
	for digest, missing := range sent {
		if missing != 0 {
			w.t.Errorf("seed %d: %s was let out %d times more than the ledger says", seed, digest, missing)
		}
	}
	return byApproval, byGrant
}
