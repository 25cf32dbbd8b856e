// Package inert makes text from pages, files and agents safe to print in a
// terminal: it can move no cursor, set no title and reorder no line.
package inert

import (
	"strconv"
	"strings"
	"unicode"
)

// Text escapes control and direction characters, and keeps line ends and tabs.
func Text(s string) string { return escape(strings.ReplaceAll(s, "\r\n", "\n"), "\n\t") }

// Line escapes line ends and tabs too.
func Line(s string) string { return escape(s, "") }

func escape(s, keep string) string {
	var b strings.Builder
	for _, r := range s {
		active := unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
		if active && !strings.ContainsRune(keep, r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
