package connector

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/tool"
)

// Param is one argument of a capability.
type Param struct {
	Name        string `yaml:"-"`
	Type        string // string, by default
	Description string
	Required    bool
	Default     any
	Enum        []string
	Pattern     string // a regular expression that the whole value matches
	Items       string // the type of a list's items

	pattern *regexp.Regexp
}

var types = []string{"string", "integer", "number", "boolean", "array", "object"}

// Bind checks a call's arguments, and returns them with their declared types
// and defaults.
func (c *Capability) Bind(given map[string]any) (map[string]any, error) {
	names := c.paramNames()
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(names, name) {
			return nil, tool.Fail("bad_arguments", "%s takes no %.60q. %s", c.Contract.Name, name, hint(name, names))
		}
	}
	args := map[string]any{}
	for _, p := range c.Params {
		value := given[p.Name]
		if value == nil {
			value = p.Default
		}
		if p.Required && (value == nil || value == "") {
			return nil, tool.Fail("bad_arguments", "%s needs %s (%s). Give it in args.", c.Contract.Name, p.Name, p.Type)
		}
		if value == nil {
			continue
		}
		checked, want := p.check(value)
		if want != "" {
			return nil, tool.Fail("bad_arguments", "%s is %.80q, but must be %s.", p.Name, Plain(value), want)
		}
		args[p.Name] = checked
	}
	return args, nil
}

// Values returns what the capability's templates are filled from.
func (c *Capability) Values(args map[string]any) Values {
	values := c.Connector.values()
	maps.Copy(values, args)
	return values
}

func (c *Connector) values() Values {
	values := Values{}
	for name, value := range c.vars {
		values[name] = value
	}
	return values
}

func (c *Capability) paramNames() []string {
	names := make([]string, len(c.Params))
	for i, p := range c.Params {
		names[i] = p.Name
	}
	return names
}

// check returns value as p's type, or says what it should have been.
func (p Param) check(value any) (checked any, want string) {
	checked, ok := convert(value, p.Type, p.Items)
	switch {
	case !ok:
		return nil, "of the type " + p.Type
	case len(p.Enum) > 0 && !slices.Contains(p.Enum, Plain(checked)):
		return nil, "one of " + strings.Join(p.Enum, ", ")
	case p.pattern != nil && !p.pattern.MatchString(Plain(checked)):
		return nil, strings.TrimSuffix(fmt.Sprintf("a match for %s: %s", p.Pattern, p.Description), ": ")
	}
	return checked, ""
}

// convert accepts the text of a number or boolean, as task files and models
// send it, and one value for a list.
func convert(value any, kind, items string) (any, bool) {
	switch kind {
	case "":
		return value, true
	case "integer", "number":
		text := strings.TrimSpace(Plain(value))
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || !json.Valid([]byte(text)) || kind == "integer" && n != math.Trunc(n) {
			return nil, false
		}
		if math.Abs(n) >= 1<<53 {
			return json.Number(text), true // an id that a float would round
		}
		return n, true
	case "boolean":
		text := strings.ToLower(Plain(value))
		return text == "true", text == "true" || text == "false"
	case "object":
		_, ok := value.(map[string]any)
		return value, ok
	case "array":
		list, ok := value.([]any)
		if !ok {
			list = []any{value}
		}
		converted := make([]any, len(list))
		for i, item := range list {
			if converted[i], ok = convert(item, items, ""); !ok {
				return nil, false
			}
		}
		return converted, true
	}
	switch value.(type) {
	case []any, map[string]any:
		return nil, false
	}
	return Plain(value), true
}

func schemaOf(params []Param) *tool.Schema {
	schema := &tool.Schema{Type: "object", Properties: map[string]*tool.Schema{}}
	for _, p := range params {
		property := &tool.Schema{Type: p.Type, Description: p.Description, Enum: p.Enum}
		if p.Default != nil {
			property.Description = strings.TrimSpace(p.Description + " (default " + Plain(p.Default) + ")")
		}
		if p.Items != "" {
			property.Items = &tool.Schema{Type: p.Items}
		}
		if schema.Properties[p.Name] = property; p.Required {
			schema.Required = append(schema.Required, p.Name)
		}
	}
	return schema
}

// hint ends a message about a word that is none of known.
func hint(word string, known []string) string {
	if near := yamlfile.Suggest(word, known); near != "" {
		return fmt.Sprintf("Did you mean %q?", near)
	}
	if len(known) == 0 {
		return "There are none."
	}
	return "There are: " + strings.Join(known[:min(len(known), 40)], ", ") + "."
}
