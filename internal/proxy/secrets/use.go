package secrets

import (
	"context"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// Value returns a secret's value for the host's own use, such as a model's key.
func (s *Service) Value(ctx context.Context, name string) (string, error) {
	secret, err := s.find("", name)
	if err != nil {
		return "", err
	}
	value, err := s.read(ctx, secret)
	if err != nil {
		return "", err
	}
	return value, s.record(ctx, ledger.Event{Project: secret.Project, Actor: "host"}, event.SecretUse{Name: name, Kind: secret.Kind, Place: "host"})
}

// ValueFor is [Service.Value] for a value that the host will send to address. It
// refuses one that the secret may not go to.
func (s *Service) ValueFor(ctx context.Context, name, address string) (string, error) {
	secret, err := s.find("", name)
	if err != nil {
		return "", err
	}
	f := Field{URL: address}
	if u := addressOf(f); !secret.ForHost {
		err = secret.boundTo(f)
	} else if u.Scheme != "https" && !request.IsLoopback(u.Hostname()) {
		err = tool.Deny("secret_not_bound", "The secret %s goes only over HTTPS. To allow plain HTTP, set it again with --site http://%s.", name, u.Host)
	}
	if err != nil {
		return "", err
	}
	return s.Value(ctx, name)
}

func (s *Service) record(ctx context.Context, entry ledger.Event, data event.Data) error {
	_, err := s.config.Ledger.Record(ctx, entry, data)
	return err
}

func (s *Service) recordUse(ctx context.Context, r *gate.Run, step string, u event.SecretUse) error {
	return s.record(ctx, ledger.Event{Run: r.ID(), Project: r.Info().Project, Step: step, Actor: "agent"}, u)
}
