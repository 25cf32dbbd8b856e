package secrets

import (
	"context"

	"github.com/belay-host/belay/internal/gate"
)

// Typed leaves a run as typing the real value of a secret does.
func (s *Service) Typed(ctx context.Context, r *gate.Run, name string) error {
	secret, err := s.usable(r, name)
	if err != nil {
		return err
	}
	s.lend(r, secret, func(l *loan) { l.filled, l.real = true, true })
	_, err = s.read(ctx, secret)
	return err
}
