package proxy

import (
	"net/http"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/proxy/request"
)

// app is a site that has set a cookie by which a rule knows its software.
type app struct{ host, cookie string }

// recognise notes the apps that a response gives away.
func (e *exchange) recognise(resp *http.Response) {
	for _, line := range resp.Header["Set-Cookie"] {
		name, _, _ := strings.Cut(line, "=")
		if name != "" && slices.ContainsFunc(e.setup.rules, func(rule request.Rule) bool { return rule.Cookie == name }) {
			e.proxy.apps.Store(app{e.in.URL.Host, name}, true)
		}
	}
}

// rules returns the rules for the request's site. A sandbox can send any cookie,
// so only the server's own setting of one lets a rule call a request a read.
func (e *exchange) rules() []request.Rule {
	rules := make([]request.Rule, 0, len(e.setup.rules))
	for _, rule := range e.setup.rules {
		if _, known := e.proxy.apps.Load(app{e.in.URL.Host, rule.Cookie}); known {
			rule.Cookie = ""
		} else if rule.Reads && rule.Cookie != "" {
			continue
		}
		rules = append(rules, rule)
	}
	return rules
}
