package request

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// Entry is a text or a file that the agent put into a page.
type Entry struct {
	Text   string
	Sum    string // of a file's content: SHA-256, in hexadecimal
	Step   string // that put it in
	Search bool   // it went into a search or autocomplete control
}

// Entries is all that the agent has put in on one surface.
type Entries []Entry

// plain lower-cases text and leaves one space between its words.
func plain(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(text), func(c rune) bool { return !unicode.In(c, unicode.L, unicode.N, unicode.So) }), " ")
}

// spellings returns what a value may stand for: itself, or what it encodes.
func spellings(value string) []string {
	all := []string{value}
	if text, err := url.QueryUnescape(value); err == nil && text != value {
		all = append(all, text)
	}
	if data, err := hex.DecodeString(value); err == nil {
		all = append(all, string(data))
	}
	if _, rest, ok := strings.Cut(value, ";base64,"); ok {
		value = rest
	}
	if data, err := base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/", "=", "").Replace(value)); err == nil {
		all = append(all, string(data))
	}
	return all
}

// haystack is values made ready to be searched for entries.
type haystack struct {
	text string   // each spelling of each value as plain words, on a line of its own
	sums []string // each one, and its hash
}

func stack(values ...string) (h haystack) {
	var text strings.Builder
	for _, value := range values {
		for i, spelling := range spellings(value) {
			if words := plain(spelling); i == 0 || len(words) > 3 {
				text.WriteString("\n " + words + " \n")
			}
			h.sums = append(h.sums, fmt.Sprintf("%.400s %x", spelling, sha256.Sum256([]byte(spelling))))
		}
	}
	h.text = text.String()
	return h
}

// holds reports whether one of the values holds the file's content, the whole text, or one of its lines.
func (h haystack) holds(e Entry) bool {
	const telling = 8 // characters, beyond which a match is no chance
	if e.Sum != "" {
		return slices.ContainsFunc(h.sums, func(text string) bool { return strings.Contains(text, e.Sum) })
	}
	if whole := " " + plain(e.Text) + " "; len(whole) > 2 && strings.Contains(h.text, "\n"+whole+"\n") || len(whole) > 4 && strings.Contains(h.text, whole) {
		return true
	}
	for line := range strings.Lines(e.Text) {
		if line = plain(line); len(line) >= telling && strings.Contains(h.text, line) {
			return true
		}
	}
	return false
}

// In reports whether one of the values holds one of the entries.
func (all Entries) In(values ...string) bool {
	return len(all) > 0 && slices.ContainsFunc(all, stack(values...).holds)
}

// Carried returns the entries that the request holds, anywhere that a page can put them.
func (r *Request) Carried(all Entries) Entries {
	if len(all) == 0 {
		return nil
	}
	values := append(r.ownHeaders(), r.path())
	for _, f := range r.Fields {
		if values = append(values, f.Value); strings.Contains(f.Name, " ") {
			values = append(values, f.Name) // the rest are the page's own short words
		}
	}
	h := stack(values...)
	return slices.DeleteFunc(slices.Clone(all), func(e Entry) bool { return !h.holds(e) })
}

// ownHeaders returns the values of the headers that a page's script chose.
func (r *Request) ownHeaders() (values []string) {
	for name, list := range r.Header {
		if !strings.HasPrefix(name, "Sec-") && !strings.HasPrefix(name, "Accept") && !slices.Contains([]string{
			"Cookie", "Referer", "Origin", "User-Agent", "Content-Type", "Content-Length", "Cache-Control", "Pragma", "Priority",
			"Upgrade-Insecure-Requests", "X-Requested-With", "Authorization",
		}, name) {
			values = append(values, list...)
		}
	}
	return values
}

// made reports whether a number, id or token may be something that the agent put in.
func (all Entries) made(atom string) bool {
	squeezed := func(text string) string { return strings.ReplaceAll(plain(text), " ", "") }
	for i, spelling := range spellings(atom) {
		part := squeezed(spelling)
		if i > 0 && len(part) < 4 {
			continue
		}
		for _, e := range all {
			whole := squeezed(e.Text)
			if len(part) >= 3 && strings.Contains(whole, part) || len(whole) >= 4 && strings.Contains(part, whole) ||
				strings.Contains(" "+plain(e.Text)+" ", " "+plain(spelling)+" ") || e.Sum == atom {
				return true
			}
		}
	}
	return false
}

// searched reports whether a value is what was typed into a search control, or the start of that.
func (all Entries) searched(value string) bool {
	value = strings.ToLower(strings.Trim(value, " %*"))
	return value != "" && slices.ContainsFunc(all, func(e Entry) bool {
		return e.Search && strings.HasPrefix(strings.ToLower(strings.Trim(e.Text, " %*")), value)
	})
}
