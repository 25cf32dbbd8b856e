package proxy

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"strings"

	"github.com/coder/websocket"
)

const maxMessage = 16 << 20

// handshake is the transport of one WebSocket's opening request.
type handshake struct {
	door     *door
	exchange *exchange
	err      error
}

func (h *handshake) RoundTrip(r *http.Request) (resp *http.Response, _ error) {
	h.exchange, resp, h.err = h.door.exchange(r, true)
	return resp, h.err
}

// webSocket ends a WebSocket on both sides, so that it sees whole messages.
// Opening one is a read.
func (s *server) webSocket(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	h := &handshake{door: s.door}
	options := &websocket.DialOptions{HTTPHeader: r.Header.Clone(), HTTPClient: &http.Client{
		Transport: h, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	options.HTTPHeader.Del("Sec-Websocket-Extensions")
	for _, offered := range r.Header.Values("Sec-Websocket-Protocol") {
		options.Subprotocols = append(options.Subprotocols, strings.Fields(strings.ReplaceAll(offered, ",", " "))...)
	}
	far, resp, err := websocket.Dial(ctx, r.URL.String(), options) //nolint:bodyclose // Dial owns it
	switch {
	case h.err != nil:
		h.exchange.refuse(w, h.err)
		return
	case err != nil && resp != nil && resp.StatusCode != http.StatusSwitchingProtocols:
		w.WriteHeader(resp.StatusCode)
		return
	case err != nil:
		http.Error(w, "Belay: the site did not open a WebSocket.", http.StatusBadGateway)
		return
	}
	defer func() { _ = far.CloseNow() }()
	maps.Copy(w.Header(), http.Header{"Set-Cookie": resp.Header["Set-Cookie"]})
	// Checking the origin is the far end's business, and it has done so.
	near, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true, Subprotocols: strings.Fields(far.Subprotocol())})
	if err != nil {
		return
	}
	defer func() { _ = near.CloseNow() }()
	near.SetReadLimit(maxMessage)
	far.SetReadLimit(maxMessage)
	go func() {
		defer cancel()
		closeLike(near, h.exchange.download(ctx, far, near))
	}()
	err = h.exchange.upload(ctx, near, far)
	closeLike(near, err)
	closeLike(far, err)
}

// closeLike passes on the way in which the other side closed.
func closeLike(conn *websocket.Conn, cause error) {
	if closed, ok := errors.AsType[websocket.CloseError](cause); ok {
		_ = conn.Close(closed.Code, closed.Reason)
	}
	_ = conn.CloseNow()
}

func (e *exchange) download(ctx context.Context, far, near *websocket.Conn) error {
	for {
		kind, data, err := far.Read(ctx)
		if closed, ok := errors.AsType[websocket.CloseError](err); ok {
			return websocket.CloseError{Code: closed.Code, Reason: e.scrubber().Redact(closed.Reason)}
		}
		if err != nil {
			return err
		}
		if err := e.markMessage(ctx, data); err != nil {
			return err
		}
		if r := e.scrubber(); r != nil {
			data = []byte(r.Redact(string(data)))
		}
		if err := near.Write(ctx, kind, data); err != nil {
			return err
		}
	}
}
