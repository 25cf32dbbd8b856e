package gate

import (
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// maxSpelled bounds the run of single keys that is read as one text.
const maxSpelled = 2048

// authored is the hosts that occur in what the agent wrote. A page echoes that
// text cut short, escaped or in another spelling, so it is the host that tells
// an echo from a link.
type authored struct {
	hosts   map[string]bool // true if it was written as more than a bare name
	spelled string          // the last text, and the single keys that followed it
}

// Wrote notes text that the agent sent. Addresses in it, other than those that
// the run had been shown already, never become free by being shown back.
func (l *links) Wrote(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := &l.authored
	if utf8.RuneCountInString(text) == 1 {
		text = a.spelled + text
	}
	a.spelled = strings.Clone(text[max(0, len(text)-maxSpelled):])
	if state := l.get(text); state == shown || state == followed {
		return
	}
	found := map[string]bool{}
	hostsIn(text, found)
	hostsIn(strings.NewReplacer("\n", "", "\r", "", "\t", "").Replace(text), found) // as a field or a URL parser drops them
	if decoded, err := url.QueryUnescape(text); err == nil {
		hostsIn(decoded, found)
	}
	if a.hosts == nil {
		a.hosts = map[string]bool{}
	}
	for host, whole := range found {
		if len(a.hosts) < maxLinks {
			a.hosts[host] = a.hosts[host] || whole
		}
	}
}

// hostsIn adds each word of text that could be a host's name.
func hostsIn(text string, found map[string]bool) {
	apart := func(c rune) bool {
		return !unicode.In(c, unicode.L, unicode.N, unicode.M) && !strings.ContainsRune(".-_", c)
	}
	for start := 0; start < len(text) && len(found) < maxLinks; {
		end := len(text)
		if n := strings.IndexFunc(text[start:], apart); n >= 0 {
			end = start + n
		}
		afterScheme := strings.HasSuffix(text[:start], "://")
		if word := strings.Trim(text[start:end], "."); afterScheme || strings.Contains(word, ".") {
			host := hostKey(word)
			found[host] = found[host] || afterScheme || strings.IndexAny(text[end:min(end+1, len(text))], ":/?\\") == 0
		}
		_, width := utf8.DecodeRuneInString(text[end:])
		start = end + max(width, 1)
	}
}

func hostKey(host string) string {
	const maxHost = 1024 // bytes, before it is made ASCII
	host = strings.Trim(strings.ToLower(host[:min(len(host), maxHost)]), ".")
	if ascii, err := idna.Lookup.ToASCII(host); err == nil {
		host = ascii
	}
	return strings.Clone(host)
}

// covers reports whether address may be an echo. Once too much has been written
// to remember, any may be. A bare name, as in a search, covers only its front page.
func (a *authored) covers(address string) bool {
	if len(a.hosts) == 0 {
		return false
	}
	u, err := url.Parse(address)
	if err != nil || len(a.hosts) >= maxLinks {
		return true
	}
	whole, written := a.hosts[hostKey(u.Hostname())]
	return whole || written && u.RequestURI() == "/"
}
