package target

import (
	"errors"
	"net/url"
	"path"
	"strings"
)

// IsRequest reports whether the verb's target is a site and a path.
func IsRequest(verb string) bool {
	switch strings.ToUpper(verb) {
	case "GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE", "WEBSOCKET", "UPLOAD", "CONNECT", "TRACE",
		"PROPFIND", "PROPPATCH", "MKCOL", "COPY", "MOVE", "LOCK", "UNLOCK", "REPORT", "QUERY":
		return true
	}
	return false
}

// SplitRequest returns the site and the path, without query, of a request.
func SplitRequest(request string) (site, rest string) {
	if end := strings.IndexAny(request, "?#"); end >= 0 {
		request = request[:end]
	}
	if _, after, ok := strings.Cut(request, "://"); ok && SiteOfURL(request) != "" {
		_, rest, _ = strings.Cut(after, "/")
		return SiteOfURL(request), "/" + rest
	}
	site, rest, _ = strings.Cut(request, "/")
	if spelt, err := join(split(site)); err == nil {
		site = spelt
	}
	return site, "/" + rest
}

// ParseRequest reads the target that a person typed after an HTTP method. A
// site with no path stands for all its paths.
func ParseRequest(text string) (string, error) {
	site, err := ParseSite(text)
	if err != nil {
		return "", err
	}
	if strings.ContainsAny(text, "?#") {
		return "", errors.New("has a query, but only the path is matched")
	}
	if _, rest, ok := strings.Cut(text, "://"); ok {
		text = rest
	}
	if _, rest, ok := strings.Cut(text, "/"); ok {
		return site + "/" + rest, nil
	}
	return site, nil
}

// MatchRequest reports whether a request pattern covers a request. The path is
// compared as a server would resolve it, so "/api/*" misses "/api/../admin".
func MatchRequest(pattern, request string) bool {
	site, rest := SplitRequest(request)
	wantSite, want, hasPath := strings.Cut(pattern, "/")
	if !MatchSite(wantSite, site) {
		return false
	}
	if !hasPath {
		return true
	}
	want, rest = resolve("/"+want), resolve(rest)
	return Glob(want, rest) || Glob(want, rest+"/")
}

func resolve(p string) string {
	if decoded, err := url.PathUnescape(p); err == nil {
		p = decoded
	}
	return path.Clean(strings.NewReplacer(`\`, "/", "..;", "../").Replace(p))
}

// Glob reports whether text matches pattern, in which * stands for any text.
func Glob(pattern, text string) bool {
	head, pattern, wild := strings.Cut(pattern, "*")
	text, ok := strings.CutPrefix(text, head)
	if !ok || !wild {
		return ok && text == ""
	}
	for {
		part, rest, more := strings.Cut(pattern, "*")
		if !more {
			return strings.HasSuffix(text, part)
		}
		if _, text, ok = strings.Cut(text, part); !ok {
			return false
		}
		pattern = rest
	}
}
