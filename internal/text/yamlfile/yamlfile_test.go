package yamlfile_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/tool"
)

type step struct {
	Line yamlfile.Line
	Text string
	Args map[string]any
}

type file struct {
	Name    string
	Sites   []string `json:"sites" alias:"site"`
	DryRun  bool     `yaml:"dry_run"`
	Risk    tool.Risk
	Timeout time.Duration
	Count   int
	Steps   []step
}

const sample = `name: 'Café: #1'
sites:
  - a.example
dry_run: true
risk: R3
timeout: 30s
steps:
  - text: 007
    args: {zip: 01234, n: 2, v: 1.10, day: 2024-01-02}
  - text: |
      “kept”
`

func encode(t *testing.T, e encoding.Encoding) string {
	t.Helper()
	text, err := e.NewEncoder().String(sample)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestFormsThatMeanTheSame(t *testing.T) {
	want := file{
		Name: "Café: #1", Sites: []string{"a.example"}, DryRun: true, Risk: tool.R3, Timeout: 30 * time.Second,
		Steps: []step{
			{Line: 8, Text: "007", Args: map[string]any{"zip": "01234", "n": 2.0, "v": "1.10", "day": "2024-01-02"}},
			{Line: 10, Text: "“kept”\n"},
		},
	}
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(sample) }
	for name, text := range map[string]string{
		"plain":           sample,
		"BOM":             "\ufeff" + sample,
		"CRLF":            with("\n", "\r\n"),
		"CR":              with("\n", "\r"),
		"UTF-16":          encode(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"UTF-16BE no BOM": encode(t, unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)),
		"Windows-1252":    encode(t, charmap.Windows1252),
		"tabs":            with("  ", "\t"),
		"no-break spaces": with("  ", "\u00a0\u00a0", "risk: ", "risk:\u00a0"),
		"curly quotes":    with("'Café: #1'", "“Café: #1”", "01234", "‘01234’"),
		"key case":        with("name", "Name", "dry_run: true", "Dry-Run: Yes", "R3", "r3", "30s", "30 s"),
		"lone value":      with("sites:\n  - ", "site:\n  "),
		"YAML's own tag":  with("text: 007", "text: !!str 007"),
		"comments":        with("risk: R3", "risk: R3 # writes", "30s", "30s   #2 tries", "a.example", "a.example #ours", "steps:", "steps: #1"),
		"document end":    sample + "---\n",
		"merge key":       with("{zip: 01234,", "{<<: &base {zip: 01234, n: 9},"),
	} {
		t.Run(name, func(t *testing.T) {
			var got file
			if err := yamlfile.Decode("f.yaml", []byte(text), &got); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestABlockKeepsItsTextAfterAnAnchorOrTag(t *testing.T) {
	for _, start := range []string{"|", "&body |", "!!str &body |"} {
		var got file
		err := yamlfile.Decode("f.yaml", []byte("name: "+start+"\n  “a”\n  ! b\n  # c\n"), &got)
		if err != nil || got.Name != "“a”\n! b\n# c\n" {
			t.Errorf("after %s: got %q, %v", start, got.Name, err)
		}
	}
}

func TestRefusalsNameLineAndFix(t *testing.T) {
	var aliases strings.Builder
	aliases.WriteString("a0: &a0 [x, x]\n")
	for i := range 25 {
		fmt.Fprintf(&aliases, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for _, c := range []struct{ text, want string }{
		{"name: a\ntimeuot: 3s", `f.yaml:2: unknown key "timeuot". Did you mean "timeout"?`},
		{"colour: red", "The keys here are: name, sites,"},
		{"name: a\nname: b", `f.yaml:2: "name" is already set on line 1`},
		{"site: a\nSites: b", `f.yaml:2: "Sites" is already set on line 1`},
		{"timeout: 30", "with its unit"},
		{"count: 1,000", "whole number"},
		{"dry_run: maybe", "true or false"},
		{"\nrisk: high", `f.yaml:2: risk: "high" is no risk class`},
		{"name: [a]", "must be one value"},
		{"name:a", "space after the colon"},
		{"name: !important thing", "Put quotes"},
		{"name: !!! Do not merge", "Put quotes"},
		{"name: !!urgent thing", "Put quotes"},
		{"name: é ! a\nsites: [é, ! grep -q a b]", "f.yaml:2: ! would be read as a YAML tag"},
		{"name: {{who}}", "Put quotes"},
		{"sites: *.example.com", "starts with *"},
		{`name: "C:\Users"`, "single quotes"},
		{"name: a\n---\nname: b", "second document"},
		{"steps:\n  - args:\n\tname: a", "tabs and spaces"},
		{"name: é\nsites: \xe9", `f.yaml:2: is not UTF-8, and its encoding cannot be told. Save it as UTF-8, or start it with a line such as "# encoding:`},
		{"# encoding: shift_jis\nname: \x81 a", "f.yaml:2: is not in the encoding shift_jis"},
		{"count: 1.5", "whole number"},
		{"timeout: -3s", "with its unit"},
		{"\nname: Issue #12 is fixed", `f.yaml:2: the # starts a comment, so the value would be only "Issue"`},
		{"name: Order # 4411", "the # starts a comment"},
		{"name: Tell them in\n  the channel #general", "the # starts a comment"},
		{"name: #ff0000", "the # starts a comment"},
		{`name: echo "a # b"`, "the # starts a comment"},
		{"name: &more to come", "&more would be read as a YAML anchor"},
		{`name: "C:\new\table"`, "single quotes"},
		{"name: >2", "starts a block"},
		{"sites:\n  - a\n    - b", "f.yaml:2: the next line is indented"},
		{"steps: [{args: {to: Smith, John}}]", `"John" has no value`},
		{"PK\x03\x04\x00\x00", "not a text file"},
		{"steps: &a [*a]", "contains itself"},
		{strings.Repeat("[", 100) + strings.Repeat("]", 100), "nested more than"},
		{aliases.String(), "once its aliases are expanded"},
		{strings.Repeat("#", yamlfile.MaxSize+1), "larger than 4 MiB"},
	} {
		err := yamlfile.Decode("f.yaml", []byte(c.text), new(file))
		if tool.Reason(err) != "bad_file" || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %v, want %q", c.text, err, c.want)
		}
	}
}

func TestSuggestCountsLettersNotBytes(t *testing.T) {
	for word, want := range map[string]string{"PÖST": "POST", "ＰＯＳＴ": "", "取得": ""} {
		if got := yamlfile.Suggest(word, []string{"GET", "POST"}); got != want {
			t.Errorf("for %s it suggests %q, want %q", word, got, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{sample, "", "\xff\xfea\x00", "a: &a {<<: *a}", "```yaml\n\t- “a”\n```", "n: .inf"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var value any
		for _, target := range []any{new(file), &value} {
			if err := yamlfile.Decode("f", data, target); err != nil && tool.Reason(err) != "bad_file" {
				t.Fatalf("not a refusal: %v", err)
			}
		}
		if _, err := json.Marshal(value); err != nil {
			t.Fatalf("not a JSON value: %v", err)
		}
	})
}

func TestAFileMayStateItsEncoding(t *testing.T) {
	var got file
	if err := yamlfile.Decode("f.yaml", []byte("# encoding: windows-1250\nname: \xa3ukasz\ncount: 010"), &got); err != nil || got.Name != "Łukasz" || got.Count != 10 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAStoredFileOpensAsItDid(t *testing.T) {
	var got file
	if err := yamlfile.DecodeAsIs("f.yaml", []byte("name: Issue #12"), &got); err != nil || got.Name != "Issue" {
		t.Errorf("got %+v, %v", got, err)
	}
}
