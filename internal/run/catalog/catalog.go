// Package catalog is the one table of built-in tools.
//
// The MCP tools, the verbs of `belay do`, the steps of a task file, the model
// loop's tools and the reference page are all generated from it. Descriptions
// are paid for in every prompt of every agent, so they are short.
package catalog

import (
	"slices"
	"strings"
	"sync"

	"github.com/belay-host/belay/tool"
)

// Tool is a built-in tool.
type Tool struct {
	tool.Contract
	// Positional names the arguments that `belay do` takes without a flag, in
	// order. The first is also what a task step's bare value stands for.
	Positional []string `json:"-"`
}

// Always, in a contract's Needs, makes a tool usable in every run.
const Always = "none"

// All returns every built-in tool.
func All() []Tool { return slices.Clone(all()) }

var all = sync.OnceValue(func() []Tool {
	return slices.Concat(screenTools(), fileTools(), capabilityTools(), flowTools(), requestTools())
})

// Contracts returns every built-in tool's contract. Agents are always shown them
// all: some clients never read the list again, and a change voids prompt caches.
func Contracts() (all []tool.Contract) {
	for _, t := range All() {
		all = append(all, t.Contract)
	}
	return all
}

// Find returns the named tool, or a refusal that suggests one.
func Find(name string) (Tool, error) {
	var names []string
	for _, t := range all() {
		if t.Name == name {
			return t, nil
		}
		names = append(names, t.Name)
	}
	return Tool{}, tool.Fail("no_such_tool", "there is no tool %q.%s The tools are: %s.",
		name, suggest(name, names), strings.Join(names, ", "))
}

// What several contracts say, and Belay goes by.
const (
	nothing  = "none"
	onScreen = "a browser or app sandbox"
)

// Shows reports whether all that the named tool does is show the agent something.
func Shows(name string) bool {
	t, err := Find(name)
	return err == nil && t.SideEffects == nothing && !slices.Contains(t.Needs, Always)
}

// ActsOnScreen reports whether the named tool opens a page or app, or gives it input.
func ActsOnScreen(name string) bool {
	t, err := Find(name)
	return err == nil && t.SideEffects != nothing && t.Runtime == onScreen
}

// define completes a contract that a family of tools shares.
func define(family tool.Contract, name, description string, input *tool.Schema, positional ...string) Tool {
	family.Name, family.Version, family.Description = name, "1", description
	family.Input, family.Output = input, replySchema()
	return Tool{Contract: family, Positional: positional}
}

// props are the properties of an object.
type props = map[string]*tool.Schema

func object(properties props, required ...string) *tool.Schema {
	return &tool.Schema{Type: "object", Properties: properties, Required: required}
}

func text(description string) *tool.Schema {
	return &tool.Schema{Type: "string", Description: description}
}

func integer(description string) *tool.Schema {
	return &tool.Schema{Type: "integer", Description: description}
}

func boolean(description string) *tool.Schema {
	return &tool.Schema{Type: "boolean", Description: description}
}

func oneOf(values ...string) *tool.Schema { return &tool.Schema{Type: "string", Enum: values} }

func listOf(item *tool.Schema) *tool.Schema { return &tool.Schema{Type: "array", Items: item} }

func replySchema() *tool.Schema {
	return object(props{
		"outcome":  oneOf("ok", "verified", "changed", "unverified", "pending", "paused", "denied", "error"),
		"rung":     oneOf("code", "api", "mcp", "dom", "a11y", "pixel", "person"),
		"reason":   text("why it did not work"),
		"approval": text("what a pending call waits on"),
		"summary":  text("the rest of the first line"),
		"body":     text("what was read, or what changed"),
		"image":    object(props{"media_type": text(""), "data": text("base64")}),
	}, "outcome")
}
