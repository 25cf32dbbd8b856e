package mask

import (
	"bytes"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/folder/hostpath"
)

// Git's files are matched as text, so that all else in them stays byte for byte,
// and so that a credential in a comment or a log is found too.
var (
	address   = regexp.MustCompile(`([A-Za-z][A-Za-z0-9+.-]*)://(?:([^/\s"]+)@)?([^/\s"'@\]]+)`)
	header    = regexp.MustCompile(`(?i)\bextraheader[ \t]*=[ \t]*"?[\w-]+:[ \t]*([^"\r\n]*[^"\s])`)
	setting   = regexp.MustCompile(`(?i)(?:token|password|\bpass|smtppass|secret|api-?key)[ \t]*=[ \t]*(?:"([^"\r\n$]+)"|'?([^\s"';\\$][^\s"';\\]*))`)
	section   = regexp.MustCompile(`(?m)^[ \t]*\[[^\]\n]*\]`)
	reference = regexp.MustCompile(`(?im)(?:store[ \t]+--file[= ]|\bcookiefile[ \t]*=|^[ \t]*path[ \t]*=)[ \t]*(?:\\?"([^"\\\r\n]+)|'([^'\r\n]+)|([^\s"';]+))`)
	// A longer or odder user name is taken for a token.
	plainUser = regexp.MustCompile(`^[A-Za-z._-]{0,15}[0-9]{0,4}$`)
)

// span is where a credential stands. Its placeholder holds only what must come first.
type span struct {
	Credential
	start, end int
}

func spans(content []byte) (all []span) {
	if bytes.IndexByte(content, 0) >= 0 {
		return nil
	}
	var remotes []string
	for _, m := range address.FindAllSubmatchIndex(content, -1) {
		scheme := strings.ToLower(string(content[m[2]:m[3]]))
		site := scheme + "://" + strings.ToLower(string(content[m[6]:m[7]]))
		if !slices.Contains(remotes, site) {
			remotes = append(remotes, site)
		}
		if m[4] < 0 {
			continue
		}
		user, password, _ := strings.Cut(string(content[m[4]:m[5]]), ":")
		at := span{Credential{Sent: unescape(password), Sites: []string{site}, site: site}, m[5] - len(password), m[5]}
		if !plainUser.MatchString(user) && !strings.Contains(scheme, "ssh") {
			at.start, at.Placeholder, at.Sent = m[4], "belay:", unescape(user)+":"+at.Sent
		} else if user == "belay" && placeholders.MatchString(password) {
			at.start = m[4]
		}
		if at.start < at.end {
			all = append(all, at)
		}
	}
	for _, m := range slices.Concat(header.FindAllSubmatchIndex(content, -1), setting.FindAllSubmatchIndex(content, -1)) {
		start, end := matched(m)
		if slices.ContainsFunc(all, func(other span) bool { return start < other.end && other.start < end }) {
			continue
		}
		at := span{Credential{Sent: string(content[start:end]), Sites: remotes, site: sectionSite(content[:start])}, start, end}
		if at.site != "" {
			at.Sites = []string{at.site}
		}
		all = append(all, at)
	}
	slices.SortFunc(all, func(a, b span) int { return a.start - b.start })
	return all
}

// matched returns the bounds of the first group that took part in a match.
func matched(m []int) (start, end int) {
	for m = m[2:]; m[0] < 0; m = m[2:] {
	}
	return m[0], m[1]
}

// sectionSite returns the site in the last section heading, if it has one.
func sectionSite(before []byte) string {
	if headings := section.FindAll(before, -1); len(headings) > 0 {
		if m := address.FindSubmatch(headings[len(headings)-1]); m != nil {
			return strings.ToLower(string(m[1]) + "://" + string(m[3]))
		}
	}
	return ""
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

func replace(content []byte, with func(span) string) (out []byte) {
	done := 0
	for _, at := range spans(content) {
		at.written = string(content[at.start:at.end])
		out, done = append(append(out, content[done:at.start]...), with(at)...), at.end
	}
	return append(out, content[done:]...)
}

// Refers returns the files that a git configuration includes or keeps credentials in.
func Refers(path string, content []byte) (paths []string) {
	if !strings.Contains(filepath.Base(path), "config") {
		return nil
	}
	for _, m := range reference.FindAllSubmatchIndex(content, -1) {
		start, end := matched(m)
		name, dir := hostpath.Expand(string(content[start:end])), filepath.Dir(path)
		places := []string{name}
		if !filepath.IsAbs(name) { // an include starts beside the file, and a helper in the checkout
			places = []string{filepath.Join(dir, name), filepath.Join(dir, "..", name)}
		}
		for _, place := range places {
			if real, err := hostpath.Real(place); err == nil {
				paths = append(paths, real)
			}
		}
	}
	return paths
}
