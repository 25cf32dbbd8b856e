package screen_test

import (
	"reflect"
	"testing"

	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// A target is refused by name, or is written back as text that means the same:
// exported task files rely on that.
func FuzzParseTarget(f *testing.F) {
	for _, seed := range []string{
		"e12", "@E12", "ref=e1", `- button "Save" [ref=e12] [focused]`, `button "Save"`, `"Save"`, "button", `link 'It’s'`, "button “Save”",
		`button "Edit" #2`, "textbox #3", `"a \"b\" \n"`, "@412,230", "@(4.5, 2)", "@", "@9999999,1", "Save as", `"`, `""`, "", "\xff", `"\xff"`, `"[ref=e1]"`,
		`-"Save"`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		target, err := screen.ParseTarget(text)
		if err != nil {
			if tool.Reason(err) != "bad_target" {
				t.Fatalf("%q gave %v", text, err)
			}
			return
		}
		if target == (screen.Target{}) {
			t.Fatalf("%q would match every element", text)
		}
		const longest = 2000 // quoting can take a name past it
		if again, err := screen.ParseTarget(target.String()); len(target.String()) <= longest && (err != nil || !reflect.DeepEqual(again, target)) {
			t.Fatalf("%q is %#v, but %q is %#v: %v", text, target, target.String(), again, err)
		}
	})
}
