package history

import (
	"context"
	"time"

	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/ledger"
)

const day = 24 * time.Hour

// Retention is how long, and how much, pictures and other artifacts are kept.
type Retention struct {
	Days      int   `json:"days" minimum:"1" maximum:"36500"`
	Megabytes int64 `json:"megabytes" minimum:"1" maximum:"100000000"`
}

func (r Retention) limits() ledger.Retention {
	return ledger.Retention{Age: time.Duration(r.Days) * day, Bytes: r.Megabytes << 20}
}

func (s *Service) retention(ctx context.Context, _ api.Person, _ *api.None) (Retention, error) {
	r, ok, err := s.settings.Get(ctx, "artifacts")
	if !ok {
		r = Retention{Days: int(ledger.DefaultAge / day), Megabytes: ledger.DefaultBytes >> 20}
	}
	return r, err
}

func (s *Service) retain(ctx context.Context, who api.Person, in *struct{ Body Retention }) (Retention, error) {
	if _, err := s.ledger.Append(ctx, ledger.Event{Actor: who.Actor(), Kind: "retention"}, in.Body); err != nil {
		return Retention{}, err
	}
	if err := s.settings.Put(ctx, "artifacts", in.Body); err != nil {
		return Retention{}, err
	}
	return in.Body, s.ledger.Retain(ctx, in.Body.limits(), time.Now())
}
