package secrets

import (
	"context"
	"errors"

	"github.com/belay-host/belay/internal/gate"
)

// Typed leaves a run as typing the real value of a secret does.
func (s *Service) Typed(ctx context.Context, r *gate.Run, name string, f Field) error {
	secret, err := s.usable(r, name)
	if err != nil {
		return err
	}
	_, err = s.read(ctx, secret)
	return errors.Join(err, s.typedInto(ctx, r, secret, f))
}
