package yamlfile

import (
	"encoding"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/belay-host/belay/tool"
)

type decoder struct{ name string }

func (d decoder) errorf(n *Node, format string, args ...any) error {
	return Errorf(d.name, Line(n.Line), format, args...)
}

// decode stores n in v. What names the value in messages.
func (d decoder) decode(what string, n *Node, v reflect.Value) error {
	switch {
	case n == nil:
		return nil
	case v.Type() == reflect.TypeFor[Node]():
		v.Set(reflect.ValueOf(*n))
		return nil
	case isNull(n) && (v.Kind() != reflect.String || n.Value == "" || n.Value == "null"):
		return nil
	case v.Kind() == reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		return d.decode(what, n, v.Elem())
	}
	if handled, err := d.custom(what, n, v); handled {
		return err
	}
	switch v.Kind() {
	case reflect.Interface:
		v.Set(reflect.ValueOf(Value(n)))
		return nil
	case reflect.Slice:
		return d.list(what, n, v)
	case reflect.Map, reflect.Struct:
		return d.mapping(what, n, v)
	}
	if n.Kind != yaml.ScalarNode {
		return d.notScalar(what, n)
	}
	if want := setScalar(n.Value, v); want != "" {
		return d.errorf(n, "%s is %s, but must be %s.", what, describe(n), want)
	}
	return nil
}

// custom lets a type decode itself.
func (d decoder) custom(what string, n *Node, v reflect.Value) (handled bool, err error) {
	switch target := v.Addr().Interface().(type) {
	case yaml.Unmarshaler:
		err = target.UnmarshalYAML(n)
	case encoding.TextUnmarshaler:
		if n.Kind != yaml.ScalarNode {
			return true, d.notScalar(what, n)
		}
		err = target.UnmarshalText([]byte(n.Value))
	case json.Unmarshaler:
		var data []byte
		if data, err = json.Marshal(Value(n)); err == nil {
			err = target.UnmarshalJSON(data)
		}
	default:
		return false, nil
	}
	if err != nil && tool.Reason(err) != "bad_file" {
		err = d.errorf(n, "%s: %s.", what, strings.TrimSuffix(tool.ReplyTo(err).Summary, "."))
	}
	return true, err
}

func (d decoder) notScalar(what string, n *Node) error {
	return d.errorf(n, `%s is %s, but must be one value. Put quotes around text that holds ": " or starts with [ or {.`, what, describe(n))
}

func (d decoder) list(what string, n *Node, v reflect.Value) error {
	list := reflect.MakeSlice(v.Type(), 0, len(n.Content))
	for _, item := range items(n) {
		if isNull(item) && item.Value == "" {
			continue // a stray dash
		}
		element := reflect.New(v.Type().Elem()).Elem()
		if err := d.decode("an item of "+what, item, element); err != nil {
			return err
		}
		list = reflect.Append(list, element)
	}
	v.Set(list)
	return nil
}

func (d decoder) mapping(what string, n *Node, v reflect.Value) error {
	if n.Kind != yaml.MappingNode {
		fix := ""
		if strings.Contains(n.Value, ":") {
			fix = " Put a space after the colon."
		}
		return d.errorf(n, `%s is %s, but must be lines of "key: value".%s`, what, describe(n), fix)
	}
	if v.Kind() == reflect.Struct {
		return d.fields(n, v)
	}
	if v.IsNil() {
		v.Set(reflect.MakeMap(v.Type()))
	}
	for key, value := range Pairs(n) {
		if err := d.entry(key, value, v); err != nil {
			return err
		}
	}
	return nil
}

func (d decoder) entry(key, value *Node, m reflect.Value) error {
	k, element := reflect.New(m.Type().Key()).Elem(), reflect.New(m.Type().Elem()).Elem()
	if err := d.decode("a key", key, k); err != nil {
		return err
	}
	if err := d.decode(key.Value, value, element); err != nil {
		return err
	}
	if m.IsNil() {
		m.Set(reflect.MakeMap(m.Type()))
	}
	m.SetMapIndex(k, element)
	return nil
}

