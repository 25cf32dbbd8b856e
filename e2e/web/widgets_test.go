package web_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/charmap"

	"github.com/belay-host/belay/tool"
)

func options(names ...string) string {
	return "<li role=option aria-selected=false>" + strings.Join(names, "<li role=option aria-selected=false>")
}

func expectText(text string) map[string]any { return map[string]any{"text": text} }

var widgets = map[string]func(*page){
	"a list of several ends up exact, however it is clicked": func(p *page) {
		list := `<ul role=listbox aria-multiselectable=true aria-label=%s onclick='const o = event.target, all = [...this.children], on = () => all.filter(x => x.ariaSelected == "true"); %s'>` + options("Room 1", "Room 2", "Room 12") + `</ul>`
		p.open(fmt.Sprintf(list, "Toggling", `o.ariaSelected = o.ariaSelected != "true"`) +
			fmt.Sprintf(list, "Replacing", `if (!event.ctrlKey) on().forEach(x => x.ariaSelected = false); o.ariaSelected = o.ariaSelected != "true"`) +
			fmt.Sprintf(list, "Single", `on().forEach(x => x.ariaSelected = false); o.ariaSelected = true`))
		for _, name := range []string{"Toggling", "Replacing"} {
			p.On(name, "select", "values", []string{"Room 1", "Room 2"}).Among(tool.Verified)
			p.On(name, "select", "values", []string{"Room 2", "Room 12"}).Among(tool.Verified)
			p.Do("evaluate", "script", "[...document.querySelectorAll('[aria-label="+name+"] [aria-selected=true]')].map(o => o.innerText).join()").Has(`"Room 2,Room 12"`)
		}
		p.On("Single", "select", "values", []string{"Room 1", "Room 12"}).Among(tool.Unverified)
	},
	"a choice that took another option is no success": func(p *page) {
		p.open(`<div id=box role=combobox aria-label=City tabindex=0 aria-controls=list onclick='list.hidden = false'>Choose</div>
<ul id=list role=listbox hidden onclick='box.textContent = "New York"; list.hidden = true'>` + options("York", "New York") + `</ul>`)
		p.On("City", "select", "values", []string{"York"}).Among(tool.Unverified).Has("New York")
	},
	"a closed list that is kept for screen readers does not show": func(p *page) {
		p.open(`<style>.shut { position: absolute; width: 1px; clip: rect(1px, 1px, 1px, 1px) }</style>
<div role=combobox aria-label=Size tabindex=0 aria-controls=list onclick='list.className = ""'><span id=box role=textbox aria-label=Size>Choose</span></div>
<ul id=list role=listbox class=shut style=padding:0 onclick='saw(box.textContent = event.target.innerText); list.className = "shut"'>` + options("Small", "Large") + `</ul>`).Lacks("Large")
		p.Do("select", "target", "Size", "values", []string{"Large"}).Among(tool.Verified).Lacks("Small")
		p.saw("Large")
	},
	"fill picks from a list that takes no typing, by its label": func(p *page) {
		p.open(`<div id=name onclick='box.focus()'>Size</div><input id=box readonly role=combobox aria-labelledby=name aria-controls=sizes onclick='sizes.hidden = false'>
<ul id=sizes role=listbox hidden onclick='saw(box.value = event.target.innerText); sizes.hidden = true'>` + options("Small", "Large") + `</ul>`)
		p.Do("fill", "fields", fields("Size", "Large")).Among(tool.Verified)
		p.saw("Large")
	},
	"a slider that is a pixel wide, inside its thumb": func(p *page) {
		p.open(`<div style='width:20px;height:20px'><div style='position:absolute;width:1px;height:1px;overflow:hidden;clip-path:inset(50%)'>
<input type=range aria-label=Level oninput='saw(this.value)'></div></div>`)
		p.On("Level", "type", "text", "7").Among(tool.Verified)
		p.saw("7")
	},
	"a slider whose page takes its value when a key comes up": func(p *page) {
		p.open(`<input type=range aria-label=Level step=0.5 onkeyup='saw(this.value)'>
<div role=slider aria-label=Pace aria-valuenow=1 style='height:20px' onkeydown='this.ariaValueNow++'><div tabindex=0></div></div>`)
		for _, value := range []string{"7.5", "0", "100"} {
			p.On("Level", "type", "text", value).Among(tool.Verified)
		}
		p.saw("7.5", "0", "100")
		p.On("Pace", "type", "text", "3").Among(tool.Verified)
	},
	"a long list is searched with the box that it opens": func(p *page) {
		p.open(`<div id=box role=combobox aria-label=Hut tabindex=0 aria-controls=huts onclick='pop.hidden = false; q.focus()'>Choose</div><div id=pop hidden>
<input id=q oninput='huts.innerHTML = ""; clearTimeout(q.t); q.t = setTimeout(() => huts.innerHTML = "<li role=option>" + q.value, 250)'>
<ul id=huts role=listbox onclick='saw(box.textContent = event.target.innerText); pop.hidden = true'>` + options("Hut 1", "Hut 2") + `</ul></div>`)
		p.On("Hut", "select", "values", []string{"Hut 77"}).Among(tool.Verified)
		p.saw("Hut 77")
	},
	"a list that draws only what is in view is leafed through": func(p *page) {
		p.open(`<div style='width:200px' onclick='huts.hidden = false; draw(20)'><input id=box role=combobox inputmode=none aria-label=Hut aria-controls=huts style='pointer-events:none'></div>
<ul id=huts role=listbox hidden onwheel='draw(event.deltaY < 0 ? 0 : Math.min(from + 5, 50))' onclick='saw(box.value = event.target.innerText); huts.hidden = true'></ul>
<script>let from; const draw = n => { from = n; huts.innerHTML = [0, 1, 2, 3, 4, 5].map(i => "<li role=option>Hut " + (n + i)).join("") }</script>`)
		p.Do("fill", "fields", fields("Hut", "Hut 41")).Among(tool.Verified)
		p.Do("fill", "fields", fields("Hut", "Hut 12")).Among(tool.Verified)
		p.saw("Hut 41", "Hut 12")
		p.Do("fill", "fields", fields("Hut", "Hut 90")).Among(tool.Error).Has("no_such_option")
	},
	"fill closes the calendar that covers the next field": func(p *page) {
		p.open(`<input aria-label=Day onfocus='month.hidden = false' onblur='month.hidden = true'><div id=month hidden style='position:fixed;inset:40px 0 0'>July</div>
<p style='margin-top:60px'><input type=checkbox role=switch id=news aria-label=News aria-checked=false onclick='event.preventDefault(); this.ariaChecked = true'>`)
		p.Do("fill", "fields", fields("Day", "1 July", "News", true)).Among(tool.Verified).Has("[checked]")
	},
	"a field that only carries a widget's value has no line": func(p *page) {
		p.open(`<label><button role=checkbox onclick='saw(this.ariaChecked = true)'>✓</button><input type=checkbox aria-hidden=true tabindex=-1 style='opacity:0'>Insured</label>`)
		p.Do("fill", "fields", fields("checkbox", true)).Among(tool.Verified)
		p.saw("true")
	},
	"a radio button inside its own double is one target": func(p *page) {
		p.open(`<label role=radio><input type=radio onchange='saw("dark")'> Dark</label>`)
		p.click(`radio "Dark"`).Worked().Has("[checked]")
		p.saw("dark")
	},
	"comboboxes that open on typing or on a key": func(p *page) {
		p.open(`<input id=i role=combobox aria-label=Port aria-controls=l value=Oslo oninput='l.innerHTML = ["Genoa", "Porto"].filter(n => n == this.value).map(n => "<li role=option>" + n)'>
<ul id=l role=listbox onclick='saw(event.target.innerText); l.innerHTML = ""'></ul>
<div id=k role=combobox aria-label=Deck aria-controls=m tabindex=0 onkeydown='m.hidden = event.key != "ArrowDown"'>None</div>
<ul id=m role=listbox hidden onclick='saw(k.innerText = event.target.innerText); m.hidden = true'>` + options("Upper", "Lower") + `</ul>
<input list=d aria-label=Cabin><datalist id=d><option>Aft</datalist>`)
		p.On("Port", "select", "values", []string{"Atlantis"}).Among(tool.Error).Has("no_such_option")
		p.Do("snapshot").Has(`"Oslo"`)
		p.On("Port", "select", "values", []string{"Genoa"}).Among(tool.Verified)
		p.On("Deck", "select", "values", []string{"Lower"}).Among(tool.Verified)
		p.On("Cabin", "select", "values", []string{"Aft"}).Among(tool.Verified)
		p.saw("Genoa", "Lower")
	},
	"scripted sliders and spin buttons": func(p *page) {
		control := `<div role=%s aria-label=%s tabindex=0 aria-valuemin=0 aria-valuemax=900 aria-valuenow=10 style="height:20px"
onkeydown='this.ariaValueNow = Math.max(0, Math.min(900, +this.ariaValueNow + ({%s}[event.key] ?? 0)))'></div>`
		p.open(fmt.Sprintf(control, "slider", "Price", "ArrowRight: 5, ArrowLeft: -5, PageUp: 100, PageDown: -100") + fmt.Sprintf(control, "spinbutton", "Weight", "ArrowUp: 0.5, ArrowDown: -0.5"))
		p.On("Price", "type", "text", "765").Among(tool.Verified).Has(`"765"`)
		p.On("Price", "type", "text", "22").Among(tool.Unverified).Has(`"20"`)
		p.On("Price", "type", "text", "901").Among(tool.Error).Has("0 to 900")
		p.On("Weight", "type", "text", "2.5").Among(tool.Verified).Has(`"2.5"`)
	},
	"a mask may dress a value up, but not change it": func(p *page) {
		p.open(`<input id=i aria-label=Field><script>var becomes; i.oninput = () => i.value = becomes</script>`)
		for _, test := range []struct {
			typed, shown string
			want         tool.Outcome
		}{
			{"2025550143", "(202) 555-0143", tool.Verified}, {"202-555-0143", "+1 (202) 555 0143", tool.Verified},
			{"09032027", "09.03.2027", tool.Verified}, {"1234.5", "$1,234.50", tool.Verified}, {"de89370400", "DE89 3704 00", tool.Verified},
			{"1234", "12.34", tool.Unverified}, {"1.5", "15", tool.Unverified}, {"-5", "5", tool.Unverified}, {"1.234", "1234", tool.Unverified},
			{"2025550143", "(202) 555-014", tool.Unverified}, {"ana lee", "analee", tool.Unverified},
		} {
			p.Do("evaluate", "script", fmt.Sprintf("becomes = %q", test.shown))
			p.Do("type", "target", `"Field"`, "text", test.typed).Among(test.want)
		}
	},
	"a code over boxes that do not pass the focus on": func(p *page) {
		p.open(`<div><p><input maxlength=4 aria-label=Key></p><p><input maxlength=4></p><p><input maxlength=2></p></div>`)
		p.On("Key", "type", "text", "AB12-CD34-EF").Among(tool.Verified).Has(`"AB12"`, `"CD34"`, `"EF"`)
	},
	"a key says where it moved the focus": func(p *page) {
		p.open(`<button>Pen</button><button>Ruler</button><div role=menu tabindex=0 aria-label=Menu aria-activedescendant=a onkeydown='this.setAttribute("aria-activedescendant", "b")'>
<p role=menuitem id=a>Reply<p role=menuitem id=b>Forward</div>`)
		p.On("Pen", "press", "key", "Tab").Among(tool.Changed).Has(`the focus is on button "Ruler" [ref=`)
		p.On("Menu", "press", "key", "ArrowDown").Among(tool.Changed).Has("Forward")
		p.On("Pen", "press", "key", "F2").Among(tool.Unverified)
	},
	"a hover says what a style sheet or a title shows": func(p *page) {
		p.open(`<style>[data-tip]::after { content: attr(data-tip); opacity: 0 } [data-tip]:hover::after { opacity: 1 }</style>
<button aria-label=Fee data-tip='Free above 40'>?</button><button title='Since March'>Member</button>`)
		for range 2 { // the second time, the pointer is there already
			p.On("Fee", "hover").Among(tool.Changed).Has("Free above 40")
		}
		p.On("Member", "hover").Among(tool.Changed).Has("Since March")
	},
	"order, place and pop-ups": func(p *page) {
		p.open(`<a href=/a aria-current=page>Drafts</a><a href=/b aria-current=false>Sent</a><button aria-haspopup=menu>Share</button><table><tr><th>Parcel<th aria-sort=descending>Weight</table>`).
			Has(`"Drafts" [current]`, `"Sent" [ref`, `"Share" [popup]`, `"Weight" [sort=descending]`)
	},
	"a short reply keeps data before buttons": func(p *page) {
		p.open(`<button onclick='out.hidden = false'>Run</button><div id=out hidden>` + strings.Repeat("<button>A report tool</button>", 70) + `<table><tr><td>Leeds<td>4100<tr><td>Perth<td>4103</table></div>`)
		p.click(`"Run"`).Has("Leeds", "4103", "more: take a snapshot")
	},
	"a message that goes before the action ends": func(p *page) {
		p.site.Set("/slow", slowly(""))
		p.open(`<div id=out role=alert></div><button onclick='out.innerText = "Quota is used up"; fetch("/slow").then(() => out.innerText = "")'>Sync</button>`)
		p.click(`"Sync"`).Among(tool.Changed).Has(`came and went: "Quota is used up"`)
		p.click(`"Sync"`, "expect", expectText("Quota is used up")).Among(tool.Verified)
	},
	"a visible child of a hidden parent": func(p *page) {
		p.open(`<div style='visibility:hidden'>Backdrop<p>Veil<button style='visibility:visible' onclick='saw(1)'>Resume</button></div>`).Lacks("Backdrop", "Veil")
		p.Do("read").Has("Resume").Lacks("Backdrop")
		p.click(`"Resume"`)
		p.saw("1")
	},
	"an embedded file gives its address": func(p *page) {
		p.site.Set("/bill", answer(200, "%PDF-1.4", "Content-Type", "application/pdf"))
		p.open(`<embed src=/bill type=application/pdf><object data=/bill?2 type=application/pdf></object><iframe src=/bill?3></iframe>`).
			Has(p.site.URL+"/bill", p.site.URL+"/bill?2", p.site.URL+"/bill?3")
	},
	"printing saves a PDF, which one call keeps": func(p *page) {
		p.open(`<button onclick='frames[0].print()'>Receipt</button><iframe srcdoc='<title>Paid</title><p>Amount due 7315'></iframe>`)
		file := regexp.MustCompile(`/downloads/\S+\.pdf`).FindString(p.click(`"Receipt"`).Among(tool.Changed).Has("print").Text)
		p.Do("file_write", "path", p.kept+"/", "from", file).Among(tool.Verified)
		p.Do("file_read", "path", filepath.Join(p.kept, filepath.Base(file))).Has("Amount due 7315").Lacks("Receipt")
		p.Do("file_write", "path", p.kept+"/nothing.txt").Among(tool.Error)
	},
	"a folder is uploaded with its shape, and without its secrets": func(p *page) {
		p.open(`<input type=file webkitdirectory aria-label=Album onchange='for (const f of this.files) saw(f.webkitRelativePath)'>`)
		p.On("Album", "upload", "paths", []string{filepath.Join(p.docs, "two.txt")}).Among(tool.Error).Has("takes a folder")
		p.On("Album", "upload", "paths", []string{filepath.Join(p.docs, "trip")}).Worked()
		p.saw("trip/a.txt", "trip/maps/b.txt")
	},
	"a page in a legacy encoding": func(p *page) {
		text, _ := charmap.Windows1251.NewEncoder().String(strings.Repeat("Расписание поездов на завтра изменилось. ", 6))
		p.site.Set("/old", answer(200, "<p>"+text, "Content-Type", "text/html"))
		p.Do("open", "target", p.site.URL+"/old").Has("Расписание поездов")
	},
}
