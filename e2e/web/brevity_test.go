package web_test

import (
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

func fields(pairs ...any) (all []map[string]any) {
	for i := 0; i < len(pairs); i += 2 {
		all = append(all, map[string]any{"target": pairs[i], "value": pairs[i+1]})
	}
	return all
}

func TestFillTakesAWholeForm(t *testing.T) {
	h := testenv.NewHost(t)
	site := testenv.NewSite(t, testenv.Pages{
		"/": `<form method=post action=/book><label>Name <input name=name></label><label>Pin <input type=password name=pin></label>
			<label>Hut <select name=hut onchange="more.hidden=false"><option>Low<option>High</select></label>
			<label id=more hidden>Day <input type=date name=day></label>
			<label><input type=checkbox name=rope> Rope</label><label><input type=checkbox name=news checked> News</label>
			<label><input type=checkbox name=tea checked> Tea</label>
			<label><input type=radio name=bed value=top> Top</label><button>Book</button></form>`,
		"/book": `Booked`,
	})
	a := h.Visit(site, "--allow", "POST {host}/book")
	for _, wrong := range [][]any{{"Hut", "Middle"}, {"Rope", "perhaps"}, {"Colour", "red"}} {
		a.Do("fill", "fields", fields(append([]any{"Name", "Ana"}, wrong...)...), "submit", "Book").Among(tool.Error).Has("step 2 of 3")
	}
	a.Do("fill", "fields", []any{map[string]any{"target": "Name"}}).Has("bad_arguments")
	a.Do("fill", "fields", fields("Name", "Bo & Ana", "Pin", "granite-4711", "Hut", "High", "Day", "2027-07-01", "Rope", true, "News", "no", "Tea", true, "Top", true),
		"submit", `button "Book"`, "expect", tool.Expect{Text: "Booked"}).Among(tool.Verified).Has("9 of 9", "Booked").Lacks("textbox")
	if writes := site.Writes(); len(writes) != 1 || writes[0].Body != "name=Bo+%26+Ana&pin=granite-4711&hut=High&day=2027-07-01&rope=on&tea=on&bed=top" {
		t.Errorf("the site got %v", writes)
	}
	if strings.Contains(h.Belay("ledger", "show", a.Run, "--json"), "granite") {
		t.Error("the ledger has the password")
	}
}

func TestFillSendsNoValueThatDidNotStay(t *testing.T) {
	site := testenv.NewSite(t, testenv.Pages{"/": `<input aria-label=Town id=town><input aria-label=Land oninput='town.value = ""'>
		<input aria-label=Sum id=sum onblur='this.value += ".00"'><input aria-label=Tags onblur='this.after(this.value); this.value = ""'>
		<input role=combobox aria-label=Street><select aria-label=Language onchange='location.reload()' autocomplete=off><option>en<option>de</select>
		<input aria-label=Gear oninput='gear.hidden = false' onblur='this.value = ""'><p id=gear role=option hidden onclick='this.replaceWith("With an axe")'>Axe</p>
		<input role=combobox aria-label=Hut id=hut value=Low aria-controls=huts onblur='this.value = chosen; huts.innerHTML = ""'
			oninput='setTimeout(() => huts.innerHTML = ["Low", "Ridge"].filter(n => n == this.value).map(n => "<li role=option>" + n), 300)'>
		<ul id=huts role=listbox onmousedown='event.preventDefault()' onclick='chosen = event.target.innerText; this.innerHTML = ""'></ul>
		<button onclick='this.textContent = "Sent " + hut.value + " " + sum.value'>Send</button><script>let chosen = "Low"</script>`})
	a := testenv.NewHost(t).Visit(site)
	fill := func(pairs ...any) testenv.Reply { return a.Do("fill", "fields", fields(pairs...), "submit", "Send") }
	fill("Town", "Oslo", "Land", "Norway").Among(tool.Unverified).Has(`"Town" has not kept`).Lacks("Sent")
	fill("Hut", "Atlantis").Among(tool.Unverified).Has(`"Hut" has not kept`).Lacks("Sent")
	fill("Language", "de", "Sum", "5").Among(tool.Unverified).Has(`"Language" has not kept`).Lacks("Sent")
	fill("Hut", "Ridge", "Sum", "12", "Tags", "rope", "Gear", "Axe", "Street", "Quay 4").Worked().Has("With an axe", "Sent Ridge 12.00")
}

func TestWhatTheAgentKnowsIsLeftOut(t *testing.T) {
	const menu = `<nav><a href=/>Home</a> <a href=/huts>Huts</a> <a href=/maps>Maps</a> <a href=/gear>Gear</a> <a href=/help>Help</a> <input aria-label=Search>`
	site := testenv.NewSite(t, testenv.Pages{
		"/":     menu + `</nav><h1>Welcome</h1>`,
		"/huts": menu + `<a href=/new>New hut</a></nav><h1>All huts</h1><p>Nine are open.`,
		"/maps": menu + `</nav><h1>All maps</h1><p>Two are new.`,
	})
	a := testenv.NewHost(t).Visit(site)
	a.Do("open", "target", "/huts").Has("navigation as on the last page", "New hut", "Search", "Nine").Lacks("Gear")
	a.Do("snapshot").Has("Gear")
	a.Do("open", "target", "/huts").Has("Gear")

	click := func(name, expect string) map[string]any {
		return map[string]any{"tool": "click", "target": `link "` + name + `"`, "expect": expect}
	}
	a.Do("batch", "steps", []any{click("Maps", "All maps"), click("Huts", "All huts")}).Has("/maps", "Nine").Lacks("Two are new")
	// With nothing expected, the agent has yet to learn what came of a step.
	a.Do("batch", "steps", []any{click("Maps", ""), click("Huts", "All huts")}).Has("Two are new", "Nine")
	a.Do("click", "target", `link "Huts"`, "expect", "Nine").Has("The page loaded again", "Nine").Lacks("/huts")
}
