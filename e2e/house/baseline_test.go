package house

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/belay-host/belay/internal/person/cli"
	"github.com/belay-host/belay/internal/run/catalog"
	"github.com/belay-host/belay/internal/testing/testenv"
)

var update = flag.Bool("update", false, "record additions in the baselines, and rewrite the generated pages")

// compare checks facts about an interface, one a line, against those on record.
// A released fact may never go, so -update only adds.
func compare(t *testing.T, name string, facts []string) {
	t.Helper()
	path := filepath.Join("testdata", name+".txt")
	data, err := os.ReadFile(path)
	if err != nil && !*update {
		t.Fatal(err)
	}
	recorded := strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
	slices.Sort(facts)
	facts = slices.Compact(facts)
	for _, fact := range recorded {
		if _, found := slices.BinarySearch(facts, fact); !found {
			t.Errorf("this is released, and programs may rely on it: %s", fact)
		}
	}
	if *update && !t.Failed() {
		if err := os.WriteFile(path, []byte(strings.Join(facts, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		return
	}
	for _, fact := range facts {
		if _, found := slices.BinarySearch(recorded, fact); !found {
			t.Errorf("this is new; if it is meant to last, record it with -update: %s", fact)
		}
	}
}

// documented is the Go names that the manual and the runnable examples show. A
// type's name brings its fields along; a name that ends in a dot, all below it.
// Other exported names are for Belay's own use, and change freely.
var documented = map[string][]string{
	"client": {"Connect", "Client.", "Entry.", "Session.", "StartRequest", "Started", "Waiting"},
	"ladder": {"Climb", "Choice", "Pass", "Route", "NotGranted"},
	"ledger": {"Open", "Event", "Query", "Redactor", "Report", "Ledger.Append", "Ledger.Close", "Ledger.Events", "Ledger.Put", "Ledger.Verify"},
	"policy": {"Shipped", "NewGuard", "Guard.", "LabelReadPrivate", "Policy", "Policy.Verify", "Transition"},
	"tool":   {"A11y", "API", "Access", "Call", "Deny", "ErrNotDelivered", "Fail", "Pixel", "Reason", "Reply", "ReplyTo"},
	"vault":  {"NewRedactor", "Redactor.Add", "Redactor.Redact"},
}

func TestDocumentedGoNames(t *testing.T) {
	var public []string
	for name := range documented {
		public = append(public, module+name)
	}
	exports := map[string]string{}
	for _, p := range list(t, append([]string{"-export", "-deps"}, public...)...) {
		exports[p.ImportPath] = p.Export
	}
	load := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	var facts []string
	for _, path := range public {
		p, err := load.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, shown := range documented[p.Name()] {
			name, method, hasMethods := strings.Cut(shown, ".")
			object := p.Scope().Lookup(name)
			if object == nil {
				t.Fatalf("%s.%s is documented, and gone", p.Name(), name)
			}
			facts = append(facts, declared(p.Name()+"."+name, object, func(m string) bool { return hasMethods && (method == "" || method == m) })...)
		}
	}
	compare(t, "go", facts)
}

// spell writes a type without the names of its parameters, which may change.
func spell(t types.Type) string {
	sig, ok := t.(*types.Signature)
	if !ok {
		return types.TypeString(t, (*types.Package).Name)
	}
	tuple := func(vars *types.Tuple) string {
		var all []string
		for v := range vars.Variables() {
			all = append(all, spell(v.Type()))
		}
		return strings.Join(all, ", ")
	}
	dots := ""
	if sig.Variadic() {
		dots = "..."
	}
	return fmt.Sprintf("func(%s%s) (%s)", tuple(sig.Params()), dots, tuple(sig.Results()))
}

func declared(name string, object types.Object, shows func(method string) bool) []string {
	if c, ok := object.(*types.Const); ok {
		return []string{fmt.Sprintf("%s %s = %s", name, spell(c.Type()), c.Val())}
	}
	if _, ok := object.(*types.TypeName); !ok {
		return []string{name + " " + spell(object.Type())}
	}
	fields, isStruct := object.Type().Underlying().(*types.Struct)
	facts := []string{name + " struct"}
	if !isStruct {
		facts[0] = name + " type " + spell(object.Type().Underlying())
	}
	for i := 0; isStruct && i < fields.NumFields(); i++ {
		if f := fields.Field(i); f.Exported() {
			facts = append(facts, name+"."+f.Name()+" "+spell(f.Type()))
		}
	}
	for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
		if method.Obj().Exported() && shows(method.Obj().Name()) {
			facts = append(facts, name+"."+method.Obj().Name()+" "+spell(method.Type()))
		}
	}
	return facts
}

func TestToolSchemas(t *testing.T) {
	var facts []string
	for _, def := range catalog.All() {
		facts = append(facts, fmt.Sprint(def.Name, " requires ", def.Input.Required))
		for name, schema := range def.Input.Properties {
			facts = append(facts, def.Name+"."+name+" "+schema.Type)
			for _, value := range schema.Enum {
				facts = append(facts, def.Name+"."+name+" = "+value)
			}
		}
	}
	compare(t, "tools", facts)
}

// commands yields every command below root.
func commands(root *cobra.Command) (all []*cobra.Command) {
	for _, cmd := range root.Commands() {
		all = append(append(all, cmd), commands(cmd)...)
	}
	return all
}

func TestCommandsAndFlags(t *testing.T) {
	var facts []string
	for _, cmd := range commands(cli.Root()) {
		if strings.HasPrefix(cmd.CommandPath(), "belay do ") {
			continue // these are the tools' schemas
		}
		facts = append(facts, cmd.CommandPath())
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			facts = append(facts, strings.TrimSuffix(fmt.Sprintf("%s --%s %s -%s", cmd.CommandPath(), f.Name, f.Value.Type(), f.Shorthand), " -"))
		})
	}
	compare(t, "commands", facts)
}

