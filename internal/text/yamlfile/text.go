package yamlfile

import (
	"bytes"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// Text returns a text file as UTF-8 with no byte order mark and with \n ending
// its lines. It reads UTF-8, UTF-16 and, failing those, Windows-1252.
func Text(name string, data []byte) (string, error) {
	if from := encodingOf(data); from != nil {
		decoded, err := from.NewDecoder().Bytes(data)
		if err != nil {
			return "", Errorf(name, 0, "is in an unknown encoding. Save it as UTF-8.")
		}
		data = decoded
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return "", Errorf(name, 0, "is not a text file. Save it as plain text, in UTF-8.")
	}
	text := strings.TrimRight(strings.TrimLeft(string(data), "\ufeff"), "\x1a")
	if !utf8.ValidString(text) {
		line := 1 + strings.Count(text[:firstInvalid(text)], "\n")
		return "", Errorf(name, Line(line), "mixes UTF-8 with another encoding. Save it as UTF-8.")
	}
	return strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(text), nil
}

// encodingOf returns nil for UTF-8.
func encodingOf(data []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), len(data) > 1 && data[0] != 0 && data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), len(data) > 1 && data[0] == 0 && data[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case utf8.Valid(data), bytes.ContainsFunc(data, func(r rune) bool { return r >= utf8.RuneSelf && r != utf8.RuneError }):
		return nil
	}
	return charmap.Windows1252
}

func firstInvalid(text string) int {
	return max(0, strings.IndexRune(text, utf8.RuneError))
}

var (
	blockStart = regexp.MustCompile(`(^|:|-)[ \t]+(?:[&!]\S+[ \t]+)*[|>][-+0-9]{0,2}[ \t]*(#.*)?$`)
	keyPrefix  = `^([ \t]*(?:-[ \t]+)*(?:[^\s:#"'“‘][^:#]*:[ \t]+)?)`
	curlyValue = regexp.MustCompile(keyPrefix + `(?:[“„”]([^“”„]*)[”“]|‘([^‘]*)’)[ \t]*(#.*)?$`)
	curlyWhole = regexp.MustCompile(`^(?:[“„”]([^“”„]*)[”“]|‘([^‘]*)’)$`)
	pastedGap  = regexp.MustCompile(`^([ \t]*(?:-|[^:#"']+:))\x{a0}`)
	dashTab    = regexp.MustCompile(`^([ \t]*-)\t`)
)

// repair undoes what word processors and web pages do to pasted YAML. It keeps
// the line numbers, and the text of block scalars.
func repair(text string) string {
	lines := strings.Split(text, "\n")
	unfence(lines)
	block := -1 // the indentation of the key whose block scalar this is
	for i, line := range lines {
		body := strings.TrimLeft(line, " \t\u00a0")
		indent := strings.ReplaceAll(line[:len(line)-len(body)], "\u00a0", " ")
		line = indent + body
		depth := len(indent) + 3*strings.Count(indent, "\t")
		if block >= 0 && (body == "" || depth > block) {
			lines[i] = line
			continue
		}
		block = -1
		switch {
		case body == "":
			line = ""
		case body[0] == '#':
			line = body
		case strings.ContainsAny(body, "\t\u00a0“„”‘"):
			line = requote(dashTab.ReplaceAllString(pastedGap.ReplaceAllString(line, "$1 "), "$1 "))
		}
		if strings.ContainsAny(body, "|>") && blockStart.MatchString(line) {
			block = depth
			if strings.HasPrefix(body, "- ") && strings.Contains(body, ":") {
				block += len("- ")
			}
		}
		lines[i] = line
	}
	return strings.Join(lines, "\n")
}

// unfence blanks a Markdown code fence around the whole file.
func unfence(lines []string) {
	first, last := 0, len(lines)-1
	for first < last && strings.TrimSpace(lines[first]) == "" {
		first++
	}
	for first < last && strings.TrimSpace(lines[last]) == "" {
		last--
	}
	if first < last && strings.HasPrefix(lines[first], "```") && strings.TrimSpace(lines[last]) == "```" {
		lines[first], lines[last] = "", ""
	}
}

// requote turns curly quotes around a line's whole value into real ones, so
// that a colon or a # between them stays text.
func requote(line string) string {
	m := curlyValue.FindStringSubmatch(line)
	if m == nil {
		return line
	}
	return m[1] + "'" + strings.ReplaceAll(m[2]+m[3], "'", "''") + "'"
}

// expandTabs replaces the tabs that indent lines, and returns the first such line.
func expandTabs(text string, width int) (expanded string, first Line) {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		body := strings.TrimLeft(line, " \t")
		indent := line[:len(line)-len(body)]
		if !strings.Contains(indent, "\t") {
			continue
		}
		if first == 0 {
			first = Line(i + 1)
		}
		lines[i] = strings.ReplaceAll(indent, "\t", strings.Repeat(" ", width)) + body
	}
	return strings.Join(lines, "\n"), first
}
