package proxy

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/vault"
)

// gitLogin is a credential from a granted folder's git configuration.
type gitLogin struct {
	value string
	sites []string
}

// LendToGit has value sent in place of placeholder, in the headers of the run's
// git requests to sites, which are given as scheme://host.
func (p *Proxy) LendToGit(r *gate.Run, placeholder, value string, sites []string) {
	login := gitLogin{value: value}
	for _, site := range sites {
		if u, err := url.Parse(site); err == nil {
			host, _ := request.Host(u) // no request has an empty one
			login.sites = append(login.sites, u.Scheme+"://"+host)
		}
	}
	p.trafficOf(r).gitLogins.Store(placeholder, login)
}

// logInToGit swaps the placeholders, and notes what must not come back. A forge's
// pages and API often take the same token, and do not get it.
func (e *exchange) logInToGit() {
	u := e.in.URL
	endpoint := func(suffix string) bool { return strings.HasSuffix(u.Path, suffix) }
	if !slices.ContainsFunc([]string{"/info/refs", "/git-upload-pack", "/git-receive-pack"}, endpoint) && !strings.Contains(u.Path, "/info/lfs/") || strings.Contains(u.Path, "/../") {
		return
	}
	for placeholder, stored := range e.traffic.gitLogins.Range {
		placeholder, _ := placeholder.(string)
		if login, _ := stored.(gitLogin); slices.Contains(login.sites, u.Scheme+"://"+u.Host) {
			for _, values := range e.req.Header {
				for i := range values {
					values[i] = e.swapGitLogin(values[i], placeholder, login.value)
				}
			}
		}
	}
	if e.gitSecrets != nil {
		askForScrubbable(e.req.Header)
	}
}

func (e *exchange) swapGitLogin(header, placeholder, value string) string {
	encoded, basic := strings.CutPrefix(header, "Basic ")
	pair, _ := base64.StdEncoding.DecodeString(encoded)
	switch {
	case header == placeholder:
		header = value
	case basic && (string(pair) == placeholder || strings.HasSuffix(string(pair), ":"+placeholder)):
		header = "Basic " + base64.StdEncoding.EncodeToString([]byte(strings.TrimSuffix(string(pair), placeholder)+value))
	default:
		return header
	}
	if e.gitSecrets == nil {
		e.gitSecrets = vault.NewRedactor()
	}
	e.gitSecrets.Add(strings.TrimSuffix(value, ":"))
	e.gitSecrets.Add(header[strings.LastIndexByte(header, ' ')+1:])
	return header
}
