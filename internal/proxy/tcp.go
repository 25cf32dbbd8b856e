package proxy

import (
	"context"
	"net"
	"net/url"
)

// Dial opens a bare connection to HOST:PORT for a caller that has put it to the
// gate. It goes the way that requests do, and never to Belay itself.
func (p *Proxy) Dial(ctx context.Context, address string) (net.Conn, error) {
	u := &url.URL{Scheme: "https", Host: address}
	setup, err := p.current()
	if err != nil {
		return nil, err
	}
	to, err := p.locate(setup, u)
	if err != nil {
		return nil, err
	}
	conn, err := setup.tunnel(ctx, u, to)
	if err != nil {
		return nil, unreachable(u, err)
	}
	return conn, nil
}
