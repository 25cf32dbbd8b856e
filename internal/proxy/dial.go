package proxy

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/net/proxy"

	"github.com/belay-host/belay/internal/proxy/internal/mimic"
	"github.com/belay-host/belay/internal/proxy/request"
)

const (
	dialTimeout = 20 * time.Second
	dialStagger = 250 * time.Millisecond
)

// dialer holds the connections to the outside.
type dialer struct {
	upstream func(*url.URL) (*url.URL, error)
	tls      *tls.Config
	// A connection to a private address is never lent to a request for which the
	// same name was public.
	public, private *http.Transport
	// net/http sends a request again only if it failed on a reused connection.
	once *http.Transport
	// asBrowser has the same three again, for requests that come with a browser's hello.
	asBrowser map[*http.Transport]*mimic.Transport
}

// destinationKey carries a request's checked destination to the dial, to which
// net/http passes nothing else.
type destinationKey struct{}

func newDialer(s Settings) *dialer {
	d := &dialer{upstream: s.upstream(), tls: &tls.Config{RootCAs: s.roots, MinVersion: tls.VersionTLS12, ClientSessionCache: tls.NewLRUClientSessionCache(256)}}
	d.public = &http.Transport{
		Proxy: func(r *http.Request) (*url.URL, error) {
			to, _ := r.Context().Value(destinationKey{}).(destination)
			return to.via, nil
		},
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			to, _ := ctx.Value(destinationKey{}).(destination)
			return to.dial(ctx, address)
		},
		TLSClientConfig: d.tls.Clone(), TLSHandshakeTimeout: dialTimeout, ForceAttemptHTTP2: true,
		DisableCompression: true, MaxIdleConns: 256, MaxIdleConnsPerHost: 16, IdleConnTimeout: time.Minute,
		MaxResponseHeaderBytes: 1 << 20, ReadBufferSize: 32 << 10,
		HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
	}
	d.private, d.once = d.public.Clone(), d.public.Clone()
	d.once.DisableKeepAlives, d.asBrowser = true, map[*http.Transport]*mimic.Transport{}
	for _, t := range []*http.Transport{d.public, d.private, d.once} {
		d.asBrowser[t] = mimic.New(t, func(ctx context.Context, address string) (net.Conn, error) {
			to, _ := ctx.Value(destinationKey{}).(destination)
			return d.tunnel(ctx, &url.URL{Host: address}, to)
		})
	}
	return d
}

func (d *dialer) send(r *http.Request, to destination, write bool) (*http.Response, error) {
	t := d.public
	if write {
		t = d.once
	} else if to.private {
		t = d.private
	}
	r = r.WithContext(context.WithValue(r.Context(), destinationKey{}, to))
	if hello, _ := r.Context().Value(helloKey{}).([]byte); hello != nil && r.URL.Scheme == "https" {
		if resp, err := d.asBrowser[t].Send(r, hello); !errors.Is(err, mimic.ErrHandshake) {
			return resp, err
		}
	}
	return t.RoundTrip(r)
}

func (d *dialer) close() {
	for t, asBrowser := range d.asBrowser {
		t.CloseIdleConnections()
		asBrowser.CloseIdleConnections()
	}
}

// dial connects to the checked addresses, never to the name in address, unless
// that is the upstream proxy's. It tries the next whenever one fails or is slow.
func (to destination) dial(ctx context.Context, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	var d net.Dialer
	if to.via != nil {
		return d.DialContext(ctx, "tcp", address)
	}
	_, port, err := net.SplitHostPort(address)
	if err != nil || len(to.addrs) == 0 {
		return nil, errors.New("no address was checked")
	}
	won, lost := make(chan net.Conn), make(chan error, len(to.addrs))
	for started, failed := 0, 0; failed < len(to.addrs); {
		var slow <-chan time.Time
		if started < len(to.addrs) {
			go func(address string) {
				conn, err := d.DialContext(ctx, "tcp", address)
				if err != nil {
					lost <- err
					return
				}
				select {
				case won <- conn:
				case <-ctx.Done():
					lost <- errors.Join(ctx.Err(), conn.Close())
				}
			}(net.JoinHostPort(to.addrs[started].String(), port))
			started, slow = started+1, time.After(dialStagger)
		}
		select {
		case conn := <-won:
			return conn, nil
		case err = <-lost:
			failed++
		case <-slow:
		}
	}
	return nil, err
}

// tunnel opens a bare connection to u, through the upstream proxy if there is one.
func (d *dialer) tunnel(ctx context.Context, u *url.URL, to destination) (net.Conn, error) {
	address := net.JoinHostPort(u.Hostname(), request.Port(u))
	if to.via == nil {
		return to.dial(ctx, address)
	}
	if to.via.Scheme != "http" && to.via.Scheme != "https" {
		socks, err := proxy.FromURL(to.via, &net.Dialer{Timeout: dialTimeout})
		if err != nil {
			return nil, err
		}
		return socks.Dial("tcp", address)
	}
	conn, err := to.dial(ctx, net.JoinHostPort(to.via.Hostname(), request.Port(to.via)))
	if err != nil {
		return nil, err
	}
	if to.via.Scheme == "https" {
		config := d.tls.Clone()
		config.ServerName = to.via.Hostname()
		conn = tls.Client(conn, config)
	}
	ask := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user := to.via.User; user != nil {
		password, _ := user.Password()
		ask.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	_ = conn.SetDeadline(time.Now().Add(dialTimeout))
	if err = ask.Write(conn); err == nil {
		var reply *http.Response
		// In TLS the client speaks first, so this reader takes nothing but the reply.
		if reply, err = http.ReadResponse(bufio.NewReader(conn), ask); err == nil && reply.StatusCode != http.StatusOK { //nolint:bodyclose // the body is the tunnel
			err = fmt.Errorf("the upstream proxy answered %s", reply.Status)
		}
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, conn.SetDeadline(time.Time{})
}
