package proxy

import (
	"net/url"
	"strings"

	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/tool"
)

// Bar keeps every sandbox from a server and the names below it, whatever is
// granted, until lift is called. It is for a service through which cards are answered.
func (p *Proxy) Bar(server *url.URL) (lift func()) {
	p.barred.Store(server, true)
	return func() { p.barred.Delete(server) }
}

// checkBarred refuses u if it is on a barred server. local says that its name is this machine's.
func (p *Proxy) checkBarred(u *url.URL, local bool) error {
	name := "." + strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	for key := range p.barred.Range {
		server := key.(*url.URL)
		if request.Port(server) == request.Port(u) &&
			(strings.HasSuffix(name, "."+strings.ToLower(server.Hostname())) || local && request.IsLoopback(server.Hostname())) {
			return tool.Deny("approval_channel", "Cards are answered through %s, so no grant opens it to an agent.", u.Host)
		}
	}
	return nil
}
