package proxy

import (
	"context"
	"net/http"
	"regexp"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/tool"
)

// modelCall is why such a request is a read.
const modelCall = "model"

var modelPath = regexp.MustCompile(`(/(messages|messages/count_tokens|completions|responses|embeddings|api/chat|api/generate)|:(generateContent|streamGenerateContent|countTokens))$`)

// conversation is a surface's leave to talk to the model at a host.
type conversation struct {
	surface tool.Surface
	host    string
}

// Converse makes one surface's calls of the model at site count as reads of it.
// It is for an agent that itself runs in a sandbox, and grants no site.
func (p *Proxy) Converse(r *gate.Run, surface tool.Surface, site string) {
	if host, _, err := request.ParseSite(site); err == nil {
		p.trafficOf(r).conversations.Store(conversation{surface, host}, true)
	}
}

func (e *exchange) toModel() bool {
	_, ok := e.traffic.conversations.Load(conversation{e.surface, e.in.URL.Host})
	return ok
}

// converses reports whether the request is such a call. Where the run has a key
// for the model, a call with any other would put its data in a stranger's account.
func (e *exchange) converses(ctx context.Context) bool {
	secrets := e.proxy.config.Secrets
	return e.toModel() && e.in.Method == http.MethodPost && modelPath.MatchString(e.req.Target()) && e.swap.Risk == 0 &&
		(e.swap.Apply != nil || secrets == nil || !secrets.Granted(ctx, e.run, e.in.URL))
}
