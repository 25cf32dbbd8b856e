package proxy

import (
	_ "embed"
	"net/http"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/proxy/request"
)

var (
	//go:embed lists/trackers.txt
	trackerList string
	//go:embed lists/chromium.txt
	chromiumList string
)

// hostList maps a domain to the path prefixes listed for it and all under it.
type hostList map[string][]string

func parseList(text string) hostList {
	list := hostList{}
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		for entry := range strings.FieldsSeq(line) {
			domain, path, _ := strings.Cut(entry, "/")
			list[domain] = append(list[domain], "/"+path)
		}
	}
	return list
}

func (l hostList) has(name, path string) bool {
	for more := true; more; _, name, more = strings.Cut(name, ".") {
		if slices.ContainsFunc(l[name], func(prefix string) bool { return strings.HasPrefix(path, prefix) }) {
			return true
		}
	}
	return false
}

// noise returns "tracker" or "background" for a browser's request that no task
// needs. A page that someone opens on purpose is neither.
func (p *Proxy) noise(s *setup, r *http.Request) string {
	name := r.URL.Hostname()
	switch {
	case isDocument(r.Header):
		return ""
	case p.chromium.has(name, r.URL.Path) && r.Referer() == "":
		return "background"
	case r.Header.Get("Sec-Fetch-Site") == "none" && r.Header.Get("Sec-Fetch-Mode") == "no-cors" && r.Referer() == "":
		return "background" // no page asked for it
	case r.Header.Get("Sec-Fetch-Site") == "same-origin":
		return ""
	case p.trackers.has(name, r.URL.Path),
		slices.ContainsFunc(s.drop, func(d string) bool { return d == r.URL.Host || request.MatchHost("*."+d, r.URL.Host) }):
		return "tracker"
	}
	return ""
}

// isNavigation reports whether a browser will show the response in a window or
// frame. To plain HTTP sites it sends no Sec-Fetch headers.
func isNavigation(h http.Header) bool {
	if mode := h.Get("Sec-Fetch-Mode"); mode != "" {
		return mode == "navigate"
	}
	return h.Get("Upgrade-Insecure-Requests") == "1"
}

// isDocument reports whether the response will replace a window's page.
func isDocument(h http.Header) bool {
	return isNavigation(h) && h.Get("Sec-Purpose") == "" && slices.Contains([]string{"", "document", "empty"}, h.Get("Sec-Fetch-Dest"))
}
