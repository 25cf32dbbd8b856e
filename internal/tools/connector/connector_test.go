package connector_test

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/belay-host/belay/internal/run/catalog"
	"github.com/belay-host/belay/internal/tools/connector"
	"github.com/belay-host/belay/tool"
)

const notes = `name: notes
url: https://notes.example/base/
auth: {secret: notes}
contract: {data: Notes., side_effects: Adds a note., reversibility: Delete it.}
capabilities:
  note.list:
    description: List notes.
    risk: R0
    input: {book: {required: true}}
    routes:
      - http: {path: "/books/${book}/notes"}
  note.add:
    description: Add a note.
    risk: R3
    input:
      book: {required: true}
      text: {required: true}
      stars: integer
    routes:
      - http: {method: post, path: "/books/${book}/notes", body: {text: "${text}", stars: "${stars}"}, idempotency_header: Idempotency-Key}
    readback: {capability: note.list, args: {book: "${book}"}, match: {text: "${text}"}, id: id, text: "${text}"}
`

func contracts() []tool.Contract {
	var all []tool.Contract
	for _, t := range catalog.All() {
		all = append(all, t.Contract)
	}
	return all
}

func parse(t testing.TB, replacements ...string) *connector.Connector {
	t.Helper()
	c, err := connector.Parse(connector.Source{File: "notes.yaml", Text: strings.NewReplacer(replacements...).Replace(notes)}, contracts())
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestGiteaHasEveryRungAndReadback(t *testing.T) {
	source, _ := connector.Shipped("gitea")
	if _, err := connector.Parse(source, contracts()); tool.Reason(err) != "missing_variable" {
		t.Errorf("with no url: %v", err)
	}
	source.Vars = map[string]string{"url": "https://git.example/"}
	gitea, err := connector.Parse(source, contracts())
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range gitea.Capabilities {
		if c.Contract.Runtime != "api, dom, mcp" || c.Writes() != (c.Readback != nil) {
			t.Errorf("%s: rungs %s, readback %v", c.Contract.Name, c.Contract.Runtime, c.Readback)
		}
	}
	for _, repo := range []string{"a/..", "../b", "a/b/c", "a/*", "a/b?x"} {
		if _, err := gitea.Find("issue.list").Bind(map[string]any{"repo": repo}); tool.Reason(err) != "bad_arguments" {
			t.Errorf("the repository %q: %v", repo, err)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for _, c := range []struct{ old, replacement, want string }{
		{"risk: R3", "risk: R0", "notes.yaml:20: note.add is R0, so it cannot send a POST"},
		{"    risk: R3\n", "", "notes.yaml:12: note.add needs a risk"},
		{", reversibility: Delete it.", "", "does not declare: reversibility"},
		{`stars: "${stars}"`, `stars: "${star}"`, `Did you mean "stars"?`},
		{"${book}/notes\"}", "{book}/notes\"}", "bare {"},
		{"stars: integer", "stars: intger", `Did you mean "integer"?`},
		{"stars: integer", "url: string", "no name of a variable"},
		{"capability: note.list", "capability: note.add", "R0"},
		{"{secret: notes}", `{secret: "${book}"}`, "${book} is not known here"},
		{"https://notes", "https://me:pw@notes", "belay secret set"},
		{"method: post,", "method: post, headers: {Authorization: x},", "belay secret set"},
		{"      - http: {path", "      - plugin: p\n        http: {path", "exactly one"},
		{`http: {path: "/books/${book}/notes"}`, "task: {steps: [{call: note.list}]}", "call"},
	} {
		_, err := connector.Parse(connector.Source{File: "notes.yaml", Text: strings.Replace(notes, c.old, c.replacement, 1)}, contracts())
		if tool.Reason(err) != "bad_file" || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.replacement, err, c.want)
		}
	}
}

func TestATaskFileIsARouteWithItsOwnWrites(t *testing.T) {
	dir := t.TempDir()
	const exported = "vars: {text: null}\ngrants: {allow: [POST notes.example/save]}\nsteps:\n  - {type: textbox, text: '${text}'}\n"
	if err := os.WriteFile(filepath.Join(dir, "add.yaml"), []byte(exported), 0o600); err != nil {
		t.Fatal(err)
	}
	source, err := connector.Load(filepath.Join(dir, "notes.yaml"), []byte(strings.Replace(notes, "    readback:", "      - task: add.yaml\n    readback:", 1)))
	if err != nil {
		t.Fatal(err)
	}
	c, err := connector.Parse(source, contracts())
	if err != nil {
		t.Fatal(err)
	}
	add, values := c.Find("note.add"), connector.Values{"text": "${url}"}
	plan, err := add.Routes[1].Plan(values)
	if err != nil || plan.Steps[0].Call.Args["text"] != "${url}" {
		t.Errorf("plan %+v, %v", plan, err)
	}
	if covered, _ := add.Covered(add.Routes[1], values); !slices.Equal(covered, []string{"POST notes.example/save"}) {
		t.Errorf("covers %q", covered)
	}
}

func TestAnArgumentStaysInItsSegment(t *testing.T) {
	add := parse(t).Find("note.add")
	rapid.Check(t, func(t *rapid.T) {
		book := rapid.StringOfN(rapid.RuneFrom([]rune(`a./\*?#% ${}é`)), 1, 6, -1).Draw(t, "book")
		covered, err := add.Covered(add.Routes[0], connector.Values{"book": book})
		if err != nil {
			if book != "." && book != ".." {
				t.Fatal(err)
			}
			return
		}
		segment := strings.TrimSuffix(strings.TrimPrefix(covered[0], "POST notes.example/base/books/"), "/notes")
		if decoded, _ := url.PathUnescape(segment); decoded != book || strings.ContainsAny(segment, `/\*?# `) {
			t.Fatalf("%q covers %q", book, covered)
		}
	})
}

func TestAnArgumentCannotBecomeAnOption(t *testing.T) {
	values := connector.Values{"book": "--all"}
	if _, err := (&connector.Route{Command: []string{"ls", "${book}"}}).Argv(values); tool.Reason(err) != "bad_arguments" {
		t.Errorf("got %v", err)
	}
	if argv, _ := (&connector.Route{Command: []string{"ls", "${absent}", "--", "${book}"}}).Argv(values); !slices.Equal(argv, []string{"ls", "--", "--all"}) {
		t.Errorf("got %q", argv)
	}
}

func TestOnlySomethingNewShowsAWrite(t *testing.T) {
	add := parse(t).Find("note.add")
	look := func(answer string) *connector.Sighting {
		return add.Readback.Look(add.Routes[0].Shape(answer), connector.Values{"text": "Milk "})
	}
	const one, other = `[{"id":1,"text":"Milk"}]`, `[{"id":2,"text":"Milk"},{"id":3,"text":"Tea"}]`
	for name, c := range map[string]struct {
		before, after *connector.Sighting
		shown         bool
	}{
		"new":                 {look(`[]`), look(one), true},
		"there already":       {look(one), look(one), false},
		"old one off the end": {look(one), look(other), true},
		"no baseline":         {nil, look(one), false},
		"another rung's form": {look(`Tea`), look(one), false},
		"text":                {look(`Milk`), look("Milk\nMilk"), true},
	} {
		if _, shown := add.Shows(c.before, c.after); shown != c.shown {
			t.Errorf("%s: shown is %v", name, shown)
		}
	}
}

func FuzzParse(f *testing.F) {
	gitea, _ := connector.Shipped("gitea")
	f.Add(notes)
	f.Add(strings.Replace(gitea.Text, "  url:  ", "  url: http://git.example", 1))
	tools := contracts()
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := connector.Parse(connector.Source{File: "f", Text: text}, tools); err != nil && tool.Reason(err) == "" {
			t.Fatalf("not a refusal: %v", err)
		}
	})
}
