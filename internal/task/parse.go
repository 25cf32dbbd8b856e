package task

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/belay-host/belay/internal/catalog"
	"github.com/belay-host/belay/internal/yamlfile"
	"github.com/belay-host/belay/tool"
)

type node = yamlfile.Node

type parser struct {
	task  *Task
	tools []tool.Contract
}

func (p *parser) errorf(n *node, format string, args ...any) error {
	return yamlfile.Errorf(p.task.File, yamlfile.Line(n.Line), format, args...)
}

func empty(n *node) bool { return n.Kind == 0 || n.Tag == "!!null" }

// hint ends a message about a word that is none of known.
func hint(word string, known []string) string {
	if near := yamlfile.Suggest(word, known); near != "" {
		return fmt.Sprintf("Did you mean %q?", near)
	}
	if len(known) == 0 {
		return "There are none."
	}
	return "Use one of: " + strings.Join(known, ", ") + "."
}

// match returns the known word that word is, whatever its case and separators.
func match(word string, known []string) (string, bool) {
	i := slices.IndexFunc(known, func(k string) bool { return yamlfile.Fold(k) == yamlfile.Fold(word) })
	if i < 0 {
		return "", false
	}
	return known[i], true
}

func (p *parser) vars(n *node) error {
	if !empty(n) && n.Kind != yaml.MappingNode {
		return p.errorf(n, `vars must be lines of "name: default". Leave out the default of one that must be given.`)
	}
	for key, value := range yamlfile.Pairs(n) {
		if !varName.MatchString(key.Value) {
			return p.errorf(key, "%.60q cannot name a variable. Use letters, digits, _ and -.", key.Value)
		}
		if first, ok := match(key.Value, p.task.VarNames()); ok {
			return p.errorf(key, "the variable %q is already declared, as %q. Keep one.", key.Value, first)
		}
		if value.Kind != yaml.ScalarNode {
			return p.errorf(value, "the default of %q must be one value. Put quotes around it.", key.Value)
		}
		v := Var{Name: key.Value}
		if !empty(value) {
			v.Default = &value.Value
		}
		p.task.Vars = append(p.task.Vars, v)
	}
	return nil
}

func (p *parser) grants(n *node) error {
	if empty(n) {
		return nil
	}
	if err := yamlfile.DecodeNode(p.task.File, n, (*grants)(&p.task.Grants)); err != nil {
		return err
	}
	return p.references(n)
}

