package catalog

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/belay-host/belay/tool"
)

func TestEveryToolDeclaresItsWholeContract(t *testing.T) {
	seen := map[string]bool{}
	for _, def := range All() {
		if err := def.Validate(); err != nil {
			t.Error(err)
		}
		if !regexp.MustCompile(`^[a-z0-9_]{1,39}$`).MatchString(def.Name) || seen[def.Name] {
			t.Errorf("%q is doubled, or not a name that every client accepts", def.Name)
		}
		seen[def.Name] = true
		for _, name := range append(def.Positional, def.Input.Required...) {
			if def.Input.Properties[name] == nil {
				t.Errorf("%s names the argument %q, which it does not have", def.Name, name)
			}
		}
	}
}

func checked(t testing.TB, name, args string) (string, error) {
	def, err := Find(name)
	if err != nil {
		return "", err
	}
	var given map[string]any
	if err := json.Unmarshal([]byte(args), &given); err != nil {
		return "", err
	}
	got, err := def.Check(given)
	data, marshalErr := json.Marshal(got)
	if marshalErr != nil {
		t.Fatal(marshalErr)
	}
	return string(data), err
}

func TestArgumentsWithOneReadingAreTaken(t *testing.T) {
	for _, c := range [][3]string{
		{"click", `{"target":"e1","count":"2","button":"Right","modifiers":null}`, `{"button":"right","count":2,"target":"e1"}`},
		{"type", `{"target":"e1","text":12345678,"submit":"true"}`, `{"submit":true,"target":"e1","text":"12345678"}`},
		{"type", `{"target":"e1","text":""}`, `{"target":"e1","text":""}`},
		{"select", `{"target":"e1","values":"Large"}`, `{"target":"e1","values":["Large"]}`},
		{"select", `{"target":"e1","values":"[\"a\",\"b\"]"}`, `{"target":"e1","values":["a","b"]}`},
		{"wait", `{"expect":"Saved"}`, `{"expect":{"text":"Saved"}}`},
		{"wait", `{"expect":"{\"gone\":\"Loading\"}"}`, `{"expect":{"gone":"Loading"}}`},
	} {
		if got, err := checked(t, c[0], c[1]); err != nil || got != c[2] {
			t.Errorf("%s %s: got %s, %v; want %s", c[0], c[1], got, err, c[2])
		}
	}
}

func TestBadArgumentsNameTheFix(t *testing.T) {
	for _, c := range [][3]string{
		{"clik", `{}`, `Did you mean "click"?`},
		{"click", `{}`, `"target" is required`},
		{"click", `{"traget":"e1"}`, `Did you mean "target"?`},
		{"click", `{"target":"e1","count":1.5}`, `"1.5" is no integer`},
		{"click", `{"target":"e1","button":"top"}`, `left, right, middle`},
		{"click", `{"target":"e1","expect":{"txet":"a"}}`, `Did you mean "text"?`},
		{"click", `{"target":["e1"]}`, `want a single string`},
	} {
		if _, err := checked(t, c[0], c[1]); tool.Reason(err) == "" || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s %s: got %v, want %q", c[0], c[1], err, c[2])
		}
	}
}

func FuzzCheck(f *testing.F) {
	f.Add("click", `{"target":"e1","count":"2","expect":"x","modifiers":"[1]"}`)
	f.Add("batch", `{"steps":"[{\"tool\":\"press\"}]"}`)
	f.Add("scroll", `{"pages":"NaN"}`)
	f.Fuzz(func(t *testing.T, name, args string) {
		once, err := checked(t, name, args)
		if err != nil {
			return
		}
		if twice, err := checked(t, name, once); err != nil || twice != once {
			t.Fatalf("checking again turned %s into %s, %v", once, twice, err)
		}
	})
}
