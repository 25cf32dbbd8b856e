package gate

import (
	"context"
	"slices"
	"strings"

	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// Entry is a line of the journal: the data of a decision or mark event.
type Entry struct {
	policy.Transition
	Data Facts `json:"data"`
}

// Facts are what an [Entry] was about, and what it rested on.
type Facts struct {
	policy.Action
	Surface   tool.Surface `json:"surface,omitempty"`
	Digest    string       `json:"digest,omitempty"`
	Grant     string       `json:"grant,omitempty"`
	Approval  string       `json:"approval,omitempty"`
	CoveredBy string       `json:"covered_by,omitempty"` // the write whose approval covers this one
	Reads     bool         `json:"reads,omitempty"`
	Mark      policy.Mark  `json:"mark,omitempty"`
	Source    string       `json:"source,omitempty"`
}

// started is the data of a run.start event. It holds the whole policy, so that
// the journal can be replayed after the policy's file has changed.
type started struct {
	Info
	Rules *policy.Policy `json:"rules"`
}

// journal records an entry with only its free text redacted. If the ledger
// masked it whole, a password such as "private" would spoil the replay.
func (r *Run) journal(ctx context.Context, actor, step, kind string, e Entry) (int64, error) {
	redact, a := r.gate.config.Redact, &e.Data.Action
	a.Target = redact(a.Target) // before it is cut, which could leave a part of a secret
	a.Target, a.Verb, a.Shape, a.Amount = withoutQuery(*a), redact(a.Verb), redact(a.Shape), finite(a.Amount)
	return r.record(ctx, actor, step, kind, ledger.Masked{Data: e})
}

func (r *Run) journalStart(ctx context.Context, actor string) error {
	s := started{r.info, r.policy}
	for _, texts := range []*[]string{&s.Access.Sites, &s.Access.Allow, &s.Access.Read, &s.Access.Write, &s.Access.Apps} {
		*texts = slices.Clone(*texts)
		for i, text := range *texts {
			(*texts)[i] = r.gate.config.Redact(text)
		}
	}
	_, err := r.record(ctx, actor, "", "run.start", ledger.Masked{Data: s})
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
