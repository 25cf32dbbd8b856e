// Package target reads and matches the things that grants name. A site is
// "host[:port]" in one spelling: lower case, ASCII, no trailing dot, and no
// port when it is the scheme's own. A request is a site followed by a path.
package target

import (
	"errors"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

// maxLength bounds a site or request pattern.
const maxLength = 2048

// SiteOfURL returns the site of a web address, or "" for anything else.
func SiteOfURL(address string) string {
	scheme, rest, ok := strings.Cut(address, "://")
	if !ok {
		return ""
	}
	var own string
	switch strings.ToLower(scheme) {
	case "http", "ws":
		own = "80"
	case "https", "wss":
		own = "443"
	default:
		return ""
	}
	// Only the authority is parsed: browsers send paths that url.Parse refuses.
	if end := strings.IndexAny(rest, `/?#\`); end >= 0 {
		rest = rest[:end]
	}
	u, err := url.Parse("//" + rest)
	if err != nil {
		return ""
	}
	port := u.Port()
	if port == own {
		port = ""
	}
	site, _ := join(u.Hostname(), port)
	return site
}

// ParseSite reads what a person typed after --site.
func ParseSite(text string) (string, error) {
	text = strings.TrimSpace(text)
	if len(text) > maxLength {
		return "", errors.New("is too long")
	}
	if scheme, rest, ok := strings.Cut(text, "://"); ok {
		if SiteOfURL(scheme+"://x") == "" {
			return "", errors.New("is not an http or https address")
		}
		text = rest
	}
	if end := strings.IndexAny(text, "/?#"); end >= 0 {
		text = text[:end]
	}
	text = text[strings.LastIndex(text, "@")+1:]
	if text == "*" {
		return text, nil
	}
	text, wild := strings.CutPrefix(text, "*.")
	site, err := join(split(text))
	if err != nil || !wild {
		return site, err
	}
	host, _ := split(site)
	if _, err := netip.ParseAddr(host); err == nil {
		return "", errors.New("puts * before an IP address")
	}
	return "*." + site, nil
}

func split(site string) (host, port string) {
	if host, port, err := net.SplitHostPort(site); err == nil {
		return host, port
	}
	return strings.Trim(site, "[]"), ""
}

func join(host, port string) (string, error) {
	if addr, err := netip.ParseAddr(host); err == nil && addr.Zone() == "" {
		if host = addr.Unmap().String(); strings.Contains(host, ":") {
			host = "[" + host + "]"
		}
	} else {
		if host = strings.ToLower(host); !plain(host) {
			host, err = idna.Lookup.ToASCII(host)
			if err != nil {
				host = ""
			}
		}
		host = strings.TrimSuffix(host, ".")
		if !plain(host) || strings.Contains("."+host+".", "..") {
			return "", errors.New("is not a host name")
		}
	}
	if port == "" {
		return host, nil
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 {
		return "", errors.New("has a port outside 1 to 65535")
	}
	return host + ":" + strconv.FormatUint(number, 10), nil
}

func plain(host string) bool {
	return !strings.ContainsFunc(host, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '.' && r != '-' && r != '_'
	})
}

// MatchSite reports whether a site pattern covers a site. A pattern with no
// port means ports 80 and 443; a name covers its "www."; and "*.name" covers
// the name and everything under it.
func MatchSite(pattern, site string) bool {
	if site == "" || pattern == "*" || pattern == site {
		return site != ""
	}
	want, wantPort := split(pattern)
	host, port := split(site)
	web := func(port string) bool { return port == "" || port == "80" || port == "443" }
	if wantPort != port && (!web(wantPort) || !web(port)) {
		return false
	}
	if parent, ok := strings.CutPrefix(want, "*."); ok {
		return host == parent || strings.HasSuffix(host, "."+parent)
	}
	return host == want || host == "www."+want && strings.Contains(want, ".") && !Internal(want)
}

// MatchAnyPort reports whether a pattern with no port covers the site's host.
func MatchAnyPort(pattern, site string) bool {
	host, _ := split(site)
	_, port := split(pattern)
	return port == "" && MatchSite(pattern, host)
}

// Internal reports whether a site is, by its name alone, not on the public web.
func Internal(site string) bool {
	if site == "" {
		return false
	}
	host, _ := split(site)
	if addr, err := netip.ParseAddr(host); err == nil {
		shared := netip.PrefixFrom(netip.AddrFrom4([4]byte{100, 64}), 10)
		return !addr.IsGlobalUnicast() || addr.IsPrivate() || shared.Contains(addr)
	}
	last := host[strings.LastIndex(host, ".")+1:]
	if last == host || last == "" || last[0] >= '0' && last[0] <= '9' {
		return true // a single label, or an address in a legacy spelling such as 127.1
	}
	return last == "localhost" || last == "local" || last == "internal" || strings.HasSuffix(host, ".home.arpa")
}
