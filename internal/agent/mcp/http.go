package mcp

import (
	"context"
	"crypto/subtle"
	"net"
	"net/http"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-host/belay/tool"
)

// sessionless is the first revision of MCP that has no initialize.
const sessionless = "2026-07-28"

// Handler serves streamable HTTP, old revisions and new, to clients that have
// token. It comes as a bearer token or, from a client that can set no header,
// as the last part of the path.
func (s *Server) Handler(token string) http.Handler {
	server := func(*http.Request) *sdk.Server { return s.server }
	old := sdk.NewStreamableHTTPHandler(server, &sdk.StreamableHTTPOptions{SessionTimeout: 12 * time.Hour})
	current := sdk.NewStreamableHTTPHandler(server, &sdk.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true})
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case token == "" || subtle.ConstantTimeCompare([]byte(presented(r)), []byte(token)) != 1:
			w.Header().Set("WWW-Authenticate", `Bearer realm="belay"`)
			http.Error(w, "This door needs its run's token: send the header Authorization: Bearer TOKEN.", http.StatusUnauthorized)
		case r.Header.Get("Mcp-Protocol-Version") >= sessionless:
			current.ServeHTTP(w, r)
		default:
			old.ServeHTTP(w, r)
		}
	}))
}

func presented(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "bearer") {
		return strings.TrimSpace(token)
	}
	return strings.TrimPrefix(r.URL.Path, "/mcp/")
}

// Listen opens a loopback port, given as PORT or HOST:PORT. The token would
// cross any other network in the clear.
func Listen(ctx context.Context, address string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		port = address
	}
	if host == "" || host == "localhost" {
		host = "127.0.0.1"
	}
	if !net.ParseIP(host).IsLoopback() {
		return nil, tool.Fail("bad_address", "MCP is served on loopback only, and %.60q is not that. Use 127.0.0.1:PORT, and an SSH tunnel from another machine.", host)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, tool.Fail("bad_address", "%v. Choose another port, or pass --http alone.", err)
	}
	return listener, nil
}
