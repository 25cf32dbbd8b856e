// Package mimic sends a browser's requests on as that browser would have.
//
// Many sites refuse a client that calls itself Chrome and shakes hands like Go.
// So the ClientHello that the browser sent to the proxy is sent to the site, with
// fresh keys, and the headers and HTTP/2 settings are put in Chromium's order.
// net/http still does all of HTTP, on a connection that rearranges what it writes.
package mimic

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"slices"
	"sync"
	"time"

	utls "github.com/refraction-networking/utls"
)

// ErrHandshake says that the browser's hello did not work, and nothing was sent.
var ErrHandshake = errors.New("the browser's handshake failed")

// Transport is like an [http.Transport] for https, with the hello given for each request.
type Transport struct {
	h1, h2  *http.Transport
	dial    func(ctx context.Context, address string) (net.Conn, error)
	roots   *x509.CertPool
	timeout time.Duration
	onlyH1  sync.Map // of hosts
}

// New returns a transport that pools and verifies as base does, over connections from dial.
func New(base *http.Transport, dial func(ctx context.Context, address string) (net.Conn, error)) *Transport {
	t := &Transport{dial: dial, roots: base.TLSClientConfig.RootCAs, timeout: base.TLSHandshakeTimeout}
	// net/http reads ALPN only from crypto/tls, so each protocol has a transport of its own.
	speaking := func(h2 bool) *http.Transport {
		c := base.Clone()
		c.Proxy, c.TLSNextProto, c.Protocols = nil, nil, new(http.Protocols)
		c.Protocols.SetHTTP1(!h2)
		c.Protocols.SetUnencryptedHTTP2(h2)
		c.DialTLSContext = func(ctx context.Context, _, address string) (net.Conn, error) { return t.connect(ctx, address, h2) }
		return c
	}
	t.h1, t.h2 = speaking(false), speaking(true)
	t.h2.HTTP2.MaxDecoderHeaderTableSize, t.h2.HTTP2.MaxReceiveBufferPerStream, t.h2.HTTP2.MaxReceiveBufferPerConnection = tableSize, streamWindow, connWindow
	return t
}

// CloseIdleConnections closes the connections that no request is using.
func (t *Transport) CloseIdleConnections() {
	t.h1.CloseIdleConnections()
	t.h2.CloseIdleConnections()
}

// call is what a dial needs of its request. net/http passes it nothing but the context.
type call struct {
	hello   []byte
	upgrade bool
	spare   <-chan net.Conn
}

type callKey struct{}

// otherProtocol hands a new connection to the transport whose protocol the site chose.
type otherProtocol struct{ conn chan net.Conn }

func (otherProtocol) Error() string { return "the site chose another version of HTTP" }

// Send sends r. hello is the TLS record with which the browser opened its connection.
func (t *Transport) Send(r *http.Request, hello []byte) (*http.Response, error) {
	ctx := httptrace.WithClientTrace(r.Context(), &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		if conn, ok := got.Conn.(*h1Conn); ok {
			conn.atHead.Store(true)
		}
	}})
	c := call{hello: hello, upgrade: r.Header.Get("Upgrade") != ""}
	send := func(h1 bool) (*http.Response, error) {
		return map[bool]*http.Transport{true: t.h1, false: t.h2}[h1].RoundTrip(r.WithContext(context.WithValue(ctx, callKey{}, c)))
	}
	_, h1 := t.onlyH1.Load(r.URL.Host)
	resp, err := send(h1 || c.upgrade)
	other, ok := errors.AsType[otherProtocol](err)
	if !ok {
		return resp, err
	}
	if c.spare = other.conn; h1 {
		t.onlyH1.Delete(r.URL.Host)
	} else {
		t.onlyH1.Store(r.URL.Host, true)
	}
	return send(!h1)
}

func (t *Transport) connect(ctx context.Context, address string, wantH2 bool) (net.Conn, error) {
	c, _ := ctx.Value(callKey{}).(call)
	select {
	case conn := <-c.spare:
		return conn, nil
	default:
	}
	conn, err := t.handshake(ctx, address, c)
	if err != nil {
		return nil, err
	}
	var ordered net.Conn = &h1Conn{Conn: conn}
	isH2 := conn.ConnectionState().NegotiatedProtocol == "h2"
	if isH2 {
		ordered = newH2Conn(conn)
	}
	if isH2 == wantH2 {
		return ordered, nil
	}
	other := otherProtocol{make(chan net.Conn, 1)}
	other.conn <- ordered
	time.AfterFunc(t.timeout, func() { // its request may have gone, or found another connection
		select {
		case unused := <-other.conn:
			_ = unused.Close()
		default:
		}
	})
	return nil, other
}

func (t *Transport) handshake(ctx context.Context, address string, c call) (*utls.UConn, error) {
	spec, err := (&utls.Fingerprinter{AllowBluntMimicry: true}).FingerprintClientHello(c.hello)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrHandshake, err)
	}
	spec.Extensions = slices.DeleteFunc(spec.Extensions, func(e utls.TLSExtension) bool {
		if alpn, ok := e.(*utls.ALPNExtension); ok && c.upgrade {
			alpn.AlpnProtocols = []string{"http/1.1"}
		}
		_, resumes := e.(utls.PreSharedKeyExtension) // a session with the proxy, which the site never had
		return resumes
	})
	raw, err := t.dial(ctx, address)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	name, _, _ := net.SplitHostPort(address) // it was just dialled
	conn := utls.UClient(raw, &utls.Config{ServerName: name, RootCAs: t.roots}, utls.HelloCustom)
	if err = conn.ApplyPreset(spec); err == nil {
		err = conn.HandshakeContext(ctx)
	}
	if err == nil && conn.ConnectionState().Version < utls.VersionTLS12 {
		err = errors.New("its TLS is older than 1.2")
	}
	if err == nil {
		return conn, nil
	}
	_ = raw.Close()
	if bad, ok := errors.AsType[*utls.CertificateVerificationError](err); ok {
		return nil, &tls.CertificateVerificationError{Err: bad.Err}
	}
	if ctx.Err() != nil {
		return nil, err
	}
	return nil, fmt.Errorf("%w: %w", ErrHandshake, err)
}
