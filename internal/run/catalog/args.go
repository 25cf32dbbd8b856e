package catalog

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/belay-host/belay/tool"
)

// Check returns args as the tool's schema wants them, or says what is wrong.
//
// Models and people send a number as a string, one value for a list, or null
// for nothing. Where only one reading is possible, it is taken.
func (t Tool) Check(args map[string]any) (map[string]any, error) {
	checked, err := checkObject(t.Input, args)
	if err != nil {
		return nil, tool.Fail("bad_arguments", "%s: %v", t.Name, err)
	}
	return checked, nil
}

// expectSchema is the whole shape of the "expect" argument.
func expectSchema() *tool.Schema {
	return object(props{"text": text(""), "gone": text(""), "url": text(""), "title": text(""), "value": text("")})
}

func checkObject(s *tool.Schema, args map[string]any) (map[string]any, error) {
	known := slices.Sorted(maps.Keys(s.Properties))
	checked := make(map[string]any, len(args))
	for _, name := range slices.Sorted(maps.Keys(args)) {
		value, schema := args[name], s.Properties[name]
		if schema == nil {
			return nil, fmt.Errorf("there is no argument %q.%s It takes: %s", name, suggest(name, known), strings.Join(known, ", "))
		}
		if value == nil {
			continue
		}
		if name == "fields" { // spelling it out would lengthen every prompt
			schema = listOf(object(props{"target": text(""), "value": text(""), "secret": text("")}, "target"))
		}
		if name == "expect" {
			schema = expectSchema()
			if bare, ok := value.(string); ok && !strings.HasPrefix(bare, "{") {
				value = map[string]any{"text": bare}
			}
		}
		var err error
		if checked[name], err = check(schema, value); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	for _, name := range s.Required {
		if _, ok := checked[name]; !ok {
			return nil, fmt.Errorf("%q is required", name)
		}
	}
	return checked, nil
}

func check(s *tool.Schema, value any) (any, error) {
	switch s.Type {
	case "array":
		return checkList(s, value)
	case "object":
		var fields map[string]any
		if !reshape(value, &fields) {
			return nil, fmt.Errorf("want an object, got %.60q", fmt.Sprint(value))
		}
		if s.Properties == nil {
			return fields, nil
		}
		return checkObject(s, fields)
	}
	return checkScalar(s, value)
}

func checkList(s *tool.Schema, value any) (any, error) {
	var items []any
	if !reshape(value, &items) {
		items = []any{value}
	}
	checked := make([]any, len(items))
	for i, item := range items {
		var err error
		if checked[i], err = check(s.Items, item); err != nil {
			return nil, fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	return checked, nil
}

// reshape reads value, or the JSON that it spells, into a map or slice.
func reshape[T any](value any, into *T) bool {
	if same, ok := value.(T); ok {
		*into = same
		return true
	}
	if spelled, ok := value.(string); ok {
		return spelled != "null" && json.Unmarshal([]byte(spelled), into) == nil
	}
	data, err := json.Marshal(value)
	return err == nil && json.Unmarshal(data, into) == nil
}

func checkScalar(s *tool.Schema, value any) (any, error) {
	var spelled string
	switch v := value.(type) {
	case float64:
		spelled = strconv.FormatFloat(v, 'f', -1, 64)
	case string, bool, int, int64, json.Number:
		spelled = fmt.Sprint(v)
	default:
		return nil, fmt.Errorf("want a single %s, got %.60q", s.Type, fmt.Sprint(value))
	}
	switch s.Type {
	case "boolean":
		if b, err := strconv.ParseBool(spelled); err == nil {
			return b, nil
		}
		return nil, fmt.Errorf("want true or false, got %.60q", spelled)
	case "integer", "number":
		n, err := strconv.ParseFloat(spelled, 64)
		if err != nil || !(math.Abs(n) < 1<<53) || s.Type == "integer" && n != math.Trunc(n) {
			return nil, fmt.Errorf("%.60q is no %s", spelled, s.Type)
		}
		return n, nil
	}
	if len(s.Enum) == 0 {
		return spelled, nil
	}
	if i := slices.IndexFunc(s.Enum, func(e string) bool { return strings.EqualFold(e, spelled) }); i >= 0 {
		return s.Enum[i], nil
	}
	return nil, fmt.Errorf("want one of %s, got %.60q", strings.Join(s.Enum, ", "), spelled)
}

// suggest returns a sentence naming the choice nearest to word, if one is near.
func suggest(word string, choices []string) string {
	best, distance := "", 3
	for _, choice := range choices {
		if d := levenshtein.ComputeDistance(strings.ToLower(fmt.Sprintf("%.40s", word)), choice); d < distance {
			best, distance = choice, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf(" Did you mean %q?", best)
}