// references checks every use of a variable under n.
func (p *parser) references(n *node) error {
	_, err := expand(n.Value, func(name, filter string, _ int) (string, error) {
		if _, ok := match(name, p.task.VarNames()); !ok {
			if near := yamlfile.Suggest(name, p.task.VarNames()); near != "" {
				return "", fmt.Errorf("no variable is named %.60q. Did you mean %q?", name, near)
			}
			return "", fmt.Errorf("no variable is named %.60q. Declare it under vars, or write $${ for a literal ${", name)
		}
		return applyFilter(filter, "")
	})
	if err != nil {
		return p.errorf(n, "%v", err)
	}
	for _, child := range n.Content {
		if err := p.references(child); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) toolNames() []string {
	names := make([]string, len(p.tools))
	for i, c := range p.tools {
		names[i] = c.Name
	}
	return names
}

func (p *parser) contract(name string) (tool.Contract, bool) {
	name, ok := match(name, p.toolNames())
	if !ok {
		return tool.Contract{}, false
	}
	return p.tools[slices.Index(p.toolNames(), name)], true
}

func (p *parser) steps(nodes []node) ([]Step, error) {
	if len(nodes) > MaxSteps {
		return nil, p.errorf(&nodes[MaxSteps], "a task has at most %d steps. Split it, or use --each.", MaxSteps)
	}
	var steps []Step
	for i := range nodes {
		if err := p.references(&nodes[i]); err != nil {
			return nil, err
		}
		step, err := p.step(&nodes[i])
		if err != nil {
			return nil, err
		}
		steps = append(steps, step)
	}
	return steps, nil
}

// options are the keys of a step that are not its tool's.
var options = []string{"name", "optional", "unchecked"}

// head returns the key that names a step's tool, and its value.
func (p *parser) head(n *node) (tool.Contract, *node, *node, error) {
	if n.Kind == yaml.ScalarNode {
		n = &node{Kind: yaml.MappingNode, Content: []*node{n, {}}}
	}
	if n.Kind != yaml.MappingNode || len(n.Content) == 0 {
		return tool.Contract{}, nil, nil, p.errorf(n, `a step names a tool, as in "- open: https://example.com".`)
	}
	for key, value := range yamlfile.Pairs(n) {
		if c, ok := p.contract(key.Value); ok {
			return c, key, value, nil
		}
	}
	first := n.Content[0]
	for key, value := range yamlfile.Pairs(n) {
		if yamlfile.Fold(key.Value) == "expect" && len(n.Content) == 2 {
			if c, ok := p.contract("wait"); ok { // a bare expectation
				return c, key, &node{Kind: yaml.MappingNode, Content: []*node{key, value}}, nil
			}
		}
		if _, isOption := match(key.Value, options); !isOption {
			first = key
			break
		}
	}
	word, _, _ := strings.Cut(strings.ReplaceAll(first.Value, ":", " "), " ")
	if _, ok := p.contract(word); ok {
		return tool.Contract{}, nil, nil, p.errorf(first, `put a colon and a space after %q.`, word)
	}
	return tool.Contract{}, nil, nil, p.errorf(first, "no tool is named %.60q. %s", first.Value, hint(word, p.toolNames()))
}

func (p *parser) step(n *node) (Step, error) {
	c, head, value, err := p.head(n)
	if err != nil {
		return Step{}, err
	}
	step := Step{Call: tool.Call{Tool: c.Name}, Line: head.Line, schema: c.Input}
	args := &node{Kind: yaml.MappingNode, Line: head.Line}
	if value.Kind == yaml.MappingNode {
		args.Content = slices.Clone(value.Content)
	} else if !empty(value) {
		args.Content = []*node{{Kind: yaml.ScalarNode, Value: mainArgument(c, value), Line: head.Line}, value}
	}
	for key, value := range yamlfile.Pairs(n) {
		option, _ := match(key.Value, options)
		_, isArgument := c.Input.Properties[option]
		switch {
		case key == head:
		case option == "name" && !isArgument:
			err = yamlfile.DecodeNode(p.task.File, value, &step.Name)
		case option == "optional":
			err = yamlfile.DecodeNode(p.task.File, value, &step.Optional)
		case option == "unchecked":
			err = yamlfile.DecodeNode(p.task.File, value, &step.Unchecked)
		default:
			args.Content = append(args.Content, key, value)
		}
		if err != nil {
			return Step{}, err
		}
	}
	if c.Name == "batch" {
		return Step{}, p.errorf(head, "a task is a batch already. List its steps directly.")
	}
	schema := *c.Input
	if c.Name == "finish" {
		schema.Required = nil // the task's name is its summary
	}
	step.Call.Args, err = p.object(c.Name, args, &schema)
	return step, err
}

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

// value converts n to what schema asks for. Text is kept as it was typed.
func (p *parser) value(what string, n *node, schema *tool.Schema) (any, error) {
	switch {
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
		return nil, p.errorf(n, `the quotes of %.60s are not closed, or a # cut it short. Put single quotes around the whole target.`, n.Value)
	case strings.Contains(n.Value, "${"):
		return n.Value, nil // converted once it is filled in
	}
	value, err := scalar(n.Value, schema)
	if err != nil {
		return nil, p.errorf(n, "%s: %v", what, err)
	}
	return value, nil
}

// finish makes the closing step from the task's expectation, or takes the
// author's own.
func (p *parser) finish(expect *node) error {
	t := p.task
	finish := Step{Call: tool.Call{Tool: "finish", Args: map[string]any{"summary": Escape(t.Name)}}, Line: expect.Line, Unchecked: true}
	switch last := len(t.Steps) - 1; {
	case last < 0:
		return yamlfile.Errorf(t.File, 0, `has no steps. Add "steps:" and under it, for example, "- open: https://example.com".`)
	case !empty(expect):
		err := p.references(expect)
		if err == nil {
			finish.Call.Args["expect"], err = p.value("expect", expect, expectation())
		}
		if err != nil {
			return err
		}
		t.Finish = []Step{finish}
	case t.Steps[last].Call.Tool == "finish":
		maps.Copy(finish.Call.Args, t.Steps[last].Call.Args)
		finish.Line = t.Steps[last].Line
		t.Steps, t.Finish = t.Steps[:last], []Step{finish}
	}
	for _, step := range slices.Concat(t.Setup, t.Steps, t.Readback) {
		if step.Call.Tool == "finish" {
			return p.errorf(&node{Line: step.Line}, "finish ends the run. Make it the last step, or use the task's own expect, but not both.")
		}
	}
	return nil
}
