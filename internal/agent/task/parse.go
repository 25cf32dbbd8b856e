package task

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/tool"
)

type node = yamlfile.Node

type parser struct {
	task  *Task
	tools []tool.Contract
	kept  []string // by the steps so far of the list being read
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
		if value.LineComment != "" && value.Tag == "!!str" && (strings.Contains(value.Value, " ") || !strings.ContainsAny(value.Value, "./")) { // prose, and no address
			return yamlfile.CutShort(p.task.File, value)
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
	for key, value := range yamlfile.Pairs(n) {
		if empty(value) && value.Value == "~" {
			return p.errorf(value, "in YAML, ~ means nothing. Write '~' for your home folder, or leave out %s.", key.Value)
		}
	}
	if err := yamlfile.DecodeNode(p.task.File, n, (*grants)(&p.task.Grants)); err != nil {
		return err
	}
	return p.references(n)
}

// references checks every use of a variable under n.
func (p *parser) references(n *node) error {
	_, err := expand(n.Value, func(name, filter string, _ int) (string, error) {
		known := slices.Concat(p.task.VarNames(), p.kept)
		if _, ok := match(name, known); !ok {
			if near := yamlfile.Suggest(name, known); near != "" {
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
	p.kept = nil
	for i := range nodes {
		if err := p.references(&nodes[i]); err != nil {
			return nil, err
		}
		step, err := p.step(&nodes[i])
		if err != nil {
			return nil, err
		}
		step.late = uses(&nodes[i], p.kept)
		steps = append(steps, step)
		for _, k := range step.keep {
			p.kept = append(p.kept, k.name)
		}
	}
	return steps, nil
}

// options are the keys of a step that are not its tool's.
var options = []string{"name", "optional", "unchecked", "keep"}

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
	} else if !empty(value) || value.Value != "" && value.Value != "null" { // ~ and NULL are text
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
		case option == "keep":
			step.keep, err = p.keepers(value)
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
	if step.Optional && len(step.keep) > 0 {
		return Step{}, p.errorf(head, "a step that may be skipped has no reply to keep from. Remove optional or keep.")
	}
	schema := *c.Input
	if c.Name == "finish" {
		schema.Required = nil // the task's name is its summary
	}
	step.Call.Args, err = p.object(c.Name, args, &schema)
	return step, err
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
		finish.late = uses(expect, p.kept)
		t.Finish = []Step{finish}
	case t.Steps[last].Call.Tool == "finish":
		maps.Copy(finish.Call.Args, t.Steps[last].Call.Args)
		finish.Line, finish.late = t.Steps[last].Line, t.Steps[last].late
		t.Steps, t.Finish = t.Steps[:last], []Step{finish}
	}
	for _, step := range slices.Concat(t.Setup, t.Steps, t.Readback) {
		if step.Call.Tool == "finish" {
			return p.errorf(&node{Line: step.Line}, "finish ends the run. Make it the last step, or use the task's own expect, but not both.")
		}
	}
	return nil
}
