package web_test

import (
	"path/filepath"

	"github.com/belay-host/belay/tool"
)

var typing = map[string]func(*page){
	"any script, with and without key listeners": func(p *page) {
		const text = "ąčiū é@/ 日本語 🧗‍♀️ שלום नमस्ते"
		p.open(`<input aria-label=Plain value=old><input aria-label=Keyed value=old onkeydown='event.ctrlKey && saw("ctrl")'><textarea aria-label=Long onkeydown='event.key == "Enter" && saw("enter")'></textarea>`)
		p.On("Plain", "type", "text", text).Among(tool.Verified)
		p.On("Keyed", "type", "text", text).Among(tool.Verified)
		p.On("Long", "type", "text", "a\tb\n\n c\n").Among(tool.Verified)
		p.On("Plain", "type", "text", "").Among(tool.Verified)
		p.saw()
	},
	"text comes at once where the page listens for no key": func(p *page) {
		p.open(`<input aria-label=Name oninput='saw(this.value)'>`)
		p.On("Name", "type", "text", "Иван").Among(tool.Verified)
		p.saw("Иван")
	},
	"suggestions that follow key events": func(p *page) {
		p.site.Set("/suggest", slowly("Quito, Ecuador"))
		p.open(`<input id=i aria-label=City><p id=out></p><script>let timer; i.addEventListener('keyup', () => {
			clearTimeout(timer); timer = setTimeout(async () => out.textContent = await (await fetch('/suggest')).text(), 200) })</script>`)
		p.On("City", "type", "text", "Qui").Worked().Has("Quito, Ecuador")
	},
	"a field that refuses or changes its text": func(p *page) {
		p.open(`<input aria-label=Digits onkeydown='/^[a-z]$/.test(event.key) && event.preventDefault()'><input aria-label=Fixed value=a oninput='setTimeout(() => this.value = "a")'>
			<input type=number aria-label=Count><input maxlength=4 aria-label=Code><button>Go</button>`)
		p.On("Digits", "type", "text", "1a2").Among(tool.Unverified).Has(`"12"`)
		p.On("Fixed", "type", "text", "b").Among(tool.Unverified)
		p.On("Count", "type", "text", "many").Among(tool.Unverified)
		p.On("Code", "type", "text", "123456").Among(tool.Unverified).Has(`"1234"`)
		p.Do("type", "target", `"Go"`, "text", "x").Among(tool.Error).Has("not_editable")
	},
	"rich editors": func(p *page) {
		p.open(`<div id=e contenteditable aria-label=Note><p>old</p><p>text</p></div><iframe srcdoc='<body contenteditable aria-label=Framed>old</body>'></iframe>`)
		p.On("Note", "type", "text", "first\n\nthird  <b>").Among(tool.Verified)
		p.On("Framed", "type", "text", "one\ntwo").Among(tool.Verified)
		p.On("Note", "type", "text", "").Among(tool.Verified)
	},
	"special inputs": func(p *page) {
		values := map[string]string{"date": "2027-03-09", "time": "14:05", "datetime-local": "2027-03-09T14:05", "month": "2027-03", "week": "2027-W10", "range": "70", "color": "#ff8800", "number": "-1.5"}
		html := ""
		var want []string
		for kind, value := range values {
			html += `<input type=` + kind + ` aria-label=` + kind + ` step=any oninput='this.value == "` + value + `" && saw(this.value)'>`
			want = append(want, value)
		}
		p.open(html)
		for kind, value := range values {
			p.Do("type", "target", `"`+kind+`"`, "text", value).Among(tool.Verified)
		}
		p.Do("type", "target", `"date"`, "text", "9 March").Among(tool.Error).Has("YYYY-MM-DD")
		p.Do("type", "target", `"range"`, "text", "900").Among(tool.Unverified).Has(`"100"`)
		p.saw(want...)
	},
	"a code with a box for each digit": func(p *page) {
		p.open(`<div onkeyup='event.target.value && event.target.nextSibling?.focus()'><input maxlength=1 aria-label=Digit><input maxlength=1><input maxlength=1></div>`)
		p.On("Digit", "type", "text", "472").Among(tool.Verified)
	},
	"native selects": func(p *page) {
		p.open(`<select aria-label=Size onchange='saw("="+this.value)'><option value=''>Any<option value=s selected>Small<optgroup label=Big><option value=l>Large<option disabled>Huge</select>
			<select multiple aria-label=Days><option selected>Mon<option>Tue<option>Wed</select><select aria-label=Stuck onchange='this.selectedIndex = 0'><option>A<option>B</select>`)
		p.On("Size", "select", "values", []string{"l"}).Among(tool.Verified).Has("Large")
		p.On("Size", "select", "values", []string{"any"}).Among(tool.Verified)
		p.On("Size", "select", "values", []string{"Tiny"}).Among(tool.Error).Has(`"Small"`)
		p.On("Size", "select", "values", []string{"Huge"}).Among(tool.Error).Has("disabled")
		p.On("Days", "select", "values", []string{"Tue", "Wed"}).Among(tool.Verified).Has("Tue, Wed")
		p.On("Stuck", "select", "values", []string{"B"}).Among(tool.Unverified)
		p.saw("=l", "=")
	},
	"a scripted select": func(p *page) {
		p.open(`<div id=box role=combobox aria-label=Fruit tabindex=0 onclick='list.hidden = false'>Choose</div>
			<ul id=list role=listbox hidden onclick='saw(box.textContent = event.target.textContent); list.hidden = true'><li role=option>Fig<li role=option>Pear</ul>`)
		p.On("Fruit", "select", "values", []string{"Pear"}).Among(tool.Verified)
		p.saw("Pear")
	},
	"keys": func(p *page) {
		p.open(`<input aria-label=Line><p id=out></p><script>onkeydown = e => { if (e.key == 'Control' || e.key == 'Shift') return
			e.preventDefault(); saw([e.key, e.code, e.ctrlKey].join()); out.append('.') }</script>`)
		for _, key := range []string{"Control+s", "esc", "Shift+1", "ArrowDown F2"} {
			p.Do("press", "key", key).Worked()
		}
		p.Do("press", "key", "Warp").Among(tool.Error).Has("bad_key")
		p.saw("s,KeyS,true", "Escape,Escape,false", "!,Digit1,false", "ArrowDown,ArrowDown,false", "F2,F2,false")
	},
	"uploads": func(p *page) {
		one, two := filepath.Join(p.docs, "plan b.txt"), filepath.Join(p.docs, "two.txt")
		p.open(`<script>const got = files => { for (const f of files) f.text().then(x => saw(f.name + ':' + x)); out.append('.') }</script><p id=out></p>
			<input type=file multiple aria-label=Many onchange='got(this.files)'><label><input type=file hidden onchange='got(this.files)'>Labelled</label>
			<button onclick='const f = document.createElement("input"); f.type = "file"; f.onchange = () => got(f.files); f.click()'>Attach</button>
			<div style='height:50px' ondragover='event.preventDefault()' ondrop='event.preventDefault(); got(event.dataTransfer.files)'>Drop here</div>`)
		p.On("Many", "upload", "paths", []string{one, two}).Worked()
		p.On("Labelled", "upload", "paths", []string{one, two}).Among(tool.Error).Has("one file")
		p.On("Attach", "click").Has("Use upload")
		for _, name := range []string{"Labelled", "Attach", "Drop here"} {
			p.On(name, "upload", "paths", []string{two}).Worked()
		}
		p.saw("plan b.txt:north ridge", "two.txt:south face", "two.txt:south face", "two.txt:south face", "two.txt:south face")
	},
}