type apiSchema struct {
	Ref        string `json:"$ref"`
	Type       any
	Items      *apiSchema
	Properties map[string]*apiSchema
}

func (s *apiSchema) String() string {
	switch {
	case s == nil:
		return "any"
	case s.Ref != "":
		return filepath.Base(s.Ref)
	case s.Items != nil:
		return "[]" + s.Items.String()
	}
	return fmt.Sprint(s.Type)
}

// get asks a running host, as the person.
func get(t *testing.T, h *testenv.Host, path string) []byte {
	t.Helper()
	socket := http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("unix", h.Dirs().PersonSocket())
	}}}
	resp, err := socket.Get("http://belay" + path)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != http.StatusOK {
		t.Fatalf("GET %s: %s, %v: %s", path, resp.Status, err, body)
	}
	return body
}

func TestOpenAPI(t *testing.T) {
	h := testenv.NewHost(t)
	h.Belay("runs")
	type body struct {
		Content map[string]struct{ Schema *apiSchema }
	}
	var doc struct {
		Paths map[string]map[string]struct {
			Parameters  []struct{ Name, In string }
			RequestBody body
			Responses   map[string]body
		}
		Components struct{ Schemas map[string]*apiSchema }
	}
	if err := json.Unmarshal(get(t, h, "/api/openapi.json"), &doc); err != nil {
		t.Fatal(err)
	}
	var facts []string
	for path, methods := range doc.Paths {
		for method, op := range methods {
			route := strings.ToUpper(method) + " " + path
			facts = append(facts, route)
			for _, p := range op.Parameters {
				if p.In != "path" {
					facts = append(facts, route+" "+p.In+" "+p.Name)
				}
			}
			for verb, b := range map[string]body{" takes ": op.RequestBody, " gives ": op.Responses["200"]} {
				for _, content := range b.Content {
					facts = append(facts, route+verb+content.Schema.String())
				}
			}
		}
	}
	for name, schema := range doc.Components.Schemas {
		for field, value := range schema.Properties {
			facts = append(facts, name+"."+field+" "+value.String())
		}
	}
	compare(t, "http", facts)
}
