package export

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/belay-host/belay/internal/agent/task"
	"github.com/belay-host/belay/internal/run/catalog"
)

// writer builds YAML whose keys keep their order.
type writer struct{ err error }

func mapping() *yaml.Node { return &yaml.Node{Kind: yaml.MappingNode} }

// node returns a value as YAML. Text that a terminal, or the forgiving reader of
// task files, might alter is written with escapes.
func (w *writer) node(value any) *yaml.Node {
	plain := func(r rune) bool { return unicode.IsPrint(r) && !strings.ContainsRune("“„”‘", r) }
	switch value := value.(type) {
	case string:
		if strings.ContainsFunc(value, func(r rune) bool { return !plain(r) }) {
			return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: value}
		}
	case []any:
		list := &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range value {
			list.Content = append(list.Content, w.node(item))
		}
		return list
	case map[string]any:
		m := mapping()
		for _, key := range slices.Sorted(maps.Keys(value)) {
			w.set(m, key, value[key])
		}
		return m
	}
	node := &yaml.Node{}
	w.err = errors.Join(w.err, node.Encode(value))
	return node
}

// set adds a key to m, and returns the key's node.
func (w *writer) set(m *yaml.Node, key string, value any) *yaml.Node {
	node, ok := value.(*yaml.Node)
	if !ok {
		node = w.node(value)
	}
	m.Content = append(m.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, node)
	return m.Content[len(m.Content)-2]
}

func (w *writer) steps(steps []*step) *yaml.Node {
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for _, s := range steps {
		item, args := mapping(), maps.Clone(s.Args)
		item.HeadComment = s.remark
		var first any = mapping()
		if t, err := catalog.Find(s.Tool); err == nil && s.Tool != "wait" && s.Tool != "shell" && len(t.Positional) > 0 {
			if value, ok := args[t.Positional[0]]; ok {
				first = value
				delete(args, t.Positional[0])
			}
		}
		w.set(item, s.Tool, first)
		into := item
		if node, ok := first.(*yaml.Node); ok {
			into = node
		}
		for _, name := range slices.Sorted(maps.Keys(args)) {
			if name != "expect" {
				w.set(into, name, args[name])
			}
		}
		if expect, ok := args["expect"]; ok {
			w.set(into, "expect", expect)
		}
		if s.unchecked {
			w.set(item, "unchecked", true)
		}
		list.Content = append(list.Content, item)
	}
	return list
}

func (f *file) encode() ([]byte, error) {
	w, top := &writer{}, mapping()
	setup, steps := f.split()
	w.set(top, "name", cmp.Or(f.info.Name, "Replay of "+f.info.ID))
	if all := slices.Concat(f.sites, f.typed); len(all)+len(f.asked) > 0 {
		vars := mapping()
		for _, v := range all {
			w.set(vars, v.name, v.value)
		}
		for _, v := range f.asked {
			w.set(vars, v.name, nil)
		}
		w.set(top, "vars", vars)
	}
	w.set(top, "grants", f.grants(w)).HeadComment = strings.Join(f.remarks, "\n")
	if len(setup) > 0 {
		w.set(top, "setup", w.steps(setup))
	}
	if f.finish != nil && f.finish.Args["target"] != nil {
		steps, f.finish = append(steps, f.finish), nil
	}
	w.set(top, "steps", w.steps(steps))
	if f.finish != nil {
		w.set(top, "expect", f.finish.Args["expect"])
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(w.err, encoder.Encode(top), encoder.Close())
	return out.Bytes(), err
}

func (f *file) grants(w *writer) *yaml.Node {
	a, grants := f.access, mapping()
	for _, list := range []struct {
		key   string
		items []string
	}{
		{"sites", a.Sites}, {"allow", a.Allow}, {"read", a.Read}, {"write", a.Write},
		{"apps", a.Apps}, {"plugins", a.Plugins}, {"secrets", a.Secrets}, {"ports", a.Ports}, {"git", a.Git}, {"env", a.Env},
	} {
		var items []string
		for _, item := range list.items {
			items = append(items, f.address(task.Escape(item)))
		}
		if len(items) > 0 {
			w.set(grants, list.key, items)
		}
	}
	if a.Shell {
		w.set(grants, "shell", true)
	}
	if a.Toolchains {
		w.set(grants, "toolchains", true)
	}
	for _, one := range [][2]string{{"project", a.Project}, {"profile", a.Profile}, {"home", a.Home}, {"policy", a.Policy}, {"destructive", a.Destructive}} {
		if one[1] != "" {
			w.set(grants, one[0], task.Escape(one[1]))
		}
	}
	return grants
}
