// Package spelling finds a value in text however that text escapes it.
//
// Encoders disagree on which characters to escape and how, so a value has too
// many encodings to list. Each character has few. A [Pattern] is the list of
// its characters' spellings, and matches any mix of them.
package spelling

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Pattern holds, for each character of a value, the ways to write it.
type Pattern [][]string

// Patterns returns the patterns of value itself, of its base64 at each
// alignment in a longer message, and of its hexadecimal.
func Patterns(value string) []Pattern {
	digits := hex.EncodeToString([]byte(value))
	forms := []string{value, norm.NFC.String(value), norm.NFD.String(value), digits, strings.ToUpper(digits)}
	for _, enc := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		whole := enc.EncodeToString([]byte(value))
		forms = append(forms, whole, strings.TrimRight(whole, "="))
		for shift := range 3 {
			// Only the digits that no neighbouring byte has a share in.
			text := enc.EncodeToString(append(make([]byte, shift), value...))
			if core := text[(shift*8+5)/6 : (shift+len(value))*8/6]; len(core) >= 6 {
				forms = append(forms, core)
			}
		}
	}
	slices.Sort(forms)
	known := map[string][]string{}
	var patterns []Pattern
	for _, form := range slices.Compact(forms) {
		var p Pattern
		for form != "" {
			_, size := utf8.DecodeRuneInString(form)
			char := form[:size]
			if known[char] == nil {
				known[char] = spell(char)
			}
			p, form = append(p, known[char]), form[size:]
		}
		patterns = append(patterns, p)
	}
	return patterns
}

// Match returns the length of the longest match at the start of text, or 0.
// open reports that text ended where a match could have gone on.
func (p Pattern) Match(text string) (length int, open bool) {
	var a, b [8]int
	ends, next := append(a[:0], 0), b[:0]
	for _, spellings := range p {
		for _, at := range ends {
			rest := text[at:]
			if rest == "" {
				open = true
				continue
			}
			for _, s := range spellings {
				switch {
				case s[0] != rest[0]:
				case strings.HasPrefix(rest, s):
					if !slices.Contains(next, at+len(s)) {
						next = append(next, at+len(s))
					}
				case strings.HasPrefix(s, rest):
					open = true
				}
			}
		}
		if len(next) == 0 {
			return 0, open
		}
		ends, next = next, ends[:0]
	}
	return slices.Max(ends), open
}

// Starts returns every pair of bytes that a match can begin with.
func (p Pattern) Starts() []uint16 {
	var pairs []uint16
	for _, first := range p[0] {
		if len(first) > 1 {
			pairs = append(pairs, Pair(first))
		} else if len(p) > 1 {
			for _, second := range p[1] {
				pairs = append(pairs, Pair(first+second))
			}
		}
	}
	slices.Sort(pairs)
	return slices.Compact(pairs)
}

// Pair returns the first two bytes of text as one number.
func Pair(text string) uint16 { return uint16(text[0])<<8 | uint16(text[1]) }

// spell returns the spellings of one character: escaped once, then again (a URL
// in a page, a page in JSON), then once more as JSON, as the ledger stores it.
func spell(char string) []string {
	all := escapes(char)
	for _, s := range slices.Clone(all) {
		all = append(all, url.QueryEscape(s), html.EscapeString(s), quote(s), strings.ReplaceAll(s, `\`, `\\`))
	}
	for _, s := range slices.Clone(all) {
		if utf8.ValidString(s) {
			all = append(all, quote(s))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func escapes(char string) []string {
	all := []string{char}
	r, _ := utf8.DecodeRuneInString(char)
	for _, x := range []string{"x", "X"} {
		var percent, bytes, units string
		for _, b := range []byte(char) {
			percent += fmt.Sprintf("%%%02"+x, b)
			bytes += fmt.Sprintf(`\x%02`+x, b)
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			units += fmt.Sprintf(`\u%04`+x, unit)
		}
		all = append(all, percent, bytes, units, fmt.Sprintf("&#x%"+x+";", r), fmt.Sprintf("&#x%04"+x+";", r))
		if r >= 0x80 && r <= 0xff {
			all = append(all, fmt.Sprintf("%%%02"+x, r), fmt.Sprintf(`\x%02`+x, r))
		}
	}
	all = append(all, fmt.Sprintf("&#%d;", r), fmt.Sprintf("&#%03d;", r))
	switch {
	case r == ' ':
		all = append(all, "+", "&nbsp;", "\u00a0")
	case r < ' ':
		all = append(all, quote(char))
	case r < 0x80 && strings.ContainsRune("!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~", r):
		all = append(all, `\`+char) // JSON, Markdown, the shell
	case r >= 0x80 && r <= 0xff:
		var misread string // UTF-8 taken for Latin-1
		for _, b := range []byte(char) {
			misread += string(rune(b))
		}
		all = append(all, string([]byte{byte(r)}), misread)
	}
	for name := range strings.FieldsSeq(entities) {
		if entity := "&" + name + ";"; html.UnescapeString(entity) == char {
			all = append(all, entity)
		}
	}
	return all
}

func quote(s string) string {
	if !utf8.ValidString(s) {
		return s
	}
	text, _ := json.Marshal(s) // a string always marshals
	return string(text[1 : len(text)-1])
}

// entities are the names that HTML encoders write for ASCII and Latin letters.
const entities = `amp lt gt quot apos excl num dollar percnt lpar rpar ast plus comma period sol colon semi equals
quest commat lbrack bsol rsqb Hat lowbar grave lbrace vert rcub iexcl cent pound curren yen brvbar sect uml copy ordf
laquo not shy reg macr deg plusmn sup2 sup3 acute micro para middot cedil sup1 ordm raquo frac14 frac12 frac34 iquest
Agrave Aacute Acirc Atilde Auml Aring AElig Ccedil Egrave Eacute Ecirc Euml Igrave Iacute Icirc Iuml ETH Ntilde Ograve
Oacute Ocirc Otilde Ouml times Oslash Ugrave Uacute Ucirc Uuml Yacute THORN szlig agrave aacute acirc atilde auml aring
aelig ccedil egrave eacute ecirc euml igrave iacute icirc iuml eth ntilde ograve oacute ocirc otilde ouml divide oslash
ugrave uacute ucirc uuml yacute thorn yuml OElig oelig Scaron scaron Yuml euro ndash mdash lsquo rsquo ldquo rdquo`
