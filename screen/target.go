package screen

import (
	"fmt"
	"image"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/belay-host/belay/tool"
)

// Target is how an agent names an element: by ref, by role and name, or by a
// point of the last screenshot.
type Target struct {
	Ref   string
	Role  string // empty matches any role
	Name  string // empty matches any name
	Nth   int    // which of several matches, from 1; zero needs there to be just one
	Point *image.Point
}

const maxTarget = 2000 // bytes

var (
	refPattern   = regexp.MustCompile(`(?i)^(?:@|ref=)?(e[0-9]{1,12})$`)
	linePattern  = regexp.MustCompile(`\[ref=(e[0-9]{1,12})\][^"]*$`)
	pointPattern = regexp.MustCompile(`^@\s*\(?([0-9]{1,6})(?:\.[0-9]*)?\s*[, ]\s*([0-9]{1,6})(?:\.[0-9]*)?\)?$`)
	namePattern  = regexp.MustCompile(`(?s)^(?:-\s*)?([A-Za-z][A-Za-z-]*)?\s*(".*"|'.*'|“.*”)$`)
	nthPattern   = regexp.MustCompile(`(?s)^(.*\S)\s+#([1-9][0-9]{0,5})$`)
)

// ParseTarget reads `e12`, `button "Save"`, `"Save"`, `button "Edit" #2`, a
// role alone or `@412,230`. Any other words are taken as a name.
func ParseTarget(text string) (Target, error) {
	const forms = `Give a ref (e12), a role and name (button "Save") or a point of the last screenshot (@412,230).`
	text = strings.TrimSpace(text)
	switch {
	case text == "":
		return Target{}, tool.Fail("bad_target", "the target is empty. %s", forms)
	case len(text) > maxTarget || !utf8.ValidString(text):
		return Target{}, tool.Fail("bad_target", "a target is UTF-8 text of at most %d bytes. %s", maxTarget, forms)
	}
	for _, pattern := range []*regexp.Regexp{refPattern, linePattern} {
		if m := pattern.FindStringSubmatch(text); m != nil {
			return Target{Ref: strings.ToLower(m[1])}, nil
		}
	}
	if m := pointPattern.FindStringSubmatch(text); m != nil {
		x, _ := strconv.Atoi(m[1]) // the pattern allows six digits at most
		y, _ := strconv.Atoi(m[2])
		return Target{Point: &image.Point{X: x, Y: y}}, nil
	}
	if text[0] == '@' {
		return Target{}, tool.Fail("bad_target", "%s is no point. %s", quote(text, maxName), forms)
	}
	if m := nthPattern.FindStringSubmatch(text); m != nil {
		if t, ok := parseNamed(m[1]); ok {
			t.Nth, _ = strconv.Atoi(m[2])
			return t, nil
		}
	}
	if t, ok := parseNamed(text); ok {
		return t, nil
	}
	if strings.Contains(text, `"`) {
		return Target{}, tool.Fail("bad_target", "%s is not a role and a quoted name. %s", quote(text, maxName), forms)
	}
	return Target{Name: text}, nil
}

func parseNamed(text string) (Target, bool) {
	if isRole(text) {
		return Target{Role: text}, true
	}
	m := namePattern.FindStringSubmatch(text)
	if m == nil {
		return Target{}, false
	}
	name, err := strconv.Unquote(m[2])
	if err != nil || m[2][0] != '"' || !utf8.ValidString(name) {
		runes := []rune(m[2])
		name = string(runes[1 : len(runes)-1])
	}
	t := Target{Role: strings.ToLower(m[1]), Name: name}
	return t, name != "" || isRole(t.Role)
}

// String returns the target in the form that [ParseTarget] reads.
func (t Target) String() string {
	switch {
	case t.Ref != "":
		return t.Ref
	case t.Point != nil:
		return fmt.Sprintf("@%d,%d", t.Point.X, t.Point.Y)
	}
	text := t.Role
	if t.Name != "" {
		text = strings.TrimLeft(text+" "+strconv.Quote(t.Name), " ")
	}
	if t.Nth > 0 {
		text += " #" + strconv.Itoa(t.Nth)
	}
	return text
}
