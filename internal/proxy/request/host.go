package request

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

var hostName = regexp.MustCompile(`^(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)

// Host returns the one spelling of u's host[:port] that rules compare: lower
// case, punycode, with no final dot and no default port.
func Host(u *url.URL) (string, error) {
	name := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	if addr, err := netip.ParseAddr(name); err == nil && addr.Zone() == "" {
		name = addr.Unmap().String()
	} else {
		if !hostName.MatchString(name) {
			rest, wild := strings.CutPrefix(name, "*.")
			if name, _ = idna.Lookup.ToASCII(rest); wild {
				name = "*." + name
			}
		}
		if len(name) > 253 || !hostName.MatchString(name) {
			return "", fmt.Errorf("%.80q is no host name", u.Host)
		}
	}
	if u.Port() != "" {
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		if err != nil || port == 0 {
			return "", fmt.Errorf("%.80q has no valid port", u.Host)
		}
		if text := strconv.FormatUint(port, 10); text != defaultPort(u.Scheme) {
			return net.JoinHostPort(name, text), nil
		}
	}
	if strings.Contains(name, ":") {
		return "[" + name + "]", nil
	}
	return name, nil
}

// Port returns the port that u is reached on.
func Port(u *url.URL) string {
	if port := u.Port(); port != "" {
		return port
	}
	return defaultPort(u.Scheme)
}

func defaultPort(scheme string) string {
	if scheme == "http" {
		return "80"
	}
	return "443"
}

// ParseSite reads a site as people type it: host[:port], *.example.com or a
// pasted URL. It returns the canonical host, and whether http:// was written.
func ParseSite(text string) (host string, plain bool, err error) {
	if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
		text = "https://" + strings.TrimSuffix(text, ":80")
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return "", false, fmt.Errorf("%.80q is no site: write host[:port], *.example.com or a web address", text)
	}
	host, err = Host(u)
	return host, u.Scheme == "http", err
}

// MatchHost reports whether a canonical host is pattern, or under *.pattern.
func MatchHost(pattern, host string) bool {
	if suffix, ok := strings.CutPrefix(pattern, "*"); ok {
		return strings.HasSuffix(host, suffix)
	}
	return pattern == host
}

// IsLoopback reports whether a host name can only mean this machine.
func IsLoopback(name string) bool {
	addr, err := netip.ParseAddr(name)
	return err == nil && addr.IsLoopback() || name == "localhost" || strings.HasSuffix(name, ".localhost")
}
