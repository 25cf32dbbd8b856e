package screen

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

const maxName = 120 // characters of a name in a line

// quote returns untrusted text as one quoted line of at most limit characters.
func quote(text string, limit int) string {
	return strconv.QuoteToGraphic(clip(text, limit))
}

func clip(text string, limit int) string {
	if len(text) <= limit || utf8.RuneCountInString(text) <= limit {
		return text
	}
	return string([]rune(text)[:limit]) + "…"
}

// fold returns text as it is compared: in lower case, with single spaces.
func fold(text string) string {
	return strings.ToLower(strings.Join(strings.Fields(text), " "))
}
