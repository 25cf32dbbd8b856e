package policy

import (
	"net"
	"strings"

	"github.com/belay-host/belay/policy/internal/target"
	"github.com/belay-host/belay/tool"
)

// The verbs of [External] actions that are no web requests.
const (
	TCP  = "TCP"  // a connection to a [Port]
	Push = "PUSH" // git's, over SSH, to a [Repository]
)

// Unseen is what a person should know before they allow a [TCP] connection.
const Unseen = "Belay cannot see inside this connection. The agent can read, change or delete whatever that server lets it, and nothing is held, shown to you or undone."

// Repository returns a git address as "host[:port]/path", with no user and no .git.
func Repository(address string) string {
	_, rest, isURL := strings.Cut(strings.TrimSpace(address), "://")
	if !isURL {
		rest = strings.TrimSpace(address)
	}
	host, path, _ := strings.Cut(rest, "/")
	if user := strings.LastIndexByte(host, '@'); user >= 0 {
		host = host[user+1:]
	}
	if name, first, ok := strings.Cut(host, ":"); ok && !isURL && (strings.Contains(rest, "@") || strings.Trim(first, "0123456789") != "") {
		host, path = name, first+"/"+path // as in git@host:owner/name
	}
	return strings.TrimSuffix(strings.ToLower(host), ":22") + "/" + strings.TrimSuffix(strings.Trim(path, "/"), ".git")
}

// connections returns the grants of --port and --git.
func connections(access tool.Access) (grants []Grant, err error) {
	for _, text := range access.Ports {
		address := strings.TrimSpace(text)
		if strings.Trim(address, ":0123456789") == "" {
			address = "localhost:" + strings.TrimPrefix(address, ":")
		}
		site, err := target.ParseSite(address)
		if _, _, split := net.SplitHostPort(site); err != nil || split != nil || strings.ContainsAny(address, "*/@") {
			return nil, tool.Fail("bad_grant", "--port %q is not one host and port. Write it like localhost:5432 or db.example:5432.", text)
		}
		grants = append(grants, Grant{Capability: Port, Resource: site})
	}
	for _, text := range access.Git {
		repository := Repository(text)
		host, path, _ := strings.Cut(repository, "/")
		if _, err := target.ParseSite(host); err != nil || strings.Contains(host, "*") {
			return nil, tool.Fail("bad_grant", "--git %q names no host. Write it like git@github.com:acme/site.git or 'github.com/acme/*'.", text)
		}
		if path == "" {
			repository += "*"
		}
		grants = append(grants, Grant{Capability: Git, Resource: repository})
	}
	return grants, nil
}