func (d decoder) fields(n *Node, v reflect.Value) error {
	known := keysOf(v.Type())
	for _, index := range known.lines {
		v.FieldByIndex(index).SetInt(int64(n.Line))
	}
	seen := map[string]*Node{}
	for key, value := range Pairs(n) {
		var err error
		index, ok := known.index[Fold(key.Value)]
		switch first := seen[fmt.Sprint(index)]; {
		case ok && first != nil:
			err = d.errorf(key, "%q is already set on line %d, as %q. Keep one.", key.Value, first.Line, first.Value)
		case ok:
			seen[fmt.Sprint(index)] = key
			err = d.decode(key.Value, value, v.FieldByIndex(index))
		case known.rest != nil:
			err = d.entry(key, value, v.FieldByIndex(known.rest))
		default:
			err = d.unknown(key, known.names)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d decoder) unknown(key *Node, known []string) error {
	if near := Suggest(key.Value, known); near != "" {
		return d.errorf(key, "unknown key %.60q. Did you mean %q?", key.Value, near)
	}
	return d.errorf(key, "unknown key %.60q. The keys here are: %s.", key.Value, strings.Join(known, ", "))
}

// setScalar stores text in v, or says what it should have been.
func setScalar(text string, v reflect.Value) (want string) {
	trimmed := strings.TrimSpace(text)
	switch {
	case v.Type() == reflect.TypeFor[time.Duration]():
		duration, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(trimmed, " ", "")))
		if err != nil || duration < 0 {
			return "a time with its unit, such as 30s, 5m or 2h"
		}
		v.SetInt(int64(duration))
	case v.Kind() == reflect.String:
		v.SetString(text)
	case v.Kind() == reflect.Bool:
		switch strings.ToLower(trimmed) {
		case "true", "yes", "on":
			v.SetBool(true)
		case "false", "no", "off":
			v.SetBool(false)
		default:
			return "true or false"
		}
	case v.CanInt():
		n, err := strconv.ParseInt(trimmed, 10, v.Type().Bits())
		if err != nil {
			return "a whole number, in digits only"
		}
		v.SetInt(n)
	case v.CanUint():
		n, err := strconv.ParseUint(trimmed, 10, v.Type().Bits())
		if err != nil {
			return "a whole number from 0, in digits only"
		}
		v.SetUint(n)
	case v.CanFloat():
		n, err := strconv.ParseFloat(trimmed, 64)
		if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
			return "a number such as 1250.5"
		}
		v.SetFloat(n)
	default:
		return "left out"
	}
	return ""
}

// Value returns n as a JSON value. A number that would not print as it was
// typed (007, 1.10, 0x1F) stays text, and so does a date.
func Value(n *Node) any {
	switch {
	case isNull(n):
		return nil
	case n.Kind == yaml.MappingNode:
		object := make(map[string]any, len(n.Content)/2)
		for key, value := range Pairs(n) {
			object[key.Value] = Value(value)
		}
		return object
	case n.Kind == yaml.SequenceNode:
		list := make([]any, len(n.Content))
		for i, item := range n.Content {
			list[i] = Value(item)
		}
		return list
	case n.Tag == "!!bool":
		return strings.EqualFold(n.Value, "true")
	case n.Tag == "!!int", n.Tag == "!!float":
		number, err := strconv.ParseFloat(n.Value, 64)
		if err == nil && math.Abs(number) <= 1<<53 && strconv.FormatFloat(number, 'f', -1, 64) == n.Value {
			return number
		}
	}
	return n.Value
}

func describe(n *Node) string {
	switch n.Kind {
	case yaml.MappingNode:
		return "a mapping"
	case yaml.SequenceNode:
		return "a list"
	}
	return fmt.Sprintf("%.60q", n.Value)
}
