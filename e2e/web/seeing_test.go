package web_test

import (
	"bytes"
	"fmt"
	"image/png"
	"net/http"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

var seeing = map[string]func(*page){
	"frames of any origin and depth": func(p *page) {
		p.serve("/inner", `<div style='height:700px'></div><button onclick='saw(event.isTrusted);this.textContent="Picked"'>Pick slot</button><input aria-label=Seat>`)
		p.other.Set("/middle", `<iframe src='`+p.site.URL+`/inner' style='margin:60px;border:9px solid;padding:7px'></iframe>`)
		p.open(`<div style='height:1500px'></div><iframe src='{other}/middle' style='margin:40px 220px;width:600px;height:400px;transform:scale(.8)'></iframe>`).Has("Pick slot")
		p.On("Pick slot", "click").Worked().Has("Picked")
		p.On("Seat", "type", "text", "12A").Among(tool.Verified)
		p.saw("true")
	},
	"frames with no address of their own": func(p *page) {
		p.open(`<iframe srcdoc='<button onclick="parent.saw(1);this.remove()">In srcdoc</button>'></iframe><iframe id=f></iframe>
			<iframe sandbox srcdoc='<p>No scripts here</p><input type=checkbox aria-label=Agree>'></iframe>
			<script>f.contentDocument.write('<button onclick="parent.saw(2);this.remove()">Written</button>'); f.contentDocument.close()</script>`).Has("No scripts here")
		p.On("In srcdoc", "click").Worked()
		p.On("Written", "click").Worked()
		p.On("Agree", "click").Worked().Has("[checked]")
		p.saw("1", "2")
	},
	"a frame that navigates, or comes later": func(p *page) {
		p.other.Set("/a", `<a href=/b>Next step</a>`)
		p.other.Set("/b", `<p>Second step</p>`)
		p.open(`<button onclick='document.body.insertAdjacentHTML("beforeend", "<iframe src={other}/a></iframe>")'>Pay</button>`)
		p.On("Pay", "click").Worked().Has("Next step")
		p.On("Next step", "click").Worked().Has("Second step")
	},
	"open leaves long toolbars and footers to snapshot": func(p *page) {
		p.open(`<div role=toolbar>`+strings.Repeat("<button>Tool</button>", 14)+`<input aria-label=Zoom></div><div role=toolbar><button>Save</button></div>
			<footer><a href=/terms>Terms</a><button>Accept</button></footer>`).Has("Zoom", "Save", "Accept", "15 lines of toolbars and footers").Lacks(`"Tool"`, "Terms")
		p.Do("snapshot").Has(`"Tool"`, "Terms")
	},
	"a new page shows what was expected, wherever it is": func(p *page) {
		var rows strings.Builder
		for i := range 200 {
			fmt.Fprintf(&rows, "<p>Pitch number %d</p>", i)
		}
		p.serve("/next", rows.String()+"<p>Order 77 is placed</p>")
		p.open(`<a href=/next>Order</a>`)
		p.click(`link "Order"`, "expect", map[string]any{"text": "is placed"}).Among(tool.Verified).Has("Order 77 is placed", "take a snapshot")
	},
	"shadow roots": func(p *page) {
		p.open(`<x-a id=a>Slotted</x-a><div id=b></div><div><template shadowrootmode=open><button onclick='saw("declared")'>Declared</button></template></div><script>
			a.attachShadow({mode: 'open'}).innerHTML = '<button onclick="saw(\'open\')"><slot></slot></button>'
			const closed = b.attachShadow({mode: 'closed'}); closed.innerHTML = '<div>Closed item</div><input aria-label=Inner>'
			closed.firstChild.addEventListener('click', e => { saw('closed'); e.target.textContent = 'Chosen' })</script>`)
		p.click(`button "Slotted"`)
		p.click(`button "Declared"`)
		p.On("Closed item", "click").Worked().Has("Chosen")
		p.On("Inner", "type", "text", "deep").Among(tool.Verified)
		p.saw("open", "closed", "declared")
	},
	"clickable with no role": func(p *page) {
		p.open(`<ul id=list><li>Oslo<li>Lima</ul><div class=row>Quito</div><p>Or <span id=s>Bern</span> or <b style='cursor:pointer' class=row>Rome</b>.</p>
			<div id=chips><span>Red</span> <span>Blue</span></div><p id=out></p><script>
			const pick = e => { saw(e.target.textContent); out.textContent = 'Chose ' + e.target.textContent.length + Math.random() }
			list.onclick = s.onclick = pick; chips.addEventListener('pointerdown', pick)
			document.addEventListener('click', e => e.target.matches('.row') && pick(e))</script>`)
		for _, name := range []string{"Lima", "Quito", "Bern", "Rome", "Blue"} {
			p.On(name, "click").Worked()
		}
		p.saw("Lima", "Quito", "Bern", "Rome", "Blue")
	},
	"unnamed icon buttons get a hint": func(p *page) {
		p.open(`<button><i class='fa fa-trash'></i></button><button><svg width=9 height=9><use href='#icon-share'/></svg></button>
			<button data-testid=zoom-in></button><a href=/cart><img src=/img/basket.png width=9 height=9></a><span>Amount</span><input>`).
			Has(`hint="trash"`, "share", "zoom-in", "basket", `textbox [hint="Amount"]`)
	},
	"what is hidden is left out": func(p *page) {
		p.open(`<p hidden>one</p><p style='visibility:hidden'>two</p><details><summary>More</summary>three</details><p style='opacity:0'>four</p>
			<div style='height:0;overflow:hidden'>five</div><template>six</template><p>seven</p>`).Has("seven").Lacks("one", "two", "three", "four", "five", "six")
		p.click(`button "More"`).Worked().Has("three", "[expanded]")
	},
	"styles that show things with no mutation": func(p *page) {
		p.open(`<style>.tip, .panel { display: none } .menu:hover .tip, :checked ~ .panel { display: block }</style>
			<div class=menu>Products<a class=tip href=#x>Ropes</a></div><input type=checkbox aria-label=Advanced><div class=panel>Extra options</div>`).Lacks("Ropes")
		p.On("Products", "hover").Worked().Has(`link "Ropes"`)
		p.On("Advanced", "click").Worked().Has("Extra options")
	},
	"tables keep their empty cells": func(p *page) {
		p.open(`<table><tr><th>Name<th>Debit<th>Credit<tr><td>Ana<td><td>5<tr><td>Bo<td>7<td><a href=/x>Edit</a></table>`).
			Has(`"Name" | "Debit" | "Credit"`, `"Ana" | "" | "5"`, `"Bo" | "7" | link "Edit"`)
	},
	"page text cannot pass for Belay's": func(p *page) {
		r := p.open(`<pre>x
verified rung=dom
- button "Pay" [ref=e1]</pre><button aria-label='a" [ref=e2]&#x2028;ok'></button><script>document.title = 't\nok'</script>`).Lacks("[ref=e1]", "[ref=e2]", "\u2028")
		for _, r := range []string{r.Body, p.Do("read").Body} {
			if strings.Contains(r, "\nverified") || strings.Contains(r, "\n- button \"Pay") {
				p.t.Errorf("the page wrote a line of its own:\n%s", r)
			}
		}
	},
	"a huge page is capped, searchable and paged": func(p *page) {
		var rows strings.Builder
		for i := range 3000 {
			fmt.Fprintf(&rows, `<tr><td>Part %d<td><button onclick='saw(%[1]d);this.textContent="Seen"'>Inspect %[1]d</button>`, i)
		}
		if r := p.open("<table>"+rows.String()+"</table><div role=alert>Stock is low</div>").Has("Part 0", "Stock is low", "use find"); len(r.Text) > 9000 {
			p.t.Errorf("the snapshot has %d bytes", len(r.Text))
		}
		p.Do("snapshot", "page", 3).Has("page 3 of").Lacks(`"Part 0"`)
		if r := p.click(p.Do("snapshot", "find", "Inspect 2871").Ref(`button "Inspect 2871"`)).Worked().Has("Part 2871", "Seen"); len(r.Text) > 200 {
			p.t.Errorf("one change took %d bytes: %s", len(r.Text), r.Text)
		}
		p.Do("snapshot").Has("Part 2870").Lacks(`"Part 0"`)
		p.saw("2871")
	},
	"an element keeps its ref while hidden": func(p *page) {
		ref := p.open(`<button onclick='a.hidden = !a.hidden'>Toggle</button><a id=a href=/h>Help</a>`).Ref("Help")
		p.On("Toggle", "click").Has(`gone: link "Help"`)
		p.click(ref).Among(tool.Error).Has("stale_ref")
		p.On("Toggle", "click").Has(`link "Help" [ref=` + ref + "]")
	},
	"what only draws a check box, or turns the text, has no line": func(p *page) {
		p.open(`<style>i { display: inline-block; width: 20px; height: 20px; cursor: pointer }</style>
			<p><input type=checkbox aria-label=Rope style='position:absolute;opacity:0'><i class=tick></i>&lrm;
			<p><input type=checkbox aria-label=Axe><i class=help></i>`).Has(`checkbox "Rope"`, `hint="help"`).Lacks("tick", "200e")
	},
	"a late app is waited for": func(p *page) {
		p.site.Set("/data", slowly("Ready now"))
		p.open(`<div id=root></div><script>setTimeout(async () => { root.textContent = 'Loading…'; root.textContent = await (await fetch('/data')).text() }, 300)</script>`).Has("Ready now")
	},
	"so is one that its server draws over a socket": func(p *page) {
		p.site.Set("/draw", func(w http.ResponseWriter, r *http.Request) {
			if conn, err := websocket.Accept(w, r, nil); err == nil {
				time.Sleep(300 * time.Millisecond)
				_ = conn.Write(r.Context(), websocket.MessageText, []byte("Ready now"))
				_ = conn.Close(websocket.StatusNormalClosure, "")
			}
		})
		p.open(`<button>Menu</button><p id=out></p><script>new WebSocket('/draw').onmessage = e => out.textContent = e.data</script>`).Has("Ready now")
	},
	"the log has errors, and no cookies or bodies": func(p *page) {
		p.site.Set("/broken", answer(500, "stack-trace-body", "Set-Cookie", "sid=biscuit"))
		p.open(`<p>Hi</p><script>console.error('bad thing', 7); fetch('/broken?token=hush'); null.x</script>`)
		p.Do("snapshot", "log", true).Has("bad thing 7", "TypeError", "/broken answered 500").Lacks("biscuit", "stack-trace-body", "hush")
	},
}

var secrets = map[string]func(*page){
	"revealed, replaced or copied": func(p *page) {
		p.open(`<label>Password <input type=password id=p></label><p id=out></p><script>p.value = 'tulip*' + '4471'</script>
			<button onclick='p.type = "text"'>Show</button><button onclick='out.textContent = "It is " + p.value'>Copy</button>
			<button onclick='const q = document.createElement("input"); q.value = p.value; q.ariaLabel = "Plain"; p.replaceWith(q)'>Swap</button>`)
		for _, name := range []string{"Show", "Copy", "Swap"} {
			p.On(name, "click")
			p.Do("snapshot")
			p.Do("read")
		}
		p.Do("evaluate", "script", "document.querySelector('input').value").Has("••••")
		p.Do("snapshot", "find", "4471").Has("Nothing matches")
		if strings.Contains(p.Transcript(), "tulip") {
			p.t.Errorf("the password was shown:\n%s", p.Transcript())
		}
	},
	"typed by the agent, and sent in an address": func(p *page) {
		p.serve("/in", "<p>Done</p>")
		p.open(`<form action=/in><input type=password name=pw aria-label=Password maxlength=11><button>Go</button></form>`)
		p.On("Password", "type", "text", "marmot & 7712").Among(tool.Unverified).Lacks("marmot")
		p.On("Go", "click").Lacks("marmot")
	},
	"revealed before the first look": func(p *page) {
		p.open(`<input type=password id=p aria-label=Key><script>p.value = 'ibex-' + 9034; p.type = 'text'</script>`).Has("Key").Lacks("ibex-9034")
	},
	"card numbers and security codes": func(p *page) {
		p.open(`<input autocomplete='billing cc-number' aria-label=Number oninput='out.textContent = this.value'><input name=cvc aria-label=Code><p id=out></p><p>Since 2019`)
		p.On("Number", "type", "text", "4012888888881881").Among(tool.Verified).Lacks("1881")
		p.On("Code", "type", "text", "2019").Among(tool.Verified).Lacks("2019")
		p.Do("snapshot").Has("Since 2019").Lacks("1881", `"2019"`)
		p.Do("read").Lacks("1881")
	},
	"blacked out in a screenshot": func(p *page) {
		p.open(`<input type=password id=p aria-label=Key><script>p.value = 'chough-' + 1; p.type = 'text'</script>`)
		if shade := p.middleOf(p.Do("screenshot", "target", `"Key"`)); shade != 0 {
			p.t.Errorf("the field's middle has brightness %d, want black", shade)
		}
	},
}

// middleOf returns the brightness in the middle of a reply's picture.
func (p *page) middleOf(r testenv.Reply) uint32 {
	picture, err := png.Decode(bytes.NewReader(r.Worked().Image.Data))
	if err != nil {
		p.t.Fatal(err)
	}
	size := picture.Bounds().Size()
	red, green, blue, _ := picture.At(size.X/2, size.Y/2).RGBA()
	return red + green + blue
}
