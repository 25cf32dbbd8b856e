package yamlfile

import (
	"cmp"
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/belay-host/belay/tool"
)

// tidier rewrites what a person typed into the one form that the YAML library
// decodes into a type, and words what is wrong with it. Its value is the file's name.
type tidier string

func (f tidier) errorf(n *Node, format string, args ...any) error {
	return Errorf(string(f), Line(n.Line), format, args...)
}

// tidy returns a copy of n that fits t. What names the value in messages.
func (f tidier) tidy(what string, n *Node, t reflect.Type) (_ *Node, err error) {
	if t == reflect.TypeFor[Node]() || t.Kind() == reflect.Interface || isNull(n) && (t.Kind() != reflect.String || n.Value == "" || n.Value == "null") {
		return n, nil
	}
	switch t.Kind() {
	case reflect.Pointer:
		return f.tidy(what, n, t.Elem())
	case reflect.Map, reflect.Struct:
		return f.mapping(what, n, t)
	case reflect.Slice:
		strayDash := func(item *Node) bool { return isNull(item) && item.Value == "" }
		list := slices.DeleteFunc(slices.Clone(items(n)), strayDash)
		for i := 0; i < len(list) && err == nil; i++ {
			list[i], err = f.tidy("an item of "+what, list[i], t.Elem())
		}
		return &Node{Kind: yaml.SequenceNode, Content: list}, err
	}
	if n.Kind != yaml.ScalarNode {
		return nil, f.errorf(n, `%s is %s, but must be one value. Put quotes around text that holds ": " or starts with [ or {.`, what, describe(n))
	}
	out, want := scalar(n.Value, t)
	if err := out.Decode(reflect.New(t).Interface()); err != nil && want == "" {
		return nil, f.errorf(n, "%s: %s.", what, strings.TrimSuffix(tool.ReplyTo(err).Summary, "."))
	} else if err != nil {
		return nil, f.errorf(n, "%s is %s, but must be %s.", what, describe(n), want)
	}
	return out, nil
}

// scalar returns text as a value of type t, and what to ask for if it is none.
func scalar(text string, t reflect.Type) (n *Node, want string) {
	n, word := &Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}, strings.ToLower(strings.TrimSpace(text))
	switch zero := reflect.Zero(t); {
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
	case t == reflect.TypeFor[time.Duration]():
		n.Value, want = strings.NewReplacer(" ", "", "-", "?").Replace(word), "a time with its unit, such as 30s, 5m or 2h"
	case t.Kind() == reflect.Bool:
		n.Tag, n.Value, want = "", word, "true or false"
	case zero.CanInt(), zero.CanUint(), zero.CanFloat():
		// By itself the library takes 010 for eight, and 1.5 for a whole number.
		number, err := strconv.ParseFloat(word, 64)
		if want = "a number such as 1250.5"; !zero.CanFloat() {
			_, err = strconv.Atoi(word)
			want = "a whole number, in digits only"
		}
		if err == nil {
			n.Tag, n.Value = "", strconv.FormatFloat(number, 'f', -1, 64)
		}
	}
	return n, want
}

func (f tidier) mapping(what string, n *Node, t reflect.Type) (*Node, error) {
	if n.Kind != yaml.MappingNode {
		fix := ""
		if strings.Contains(n.Value, ":") {
			fix = " Put a space after the colon."
		}
		return nil, f.errorf(n, `%s is %s, but must be lines of "key: value".%s`, what, describe(n), fix)
	}
	out, seen := &Node{Kind: yaml.MappingNode}, map[string]*Node{}
	set := func(key string, value *Node) {
		out.Content = append(out.Content, &Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key}, value)
	}
	fields, names, hasLine := fieldsOf(t)
	if hasLine {
		set("line", &Node{Kind: yaml.ScalarNode, Value: strconv.Itoa(n.Line)})
	}
	for key, value := range Pairs(n) {
		field, known := fields[Fold(key.Value)]
		if t.Kind() == reflect.Map {
			field, known = reflect.StructField{Name: key.Value, Type: t.Elem()}, true
		}
		switch first := seen[field.Name]; {
		case !known && Suggest(key.Value, names) != "":
			return nil, f.errorf(key, "unknown key %.60q. Did you mean %q?", key.Value, Suggest(key.Value, names))
		case !known:
			return nil, f.errorf(key, "unknown key %.60q. The keys here are: %s.", key.Value, strings.Join(names, ", "))
		case first != nil:
			return nil, f.errorf(key, "%q is already set on line %d, as %q. Keep one.", key.Value, first.Line, first.Value)
		}
		value, err := f.tidy(key.Value, value, field.Type)
		if err != nil {
			return nil, err
		}
		seen[field.Name] = key
		set(field.Name, value)
	}
	return out, nil
}

// fieldsOf returns a struct's fields by their folded keys and aliases, each
// named as the library knows it, and the keys as the manual spells them.
func fieldsOf(t reflect.Type) (fields map[string]reflect.StructField, names []string, hasLine bool) {
	if t.Kind() != reflect.Struct {
		return nil, nil, false
	}
	fields = map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(t) {
		own, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		name, _, _ := strings.Cut(cmp.Or(own, field.Tag.Get("json"), strings.ToLower(field.Name)), ",")
		if field.Type == reflect.TypeFor[Line]() {
			hasLine = true
		} else if field.IsExported() && !field.Anonymous && name != "-" {
			names, field.Name = append(names, name), cmp.Or(own, strings.ToLower(field.Name))
			for key := range strings.SplitSeq(strings.TrimSuffix(name+","+field.Tag.Get("alias"), ","), ",") {
				fields[Fold(key)] = field
			}
		}
	}
	return fields, names, hasLine
}

func describe(n *Node) string {
	return cmp.Or(map[yaml.Kind]string{yaml.MappingNode: "a mapping", yaml.SequenceNode: "a list"}[n.Kind], fmt.Sprintf("%.60q", n.Value))
}
