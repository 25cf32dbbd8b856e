//go:build linux

package safety

import (
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

func TestTypedPasswordsAndCardsAreNotStored(t *testing.T) {
	h := testenv.NewHost(t)
	a, _ := h.Page(`<input aria-label=User><input type=password aria-label=Password><textarea aria-label=Note></textarea>
		<input aria-label=Number autocomplete=cc-number oninput='out.textContent = "Paying with " + this.value.replace(/(....)/g, "$1 ")'>
		<input aria-label=Code autocomplete=cc-csc><p id=out></p>`)
	a.On("Note", "press", "key", "λ").Worked()
	a.On("User", "press", "key", "Tab ж ю").Worked()
	a.Do("press", "key", "щ").Among(tool.Error).Has("bad_key")
	a.Do("press", "key", "marmot7").Among(tool.Error).Has("bad_key")
	a.On("User", "press", "key", "Tab marmot8").Among(tool.Error).Has("bad_key")
	a.On("Password", "type", "text", "marmot9", "expect", map[string]any{"value": "marmot9"})
	a.On("Number", "type", "text", "4111111111111111", "expect", map[string]any{"text": "Paying with"}).Among(tool.Verified)
	a.On("Code", "type", "text", "9x7").Among(tool.Verified)
	a.On("Note", "type", "text", "Use 5555 5555 5555 4444 next time").Among(tool.Verified)
	a.Do("snapshot").Worked()

	stored, task := h.Belay("ledger", "show", a.Run, "--json"), h.Belay("export", a.Run)
	for _, private := range []string{"ж", "щ", "marmot", "4111111111111111", "4111 1111", "9x7", "5555 5555"} {
		if strings.Contains(stored+task, private) {
			t.Errorf("%q is stored", private)
		}
	}
	testenv.Says(t, task, "λ", "${private_key}", "${private_text_2}")
}

func TestSubmitPressesEnterOnlyInItsOwnField(t *testing.T) {
	h := testenv.NewHost(t)
	a, site := h.Page(`<script>onkeydown = e => { if (e.key == 'Enter') saw('enter in ' + e.target.ariaLabel) }</script>
		<input aria-label=Code oninput='if (this.value.length == 2) { this.remove(); next.focus() }'><button id=next aria-label=Next></button>
		<input aria-label='To Ana' oninput='this.ariaLabel = "To Bo"'>
		<input aria-label=Search oninput='const rich = this.cloneNode(); rich.oninput = null; this.replaceWith(rich); rich.focus()'>`)
	a.On("Code", "type", "text", "42", "submit", true)
	a.On("To Ana", "type", "text", "hi", "submit", true).Among(tool.Changed).Has("Enter was not pressed")
	a.On("Search", "type", "text", "q", "submit", true).Lacks("Enter was not pressed")
	site.Expect("enter in Search")
}
