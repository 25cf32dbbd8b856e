package window_test

import (
	"testing"

	"github.com/belay-host/belay/internal/testing/testenv"
)

// The window redraws whenever the host has news, so any control can move between aim and click.
func TestTheDriverFollowsAControlThatMoves(t *testing.T) {
	site := testenv.NewSite(t, testenv.Pages{"/": `<style>button{display:block;width:200px;height:40px}</style>
		<button id=row>Leaving</button><button id=wanted>Wanted</button><button>Other</button><p id=log>clicked:</p>
		<script>
			const leaving = row;
			wanted.scrollIntoView = () => queueMicrotask(() => leaving.remove());
			onclick = e => log.textContent += " " + e.target.textContent;
		</script>`})
	p := open(t, site.URL).click("Wanted")
	if only, err := p.drive("shows", "clicked: Wanted"); err != nil || string(only) != "true" {
		t.Errorf("the first click that the page saw was not on the wanted control (%v)", err)
	}
}

func TestTheDriverPassesOverRunsInTheSidebar(t *testing.T) {
	site := testenv.NewSite(t, testenv.Pages{"/": `<nav class=side><a href="#/runs/1">add the plugin notes</a></nav>
		<button>notes, 1 tool</button><p id=log>clicked:</p>
		<script>onclick = e => log.textContent += " " + e.target.textContent</script>`})
	if right, err := open(t, site.URL).click("notes").drive("shows", "clicked: notes"); err != nil || string(right) != "true" {
		t.Errorf("the click was not on the page's own control (%v)", err)
	}
}
