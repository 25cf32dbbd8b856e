package history

import (
	"context"
	"time"

	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
)

const day = 24 * time.Hour

func limits(r event.Retention) ledger.Retention {
	return ledger.Retention{Age: time.Duration(r.Days) * day, Bytes: r.Megabytes << 20}
}

func (s *Service) retention(ctx context.Context, _ api.Person, _ *api.None) (event.Retention, error) {
	r, ok, err := s.settings.Get(ctx, "artifacts")
	if !ok {
		r = event.Retention{Days: int(ledger.DefaultAge / day), Megabytes: ledger.DefaultBytes >> 20}
	}
	return r, err
}

func (s *Service) retain(ctx context.Context, who api.Person, in *struct{ Body event.Retention }) (event.Retention, error) {
	if _, err := s.ledger.Record(ctx, ledger.Event{Actor: who.Actor()}, in.Body); err != nil {
		return event.Retention{}, err
	}
	if err := s.settings.Put(ctx, "artifacts", in.Body); err != nil {
		return event.Retention{}, err
	}
	s.expireDownloads(in.Body)
	return in.Body, s.ledger.Retain(ctx, limits(in.Body), time.Now())
}
