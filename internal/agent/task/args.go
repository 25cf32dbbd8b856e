package task

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/belay-host/belay/internal/run/catalog"
	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/tool"
)

// mainArgument is the argument that "TOOL: VALUE" sets.
func mainArgument(c tool.Contract, value *node) string {
	if _, ok := c.Input.Properties["argv"]; ok && value.Kind == yaml.SequenceNode {
		return "argv"
	}
	if c.Name == "wait" { // a task has no approval's id to give
		return "expect"
	}
	if t, err := catalog.Find(c.Name); err == nil && len(t.Positional) > 0 {
		if c.Name == "shell" {
			return "command"
		}
		return t.Positional[0]
	}
	return value.Value
}

// expectation is the shape of [tool.Expect], which the contracts leave open to
// keep the tool list short.
func expectation() *tool.Schema {
	text := &tool.Schema{Type: "string"}
	return &tool.Schema{Type: "object", Properties: map[string]*tool.Schema{"text": text, "gone": text, "url": text, "title": text, "value": text}}
}

func (p *parser) object(what string, n *node, schema *tool.Schema) (map[string]any, error) {
	known := slices.Sorted(maps.Keys(schema.Properties))
	object := map[string]any{}
	for key, value := range yamlfile.Pairs(n) {
		name, ok := match(key.Value, known)
		if _, isTool := p.contract(key.Value); !ok && isTool && what != "expect" {
			return nil, p.errorf(key, "a step has one tool. Start a new one with \"- %s:\".", key.Value)
		}
		if !ok {
			return nil, p.errorf(key, "%s takes no %.60q. %s", what, key.Value, hint(key.Value, known))
		}
		if _, repeated := object[name]; repeated {
			return nil, p.errorf(key, "%q of %s is set twice. Keep one.", name, what)
		}
		if empty(value) && value.Value == "" {
			return nil, p.errorf(key, `%q has no value. Write "" for empty text, and put quotes around text that starts with #.`, name)
		}
		var err error
		if object[name], err = p.value(name, value, schema.Properties[name]); err != nil {
			return nil, err
		}
	}
	for _, name := range schema.Required {
		if _, ok := object[name]; !ok {
			return nil, p.errorf(n, "%s needs %q.", what, name)
		}
	}
	return object, nil
}

// freeText are the arguments that hold prose, in which a # may well be meant.
var freeText = []string{"text", "value", "values", "old", "new", "expect", "gone", "title", "summary", "search"}

// value converts n to what schema asks for. Text is kept as it was typed.
func (p *parser) value(what string, n *node, schema *tool.Schema) (any, error) {
	switch {
	case n.LineComment != "" && slices.Contains(freeText, what):
		return nil, yamlfile.CutShort(p.task.File, n)
	case schema == nil:
		return yamlfile.Value(n), nil
	case schema.Type == "array":
		items := []*node{n}
		if n.Kind == yaml.SequenceNode {
			items = n.Content
		}
		list := make([]any, len(items))
		for i, item := range items {
			var err error
			if list[i], err = p.value(what, item, schema.Items); err != nil {
				return nil, err
			}
		}
		return list, nil
	case what == "expect" && n.Kind == yaml.ScalarNode:
		return map[string]any{"text": n.Value}, nil
	case what == "expect" && n.Kind == yaml.MappingNode:
		return p.object(what, n, expectation())
	case schema.Type == "object" && n.Kind != yaml.MappingNode:
		return nil, p.errorf(n, `%s must be lines of "key: value".`, what)
	case schema.Type == "object" && len(schema.Properties) == 0:
		return yamlfile.Value(n), nil
	case schema.Type == "object":
		return p.object(what, n, schema)
	case n.Kind != yaml.ScalarNode:
		return nil, p.errorf(n, `%s must be one value. Put single quotes around text that holds ": " or starts with [ or {.`, what)
	case what == "target" && n.Style == 0 && strings.Count(n.Value, `"`) == 1:
		return nil, p.errorf(n, `the quotes of %.60s are not closed. Put single quotes around the whole target.`, n.Value)
	case strings.Contains(n.Value, "${"):
		return n.Value, nil // converted once it is filled in
	}
	value, err := scalar(n.Value, schema)
	if err != nil {
		return nil, p.errorf(n, "%s: %v", what, err)
	}
	return value, nil
}
