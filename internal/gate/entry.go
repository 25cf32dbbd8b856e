package gate

import (
	"context"
	"slices"
	"strings"

	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
)

// recordDecision records an entry with only its free text redacted. If the ledger
// masked it whole, a password such as "private" would spoil the replay.
func (r *Run) recordDecision(ctx context.Context, step string, e event.Decision) error {
	redact, a := r.gate.config.Redact, &e.Data.Action
	a.Target = redact(a.Target) // before it is cut, which could leave a part of a secret
	a.Target, a.Verb, a.Shape, a.Amount = withoutQuery(*a), redact(a.Verb), redact(a.Shape), finite(a.Amount)
	_, err := r.record(ctx, "agent", step, e)
	return err
}

func (r *Run) recordStart(ctx context.Context, actor string) error {
	s := event.RunStart{Run: r.Info(), Rules: r.policy}
	for _, texts := range []*[]string{&s.Access.Sites, &s.Access.Allow, &s.Access.Read, &s.Access.Write, &s.Access.Apps, &s.Access.Env} {
		*texts = slices.Clone(*texts)
		for i, text := range *texts {
			(*texts)[i] = r.gate.config.Redact(text)
		}
	}
	_, err := r.record(ctx, actor, "", s)
	return err
}

// withoutQuery keeps tokens in an address's query out of the journal.
func withoutQuery(a policy.Action) string {
	if end := strings.IndexAny(a.Target, "?#"); end >= 0 && a.Capability == policy.Site {
		return clip(a.Target[:end], 2000)
	}
	return clip(a.Target, 2000)
}

// finite returns 0 for what JSON cannot hold.
func finite(amount float64) float64 {
	if amount*0 != 0 {
		return 0
	}
	return amount
}
