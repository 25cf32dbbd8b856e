package screen

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// How many characters of each kind of text a line holds.
const (
	maxName  = 160
	maxProse = 600
	maxWhole = 6000 // of prose or a value, in a snapshot of one target
	maxURL   = 200
)

// quote returns untrusted text as one quoted line of at most limit characters.
// It also breaks up what would read as a ref.
func quote(text string, limit int) string {
	return strings.ReplaceAll(strconv.QuoteToGraphic(clip(text, limit)), "[ref=", `[ref\x3d`)
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for i := range text {
		if limit--; limit < 0 {
			return text[:i] + "…"
		}
	}
	return text
}

// address returns a URL as one word, quoted if it is not one.
func address(url string) string {
	if strings.ContainsFunc(url, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' }) || strings.Contains(url, "[ref=") {
		return quote(url, maxURL)
	}
	return clip(url, maxURL)
}

// fold returns text as it is compared: in lower case, with single spaces and
// plain quotation marks.
func fold(text string) string {
	return strings.TrimSuffix(string(appendFolded(nil, text)), " ")
}

// appendFolded appends folded text and a space.
func appendFolded(to []byte, text string) []byte {
	space := true
	for _, r := range text {
		switch {
		case r > ' ' && r < utf8.RuneSelf:
			if 'A' <= r && r <= 'Z' {
				r += 'a' - 'A'
			}
			to, space = append(to, byte(r)), false
		case r <= ' ' || unicode.IsSpace(r):
			if !space {
				to, space = append(to, ' '), true
			}
		case r == '‘' || r == '’':
			to, space = append(to, '\''), false
		case r == '“' || r == '”':
			to, space = append(to, '"'), false
		case !unicode.In(r, unicode.Cf, unicode.Co): // soft hyphens, direction marks, icon glyphs
			to, space = utf8.AppendRune(to, unicode.ToLower(r)), false
		}
	}
	if !space {
		to = append(to, ' ')
	}
	return to
}

// excerpt returns the part of a long text that holds the folded words.
func excerpt(text, words string) string {
	const lead = 80
	at := strings.Index(strings.ToLower(text), words)
	if len(text) <= maxProse || at < lead || at > len(text) {
		return text
	}
	for at -= lead; at > 0 && !utf8.RuneStart(text[at]); {
		at--
	}
	return "…" + text[at:]
}

// prose returns the first words at and below n, other than those below skip.
func prose(n, skip *Node, pieces int) []string {
	var found []string
	budget := 20 * pieces
	var visit func(*Node)
	visit = func(n *Node) {
		if budget--; n == skip || budget < 0 {
			return
		}
		if n.Name != "" && (!isControl(n.Role) || n.Role == "link") {
			found = append(found, clip(n.Name, maxName))
		}
		for _, c := range n.Children {
			if len(found) >= pieces || budget < 0 {
				return
			}
			visit(c)
		}
	}
	visit(n)
	return found
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}
