package yamlfile

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// source compares each value with the text that it was parsed from, to find
// where YAML dropped or changed something that its author typed as plain text.
type source struct {
	name    string
	careful bool // refuse what is only doubtful, too
	text    []rune
	starts  []int // of lines, in text
	anchors []*Node
	aliased map[*Node]bool
}

func newSource(name, text string, careful bool) *source {
	s := &source{name: name, careful: careful, text: []rune(text), starts: []int{0}, aliased: map[*Node]bool{}}
	for i, r := range s.text {
		if strings.ContainsRune("\n\u0085\u2028\u2029", r) {
			s.starts = append(s.starts, i+1)
		}
	}
	return s
}

// at returns the text from where n starts, as far as a check looks.
func (s *source) at(n *Node) string {
	start := min(len(s.text), s.starts[min(max(n.Line, 1), len(s.starts))-1]+max(n.Column, 1)-1)
	return string(s.text[start:min(len(s.text), start+2*len(n.Value)+100)])
}

func (s *source) errorf(n *Node, format string, args ...any) error {
	return Errorf(s.name, Line(n.Line), format, args...)
}

func (s *source) check(top *Node) error {
	if err := s.walk(top); err != nil || !s.careful {
		return err
	}
	if i := slices.IndexFunc(s.anchors, func(n *Node) bool { return !s.aliased[n] }); i >= 0 {
		return s.errorf(s.anchors[i], "&%s would be read as a YAML anchor and dropped. Put quotes around the value.", s.anchors[i].Anchor)
	}
	return nil
}

var (
	ownTags     = strings.Fields("!!str !!int !!float !!bool !!null !!seq !!map !!merge !!timestamp !!binary")
	loneBang    = regexp.MustCompile(`^!(\s|$)`) // a tag of which the parser leaves no trace
	windowsPath = regexp.MustCompile(`^"[C-H]:\\[a-zA-Z0]`)
	number      = regexp.MustCompile(`^# ?\d`)
)

func (s *source) walk(n *Node) error {
	const dropped = "%s would be read as a YAML tag and dropped. Put quotes around the value."
	typed, block := s.at(n), n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0
	n.LineComment, s.aliased[n.Alias] = "", true
	switch {
	case n.Style&yaml.TaggedStyle != 0 && !slices.Contains(ownTags, n.Tag):
		return s.errorf(n, dropped, n.Tag)
	case loneBang.MatchString(typed):
		return s.errorf(n, dropped, "!")
	case !s.careful || n.Kind != yaml.ScalarNode:
	case block && n.Value == "":
		return s.errorf(n, "a | or > starts a block of text, and this one is empty. Put quotes around the value.")
	case windowsPath.MatchString(typed):
		return s.errorf(n, `in double quotes, a backslash changes the letter after it. Use single quotes around a path.`)
	case n.Anchor != "" && !block:
		s.anchors = append(s.anchors, n)
	case n.Style == 0:
		return s.plain(n, typed)
	}
	for key, value := range Pairs(n) {
		if s.careful && n.Style == yaml.FlowStyle && key.Style == 0 && isNull(value) && !strings.HasPrefix(strings.TrimSpace(strings.TrimPrefix(s.at(key), key.Value)), ":") {
			return s.errorf(key, "%.60q has no value. Put quotes around text that holds a comma or starts with {.", key.Value)
		}
	}
	for _, child := range n.Content {
		if err := s.walk(child); err != nil {
			return err
		}
	}
	return nil
}

// plain checks a value with no quotes. Two spaces before a # make it a comment
// for sure; after one, it is refused if it reads as the rest of the value.
func (s *source) plain(n *Node, typed string) error {
	words := strings.Fields(n.Value)
	for _, word := range words {
		next := strings.TrimLeftFunc(typed, unicode.IsSpace)
		if word == "-" && strings.Contains(typed[:len(typed)-len(next)], "\n") {
			return s.errorf(n, "the next line is indented so far that it would be part of this value. Line up the dashes of a list.")
		}
		typed = strings.TrimPrefix(next, word)
	}
	comment, _, _ := strings.Cut(strings.TrimPrefix(typed, " "), "\n")
	if !strings.HasPrefix(comment, "#") {
		return nil
	}
	n.LineComment = comment
	glued := len(comment) > 1 && comment[1] != ' '
	if n.Tag == "!!str" && (number.MatchString(comment) || strings.Count(n.Value, `"`)%2 == 1) || glued && len(words) != 1 {
		return CutShort(s.name, n)
	}
	return nil
}

// CutShort is the refusal of a value whose LineComment may be the rest of it.
func CutShort(name string, n *Node) error {
	return Errorf(name, Line(n.Line), "the # starts a comment, so the value would be only %.60q. Put single quotes around the whole value or, if it is a comment, two spaces before the #.", n.Value)
}
