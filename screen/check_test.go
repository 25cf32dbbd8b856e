package screen

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/belay-host/belay/tool"
)

func TestTextIsFoundAlikeInAndOutOfView(t *testing.T) {
	for _, place := range []State{0, Offscreen} {
		s := &Screen{Root: &Node{Children: []*Node{{States: place, Children: []*Node{
			{Role: "text", Name: "Total:"}, {Role: "text", Name: "1"}, {Role: "text", Name: "20 Ropes, unsaved"},
			{Role: "textbox", Value: "my draft", States: Typed},
			{Role: "textbox", Value: "hunter2", States: Secret},
			{Role: "textbox", Value: "Ada", Hint: "too short", States: Invalid},
		}}}}}
		for text, want := range map[string]string{
			"total: 120  ROPES": "<nil>", "Ada": "<nil>", "too short": "<nil>",
			"saved": "is not on", "Total: 12": "is not on", "hunter2": "is not on", "harness": "is not on",
			"my draft": "only in the field",
		} {
			if got := fmt.Sprint(Check(s, tool.Expect{Text: text}, nil)); !strings.Contains(got, want) {
				t.Errorf("%q in the state %v: %s", text, place, got)
			}
		}
	}
}

func TestTheSieveFindsWhatFoldingDoes(t *testing.T) {
	random, letters := rand.New(rand.NewPCG(1, 2)), []rune("aAkK\u212a1 \n\u00a0\u00ad’'Žž")
	text := func(most int) string {
		runes := make([]rune, random.IntN(most))
		for i := range runes {
			runes[i] = letters[random.IntN(len(letters))]
		}
		return string(runes)
	}
	tight := func(text string) string { return strings.ReplaceAll(fold(text), " ", "") }
	for i := range 20000 {
		a, b, want := text(90), text(9), tight(text(6))
		if i%4 == 0 {
			want = tight(a + b)
		}
		if want == "" {
			continue
		}
		if holds := sieve([]byte(want)); (holds(a) || holds(b)) != strings.Contains(tight(a+b), want) {
			t.Fatalf("%q in %q and %q", want, a, b)
		}
	}
}

func BenchmarkAbsentText(b *testing.B) {
	root := &Node{}
	for i := range 100_000 {
		root.Children = append(root.Children, &Node{Role: "text", Name: fmt.Sprint("Return a copy of string ", i), States: Offscreen})
	}
	for b.Loop() {
		if Check(&Screen{Root: root}, tool.Expect{Text: "Count is 2."}, nil) == nil {
			b.Fatal("it was found")
		}
	}
}
