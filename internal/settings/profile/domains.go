package profile

import (
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"

	"github.com/belay-host/belay/browser"
	"github.com/belay-host/belay/tool"
)

// Domains are host names, each with all that is below it.
type Domains []string

// ParseDomains reads names such as example.com, *.example.com or a pasted URL.
// A port is dropped, since cookies have none.
func ParseDomains(names []string) (Domains, error) {
	var domains Domains
	for _, name := range names {
		text := strings.TrimLeft(strings.TrimSpace(name), "*.")
		if !strings.Contains(text, "://") {
			text = "//" + text
		}
		var host string
		u, err := url.Parse(text)
		if err == nil {
			if host = strings.TrimSuffix(u.Hostname(), "."); net.ParseIP(host) == nil {
				host, err = idna.Lookup.ToASCII(host)
			}
		}
		if err != nil || host == "" {
			return nil, tool.Fail("bad_domain", "%.100q is no domain. Write one like example.com.", name)
		}
		if suffix, listed := publicsuffix.PublicSuffix(host); suffix == host && (listed || strings.Contains(host, ".")) && net.ParseIP(host) == nil {
			return nil, tool.Fail("bad_domain", "%s is shared by many sites. Name the one that the login is for.", host)
		}
		domains = append(domains, host)
	}
	if len(domains) == 0 {
		return nil, tool.Fail("no_domains", "a profile needs the domains that it is for. Give each with --domain.")
	}
	slices.Sort(domains)
	return slices.Compact(domains), nil
}

func (d Domains) String() string { return strings.Join(d, ", ") }

// Cover reports whether a host is one of the domains, or below one.
func (d Domains) Cover(host string) bool {
	return slices.ContainsFunc(d, func(domain string) bool { return below(strings.ToLower(host), domain) })
}

func below(host, domain string) bool {
	return host == domain || net.ParseIP(host) == nil && strings.HasSuffix(host, "."+domain)
}

// Filter returns the unexpired part of a state that belongs to the domains. A
// cookie for a parent of one of them is narrowed to it.
func (d Domains) Filter(s browser.State, now time.Time) browser.State {
	var kept browser.State
	for _, c := range s.Cookies {
		host, wide := strings.CutPrefix(strings.ToLower(c.Domain), ".")
		switch {
		case c.Expires > 0 && c.Expires < float64(now.Unix()):
		case d.Cover(host):
			kept.Cookies = append(kept.Cookies, c)
		case wide:
			for _, domain := range d {
				if c.Domain = "." + domain; below(domain, host) {
					kept.Cookies = append(kept.Cookies, c)
				}
			}
		}
	}
	for _, o := range s.Origins {
		if u, err := url.Parse(o.Origin); err == nil && (u.Scheme == "http" || u.Scheme == "https") && d.Cover(u.Hostname()) && !o.Empty() {
			o.Origin = u.Scheme + "://" + u.Host
			kept.Origins = append(kept.Origins, o)
		}
	}
	return kept
}

// domainsOf lists the first few hosts that a state has anything for.
func domainsOf(s browser.State) Domains {
	hosts := Domains{}
	for _, c := range s.Cookies {
		hosts = append(hosts, strings.TrimPrefix(c.Domain, "."))
	}
	for _, o := range s.Origins {
		if u, err := url.Parse(o.Origin); err == nil && !o.Empty() {
			hosts = append(hosts, u.Hostname())
		}
	}
	if len(hosts) == 0 {
		return Domains{"none"}
	}
	slices.Sort(hosts)
	hosts = slices.Compact(hosts)
	return hosts[:min(len(hosts), 20)]
}
