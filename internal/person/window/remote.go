package window

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"path/filepath"
	"strings"

	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
	"github.com/belay-host/belay/ui"
)

const remoteKey = "remote"

func errNoRemote() error {
	return tool.Fail("not_listening", "Belay listens only on this computer. An admin can change that with `belay listen`.")
}

func (s *Service) showRemote(ctx context.Context, _ api.Person, _ *api.None) (event.Listener, error) {
	r, _, err := s.remotes.Get(ctx, remoteKey)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.remote != nil {
		r.URL = s.remote.URL()
	}
	return r, err
}

func (s *Service) resumeRemote(ctx context.Context) error {
	r, _, err := s.remotes.Get(ctx, remoteKey)
	if err != nil {
		return err
	}
	return s.switchRemote(ctx, r)
}

func (s *Service) setRemote(ctx context.Context, who api.Person, in *struct{ Body event.Listener }) (event.Listener, error) {
	ctx, r := context.WithoutCancel(ctx), in.Body // the caller may be on the listener that closes
	r.URL = ""
	if _, err := listenerConfig(r); err != nil {
		return event.Listener{}, err
	}
	if _, err := s.config.Ledger.Record(ctx, ledger.Event{Actor: who.Actor()}, r); err != nil {
		return event.Listener{}, err
	}
	if err := s.switchRemote(ctx, r); err != nil {
		return event.Listener{}, errors.Join(err, s.resumeRemote(ctx))
	}
	if err := s.remotes.Put(ctx, remoteKey, r); err != nil {
		return event.Listener{}, err
	}
	return s.showRemote(ctx, who, nil)
}

func (s *Service) switchRemote(ctx context.Context, r event.Listener) error {
	config, err := listenerConfig(r)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.remote != nil {
		_ = s.remote.Close() // it is gone either way
		s.remote = nil
	}
	if r.Address == "" {
		return nil
	}
	if s.remote, err = s.listen(ctx, remote, config); err != nil {
		return tool.Fail("bad_address", "%v. Choose another address or port.", err)
	}
	return nil
}

func listenerConfig(r event.Listener) (c ui.Config, err error) {
	if r.Address == "" {
		return c, nil
	}
	if _, _, err := net.SplitHostPort(r.Address); err != nil {
		return c, tool.Fail("bad_address", "%q is not an address. Write IP:PORT, or :PORT for every interface.", r.Address)
	}
	if !filepath.IsAbs(r.Certificate) || !filepath.IsAbs(r.Key) {
		return c, tool.Fail("bad_certificate", "listening for other computers needs TLS. Give the full paths of a certificate and its key.")
	}
	// Read at each handshake, so that a renewed certificate needs no restart.
	load := func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(r.Certificate, r.Key)
		return &pair, err
	}
	pair, err := load(nil)
	if err != nil {
		return c, tool.Fail("bad_certificate", "%v. Give a PEM certificate and its key.", err)
	}
	c = ui.Config{Address: r.Address, Name: r.Name, TLS: &tls.Config{GetCertificate: load, MinVersion: tls.VersionTLS13}}
	switch leaf := pair.Leaf; {
	case c.Name != "":
	case len(leaf.DNSNames) > 0 && !strings.HasPrefix(leaf.DNSNames[0], "*"):
		c.Name = leaf.DNSNames[0]
	case len(leaf.IPAddresses) > 0:
		c.Name = leaf.IPAddresses[0].String()
	default:
		return c, tool.Fail("bad_certificate", "the certificate names no single host. Give the name that browsers will use.")
	}
	return c, nil
}
