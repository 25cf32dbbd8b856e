package yamlfile

import (
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/belay-host/belay/internal/text/plaintext"
	"github.com/belay-host/belay/tool"
)

// stated is a comment in a file's first two lines, as Python and Emacs have it.
var stated = regexp.MustCompile(`(?i)^(?:.*\n)?[ \t]*#.*coding[:=][ \t]*([\w-]+)`)

// Text returns a text file as UTF-8 with no byte order mark and with \n ending
// its lines. A file that is not UTF-8 may state its encoding in a comment.
func Text(name string, data []byte) (string, error) {
	encoding := ""
	if m := stated.FindSubmatch(data[:min(len(data), 1024)]); m != nil && !utf8.Valid(data) {
		encoding = string(m[1])
	}
	text, _, err := TextIn(name, data, encoding, `start it with a line such as "# encoding: windows-1251"`)
	return text, err
}

// TextIn is [Text] for a file whose encoding is stated elsewhere, or is "". How
// tells the person how to state one.
func TextIn(name string, data []byte, encoding, how string) (string, plaintext.Encoding, error) {
	e, err := plaintext.Detect(data, encoding)
	switch {
	case errors.Is(err, plaintext.ErrBinary):
		return "", e, Errorf(name, 0, "is not a text file. Save it as plain text, in UTF-8.")
	case errors.Is(err, plaintext.ErrUnknown):
		return "", e, Errorf(name, lineOfInvalid(string(data)), "is not UTF-8, and its encoding cannot be told. Save it as UTF-8, or %s.", how)
	case err != nil:
		return "", e, Errorf(name, 0, "%s", tool.ReplyTo(err).Summary)
	}
	text := strings.TrimRight(strings.TrimLeft(e.Decode(data), "\ufeff"), "\x1a")
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) || e != plaintext.UTF8 && strings.ContainsRune(text, utf8.RuneError) {
		return "", e, Errorf(name, lineOfInvalid(text), "is not in the encoding %s. Save it as UTF-8, or %s.", e.Name, how)
	}
	return strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(text), e, nil
}

func lineOfInvalid(text string) Line {
	return Line(1 + strings.Count(text[:max(0, strings.IndexRune(text, utf8.RuneError))], "\n"))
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
