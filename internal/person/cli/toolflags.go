package cli

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/internal/run/catalog"
	"github.com/belay-host/belay/tool"
)

func usage(t catalog.Tool) string {
	use := t.Name
	for _, name := range t.Positional {
		word := strings.ToUpper(name)
		if t.Input.Properties[name].Type == "array" {
			word += "..."
		}
		if !slices.Contains(t.Input.Required, name) {
			word = "[" + word + "]"
		}
		use += " " + word
	}
	return use
}

// toolFlags gives cmd a flag for each of the tool's arguments. The function
// that it returns reads those and the positional words into a call's arguments.
func toolFlags(cmd *cobra.Command, t catalog.Tool) func(positional []string) (map[string]any, error) {
	flags := map[string]*[]string{}
	for name, schema := range t.Input.Properties {
		help := schema.Description
		switch {
		case name == "expect":
			help = "what must hold afterwards: text=, gone=, url=, title= or value=; may be repeated"
		case schema.Type == "object":
			help = strings.TrimSpace(help + " (JSON, or KEY=VALUE repeated)")
		case len(schema.Enum) > 0:
			help = strings.Join(schema.Enum, ", ")
		}
		flags[name] = new([]string)
		cmd.Flags().Var(words{flags[name], schema.Type}, name, help)
		if schema.Type == "boolean" {
			cmd.Flags().Lookup(name).NoOptDefVal = "true"
		}
	}
	return func(positional []string) (map[string]any, error) {
		for _, name := range t.Positional {
			if len(positional) == 0 || len(*flags[name]) > 0 {
				continue
			}
			n := 1
			if kind := t.Input.Properties[name].Type; kind == "array" || kind == "object" {
				n = len(positional)
			}
			*flags[name], positional = positional[:n], positional[n:]
		}
		if len(positional) > 0 {
			return nil, tool.Fail("bad_arguments", "%q is one word too many. Usage: belay do %s. Quote a target or text that has spaces.", positional[0], usage(t))
		}
		args := map[string]any{}
		for name, given := range flags {
			if len(*given) == 0 {
				continue
			}
			var err error
			if args[name], err = argument(name, t.Input.Properties[name], *given); err != nil {
				return nil, tool.Fail("bad_arguments", "--%s: %v.", name, err)
			}
		}
		return args, nil
	}
}

// argument turns words into a value. The host converts numbers and booleans.
func argument(name string, schema *tool.Schema, given []string) (any, error) {
	switch {
	case schema.Type == "object":
		return pairs(name, given)
	case schema.Type == "array" && len(given) > 1:
		return given, nil
	}
	return given[len(given)-1], nil
}

func pairs(name string, given []string) (map[string]any, error) {
	object := map[string]any{}
	for _, word := range given {
		key, value, isPair := strings.Cut(word, "=")
		switch {
		case strings.HasPrefix(word, "{"):
			if err := json.Unmarshal([]byte(word), &object); err != nil {
				return nil, fmt.Errorf("not JSON: %w", err)
			}
		case isPair && !strings.Contains(key, " "):
			object[key] = value
		case name == "expect":
			object["text"] = word
		default:
			return nil, fmt.Errorf("want JSON or KEY=VALUE, got %q", word)
		}
	}
	return object, nil
}

// words is a flag that collects what it is given.
type words struct {
	given *[]string
	kind  string
}

func (w words) String() string { return strings.Join(*w.given, " ") }
func (w words) Type() string   { return strings.TrimSuffix(w.kind, "ean") } // pflag hides a "bool"

func (w words) Set(word string) error {
	*w.given = append(*w.given, word)
	return nil
}
