package yamlfile

import (
	"errors"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parseFile returns the file's top value, which for an empty file is a null.
// If careful, it refuses a value that may not be what its author meant.
func parseFile(name string, data []byte, careful bool) (*Node, error) {
	if len(data) > MaxSize {
		return nil, tooLarge(name, MaxSize)
	}
	text, err := Text(name, data)
	if err != nil {
		return nil, err
	}
	text = repair(text)
	node, err := parse(name, text, careful)
	if _, tabbed := expandTabs(text, 1); err != nil && tabbed > 0 {
		return parseTabbed(name, text, careful)
	}
	return node, err
}

// parseTabbed reads a file that is indented with tabs, provided that every
// usual tab width at which it is valid gives it the same structure.
func parseTabbed(name, text string, careful bool) (*Node, error) {
	var found *Node
	var firstErr error
	for _, width := range []int{2, 4, 8} {
		expanded, line := expandTabs(text, width)
		node, err := parse(name, expanded, careful)
		switch {
		case err != nil && firstErr == nil:
			firstErr = err
		case err != nil:
		case found == nil:
			found = node
		case !sameShape(found, node):
			return nil, Errorf(name, line, "is indented with both tabs and spaces, so its nesting is unclear. Indent with spaces only.")
		}
	}
	if found == nil {
		return nil, firstErr
	}
	return found, nil
}

func sameShape(a, b *Node) bool {
	return a.Kind == b.Kind && slices.EqualFunc(a.Content, b.Content, sameShape)
}

func parse(name, text string, careful bool) (*Node, error) {
	top := &Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: 1}
	for documents := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document Node
		err := documents.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, syntaxError(name, text, err)
		}
		if len(document.Content) == 0 || isNull(document.Content[0]) {
			continue
		}
		if !isNull(top) {
			return nil, Errorf(name, Line(document.Line), "starts a second document. Remove the --- line, or use one file for each.")
		}
		top = document.Content[0]
	}
	if err := newSource(name, text, careful).check(top); err != nil {
		return nil, err
	}
	return (&resolver{name: name}).resolve(top, 0)
}

var syntaxLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

func syntaxError(name, text string, err error) error {
	cause, line := err.Error(), 0
	if m := syntaxLine.FindStringSubmatch(cause); m != nil {
		cause = cause[len(m[0]):]
		line, _ = strconv.Atoi(m[1]) // no number means no line
	}
	fix := "Check the indentation, quotes and brackets here and just above."
	switch {
	case strings.Contains(cause, "mapping values are not allowed"):
		fix = `Put quotes around a value that holds ": ", and line up keys that belong together.`
	case strings.Contains(cause, "escape"), strings.Contains(cause, "hexdecimal"):
		fix = "Use single quotes around a value that holds a backslash."
	case strings.Contains(cause, "cannot start any token"), strings.Contains(cause, "anchor"), strings.Contains(cause, "alphabetic or numeric"):
		fix = "Put quotes around a value that starts with *, &, @, % or `."
	case strings.Contains(cause, "control characters"):
		at := strings.IndexFunc(text, func(r rune) bool { return r < ' ' && r != '\n' && r != '\t' || r >= 0x7f && r < 0xa0 })
		line, fix = 1+strings.Count(text[:max(at, 0)], "\n"), "Remove the invisible character."
	}
	return Errorf(name, Line(line), "is not valid YAML: %s. %s", cause, fix)
}

// resolver copies a tree without its aliases and merge keys, within the limits.
type resolver struct {
	name  string
	nodes int
}

func (r *resolver) resolve(n *Node, depth int) (*Node, error) {
	if r.nodes++; r.nodes > MaxNodes {
		return nil, Errorf(r.name, Line(n.Line), "has more than %d values once its aliases are expanded. Make it smaller.", MaxNodes)
	}
	if depth > MaxDepth {
		return nil, Errorf(r.name, Line(n.Line), "is nested more than %d levels deep, or an alias contains itself. Flatten it.", MaxDepth)
	}
	if n.Kind == yaml.AliasNode {
		return r.resolve(n.Alias, depth+1)
	}
	out := &Node{Kind: n.Kind, Style: n.Style &^ yaml.TaggedStyle, Value: n.Value, Line: n.Line, Column: n.Column}
	if n.Kind == yaml.ScalarNode {
		out.Tag, out.LineComment = jsonTag(n), n.LineComment
		if m := curlyWhole.FindStringSubmatch(n.Value); m != nil && n.Style == 0 {
			out.Value, out.Style = m[1]+m[2], yaml.SingleQuotedStyle
		}
	}
	for _, child := range n.Content {
		resolved, err := r.resolve(child, depth+1)
		if err != nil {
			return nil, err
		}
		out.Content = append(out.Content, resolved)
	}
	if out.Kind == yaml.MappingNode {
		return out, r.merge(out)
	}
	return out, nil
}

// jsonTag makes text of every scalar that JSON would not give back as it was typed.
func jsonTag(n *Node) string {
	number, err := strconv.ParseFloat(n.Value, 64)
	switch {
	case n.Style == 0 && (n.Tag == "!!null" || n.Tag == "!!bool"):
		return n.Tag
	case (n.Tag == "!!int" || n.Tag == "!!float") && err == nil && math.Abs(number) <= 1<<53 && strconv.FormatFloat(number, 'f', -1, 64) == n.Value:
		return "!!float"
	}
	return "!!str"
}

// merge checks a mapping's keys and replaces << with the pairs it brings.
func (r *resolver) merge(n *Node) error {
	var pairs, sources []*Node
	seen := map[string]int{}
	for key, value := range Pairs(n) {
		switch first, repeated := seen[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			return Errorf(r.name, Line(key.Line), "has a list or mapping as a key. Put quotes around a value that starts with { or [.")
		case key.Value == "<<" && key.Style == 0:
			sources = append(sources, items(value)...)
		case repeated:
			return Errorf(r.name, Line(key.Line), "%q is already set on line %d. Keep one.", key.Value, first)
		default:
			seen[key.Value], key.Tag = key.Line, "!!str"
			pairs = append(pairs, key, value)
		}
	}
	for _, source := range sources {
		if source.Kind != yaml.MappingNode {
			return Errorf(r.name, Line(source.Line), "<< can only merge a mapping.")
		}
		for key, value := range Pairs(source) {
			if _, set := seen[key.Value]; !set {
				seen[key.Value] = key.Line
				pairs = append(pairs, key, value)
			}
		}
	}
	if n.Content = pairs; len(seen) > maxKeys {
		return Errorf(r.name, Line(n.Line), "has a mapping of more than %d keys. Make it smaller.", maxKeys)
	}
	return nil
}

func isNull(n *Node) bool {
	return n == nil || n.Kind == 0 || n.Kind == yaml.ScalarNode && n.Tag == "!!null"
}

// items returns a list's items, or a lone value as a list of one.
func items(n *Node) []*Node {
	if n.Kind == yaml.SequenceNode {
		return n.Content
	}
	return []*Node{n}
}
