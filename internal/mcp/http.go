package mcp

import (
	"crypto/subtle"
	"net/http"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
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
