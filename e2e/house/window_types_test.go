package house

import (
	"encoding"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/belay-host/belay/client"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
)

// TestWindowTypes writes the window's TypeScript types from the Go types that the host sends.
func TestWindowTypes(t *testing.T) {
	g := typescript{declared: map[string]string{}}
	for _, v := range []any{api.Person{}, run.Status{}, client.Waiting{}, client.Entry{}, event.Answer{}, policy.Grant{}} {
		g.spell(reflect.TypeOf(v))
	}
	text := "// Written from the Go types by `go test ./e2e/house -run WindowTypes -update`. Do not edit.\n\n"
	text += fmt.Sprintf("export type Scope = %q | %q | %q | %q | %q;\n\n", policy.Once, policy.Step, policy.Run, policy.Project, policy.Global)
	text += "/** What each kind of ledger entry holds. */\nexport interface Kinds {\n"
	for _, data := range event.All() {
		text += fmt.Sprintf("  %q: %s;\n", event.Kind(data), g.spell(reflect.TypeOf(data)))
	}
	text += "}\n"
	for _, name := range slices.Sorted(maps.Keys(g.declared)) {
		text += fmt.Sprintf("\nexport interface %s {\n%s}\n", name, g.declared[name])
	}
	generated(t, "ui/src/api/types.gen.ts", text)
}

type typescript struct{ declared map[string]string }

func (g typescript) spell(t reflect.Type) string {
	switch {
	case t.Kind() == reflect.Pointer:
		return g.spell(t.Elem())
	case t.Kind() == reflect.Interface, t == reflect.TypeFor[json.RawMessage]():
		return "unknown"
	case t == reflect.TypeFor[policy.Scope]():
		return "Scope"
	case t.Kind() == reflect.String, t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return "string"
	case t.Kind() == reflect.Bool:
		return "boolean"
	case t.Kind() == reflect.Slice:
		return g.spell(t.Elem()) + "[]"
	case t.Kind() == reflect.Map:
		return "Record<string, " + g.spell(t.Elem()) + ">"
	case t.Kind() != reflect.Struct:
		return "number"
	}
	name := t.Name()
	if path.Base(t.PkgPath()) == "policy" && name != "Policy" {
		name = "Policy" + name // package event has a Grant and a Transition too
	}
	if _, ok := g.declared[name]; !ok {
		g.declared[name] = "" // a type may hold itself
		g.declared[name] = g.fields(t)
	}
	return name
}

func (g typescript) fields(t reflect.Type) (text string) {
	for f := range t.Fields() {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if f.Anonymous && name == "" {
			text += g.fields(f.Type)
			continue
		} else if name == "" || name == "-" {
			continue
		}
		spelt := g.spell(f.Type)
		if enum := f.Tag.Get("enum"); enum != "" {
			spelt = `"` + strings.ReplaceAll(enum, ",", `" | "`) + `"`
		}
		if kind := f.Type.Kind(); options != "" {
			name += "?"
		} else if (kind == reflect.Slice || kind == reflect.Map || kind == reflect.Pointer) && f.Tag.Get("nullable") != "false" {
			spelt += " | null"
		}
		text += fmt.Sprintf("  %s: %s;\n", name, spelt)
	}
	return text
}
