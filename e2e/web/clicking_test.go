package web_test

import (
	"strings"

	"github.com/belay-host/belay/tool"
)

var clicking = map[string]func(*page){
	"a cover is named": func(p *page) {
		p.open(`<button onclick='saw("under")'>Show map</button><div onclick='saw("cover")' style='position:fixed;inset:0;background:#eee'>Cookie choices</div>`)
		p.On("Show map", "click").Among(tool.Error).Has("covered", "Cookie choices")
		p.saw()
	},
	"a bare backdrop is named by its panel, for typing too": func(p *page) {
		p.open(`<input aria-label=City><div style='position:fixed;inset:0'></div><div style='position:fixed;inset:40%'>Join our list</div>`)
		p.On("City", "type", "text", "Rome").Among(tool.Error).Has("covered", "Join our list")
	},
	"a toast over the target is waited out": func(p *page) {
		p.open(`<button onclick='toast.hidden = false; setTimeout(() => toast.remove(), 2500)'>Save</button><button onclick='saw("next");this.remove()'>Next</button>
			<div id=toast class=toast hidden onclick='saw("toast")' style='position:fixed;inset:0 0 80%;background:#eee'>Saved</div>`)
		p.On("Save", "click").Worked()
		p.On("Next", "click").Worked()
		p.saw("next")
	},
	"a cover over a transparent field is no part of it": func(p *page) {
		p.open(`<input role=combobox aria-label=Hut style='opacity:0'><div onclick='saw("cover")' style='position:fixed;inset:0'>Survey</div>`)
		p.On("Hut", "click").Among(tool.Error).Has("covered")
		p.saw()
	},
	"a cover over a frame": func(p *page) {
		p.other.Set("/f", `<button onclick='saw("under")'>Book</button>`)
		p.open(`<iframe src={other}/f></iframe><div onclick='saw("cover")' style='position:fixed;inset:0'>Survey</div>`)
		p.On("Book", "click").Among(tool.Error).Has("Survey")
		p.saw()
	},
	"a cover that comes as the pointer does": func(p *page) {
		p.open(`<button onmouseover='trap.hidden = false' onclick='saw("under")'>Play</button>
			<div id=trap hidden onpointerdown='saw("trap")' onclick='saw("trap")' style='position:fixed;inset:0'>Win a prize</div>`)
		p.On("Play", "click").Among(tool.Error).Has("Win a prize")
		p.saw()
	},
	"covers that are none": func(p *page) {
		p.open(`<div style='position:fixed;inset:0;pointer-events:none'>Watermark</div><div style='position:fixed;top:0;height:500px;width:100%;background:red'>Header</div>
			<div style='height:2000px'></div><button onclick='saw(1);this.remove()' style='width:300px'>Half hidden</button>
			<div style='position:absolute;left:100px;width:300px;height:60px;margin-top:-40px'></div><div style='height:2000px'></div>`)
		p.On("Half hidden", "click").Worked()
		p.saw("1")
	},
	"styled check boxes": func(p *page) {
		p.open(`<label><input type=checkbox style='display:none' onchange='saw("a")'><span>Alpha</span></label>
			<input id=b type=checkbox style='position:absolute;opacity:0;width:0;height:0' onchange='saw("b")'><label for=b>Beta</label>`)
		p.click(`checkbox "Alpha"`).Worked().Has("[checked]")
		p.click(`checkbox "Beta"`).Worked().Has("[checked]")
		p.saw("a", "b")
	},
	"inside a scrolling pane, and over two lines": func(p *page) {
		p.open(`<style>html { scroll-behavior: smooth }</style><div style='height:2000px'></div><div style='height:100px;width:150px;overflow:auto'><div style='height:900px'></div>
			Some words <a href=# onclick='saw(1);this.remove();return false'>wrap around</a> here</div>`)
		p.On("wrap around", "click").Worked()
		p.saw("1")
	},
	"a row is not clicked on its button": func(p *page) {
		p.open(`<table width=300><tr onclick='saw("row");this.remove()'><td>Ana<td align=center><button style='width:200px' onclick='saw("delete")'>Delete</button><td>x</table>`)
		p.click("row").Worked()
		p.saw("row")
	},
	"a moving target": func(p *page) {
		p.open(`<button onclick='a.animate({marginLeft: ["0px", "600px"]}, {duration: 400, fill: "forwards"}); a.hidden = false'>Open</button>
			<p><button id=a hidden onclick='saw(Math.round(parseFloat(getComputedStyle(this).marginLeft)));this.remove()'>Catch</button>`)
		p.click(p.On("Open", "click").Ref("Catch")).Worked()
		p.saw("600")
	},
	"a target that the page is scrolling": func(p *page) {
		script, fire := p.trigger(`const start = performance.now(); let frames = 0
			const step = () => {
				scrollTo(0, Math.min(300, (performance.now() - start) / 2))
				if (++frames == 3) saw("rolling")
				if (scrollY < 300 || frames < 3) requestAnimationFrame(step)
			}; step()`)
		ref := p.open(`<button style='margin:400px 0 2000px' onclick='saw(scrollY);this.remove()'>Save</button>` + script).Ref("Save")
		fire()
		p.saw("rolling")
		p.click(ref).Worked()
		p.saw("rolling", "300")
	},
	"a target that moves away between the press and the release": func(p *page) {
		p.open(`<input aria-label=Name onblur='hint.hidden = false'><p id=hint hidden style='height:90px'>Looks good</p>
			<p><button onclick='saw("sent");this.remove()'>Send</button>`)
		p.Do("type", "target", `"Name"`, "text", "Ana").Worked()
		p.click(`"Send"`).Among(tool.Unverified).Has("moved")
		p.saw()
		p.click(`"Send"`).Worked()
		p.saw("sent")
	},
	"controls that act on the press": func(p *page) {
		p.open(`<button onmousedown='menu.hidden = false'>Menu</button>
			<div id=menu hidden style='position:fixed;inset:0'><button onmousedown='saw("cut");menu.hidden = true'>Cut</button></div>`)
		p.click(`"Menu"`).Worked()
		p.click(`"Cut"`).Worked()
		p.saw("cut")
	},
	"disabled controls": func(p *page) {
		p.open(`<fieldset disabled><button onclick='saw(1)'>Send</button><input aria-label=To></fieldset><div role=button aria-disabled=true onclick='saw(2)'>Next</div><input readonly aria-label=Id>`)
		p.click(`"Send"`).Among(tool.Error).Has("disabled")
		p.click(`"Next"`).Among(tool.Error).Has("disabled")
		p.Do("type", "target", `"To"`, "text", "x").Among(tool.Error).Has("disabled")
		p.Do("type", "target", `"Id"`, "text", "x").Among(tool.Error).Has("read_only")
		p.saw()
	},
	"a renamed button is stale": func(p *page) {
		script, fire := p.trigger(`[a.textContent, b.textContent] = [b.textContent, a.textContent]`)
		ref := p.open(`<button id=a onclick='saw(1)'>Chat with Ana</button><button id=b>Chat with Bo</button>` + script).Ref("Chat with Ana")
		fire()
		p.click(ref).Among(tool.Error).Has("stale_ref", "Chat with Ana", "Chat with Bo")
		p.saw()
	},
	"a button in a recycled row is stale": func(p *page) {
		script, fire := p.trigger(`a.textContent = 'Order 3'; clock.textContent = '2 min ago'`)
		r := p.open(`<div><div><span id=a>Order 1</span> <button onclick='saw(1)'>Open</button></div><div><span>Order 2</span> <button>Open</button></div></div>
			<ul><li><div>Ana</div><div id=clock>1 min ago</div><button onclick='saw(2);this.remove()'>Reply</button></ul>` + script)
		fire()
		p.click(r.Ref("Open")).Among(tool.Error).Has("stale_ref", "Order 1", "Order 3")
		p.click(r.Ref("Reply")).Worked()
		p.saw("2")
	},
	"a ref dies with its page": func(p *page) {
		ref := p.open(`<button onclick='saw(1)'>Same</button>`).Ref("Same")
		p.open(`<button onclick='saw(1)'>Same</button>`)
		p.click(ref).Among(tool.Error).Has("stale_ref")
		p.saw()
	},
	"buttons, counts and modifiers": func(p *page) {
		p.open(`<div oncontextmenu='saw("right");out.append(1)' ondblclick='saw("double");out.append(2)' onclick='event.shiftKey && (saw("shift"), out.append(3))'>File</div><p id=out>`)
		p.On("File", "click", "button", "right").Worked()
		p.On("File", "click", "count", 2).Worked()
		p.On("File", "click", "modifiers", []string{"Shift"}).Worked()
		p.saw("right", "double", "shift")
	},
	"drag and drop": func(p *page) {
		p.open(`<div draggable=true ondragstart='event.dataTransfer.setData("text", "card")'>Card</div><div style='height:1500px'></div>
			<div style='height:80px' ondragover='event.preventDefault()' ondrop='saw(event.dataTransfer.getData("text"));this.textContent="Dropped"'>Done</div>`)
		p.On("Card", "drag", "to", `"Done"`).Worked().Has("Dropped")
		p.saw("card")
	},
	"dragging by pointer events": func(p *page) {
		p.open(`<div id=a>Knob</div><div id=b style='margin-top:200px'>Slot</div><script>let held, moves = 0
			a.onpointerdown = () => held = true; onpointermove = () => held && moves++
			b.onpointerup = () => { saw(held && moves > 2); b.textContent = 'Filled' }</script>`)
		p.On("Knob", "drag", "to", `"Slot"`).Worked().Has("Filled")
		p.saw("true")
	},
	"scrolling loads more, and ends": func(p *page) {
		p.open(`<div style='height:1200px'>Top</div><p id=end>End</p><script>
			new IntersectionObserver(e => e[0].isIntersecting && (end.textContent = 'More items')).observe(end)</script>`)
		p.Do("scroll", "direction", "down").Worked().Has("More items")
		p.Do("scroll", "direction", "down").Among(tool.Unverified).Has("no further")
	},
	"where nothing scrolls, the wheel turns": func(p *page) {
		p.open(`<div style='height:700px' onwheel='this.textContent = "Zoomed " + Math.sign(event.deltaY)'>Map</div>`)
		p.Do("scroll", "direction", "up").Worked().Has("Zoomed -1")
	},
	"words on a canvas": func(p *page) {
		const game = `<canvas id=c width=600 height=200 onclick='if (event.offsetY < 80) { saw("start"); draw("Level one") }'></canvas>
			<button style='position:absolute;left:300px;top:150px;font-size:24px' onclick='saw("help");this.remove()'>Help</button><script>
			function draw(text) { const g = c.getContext('2d'); g.clearRect(0, 0, 600, 200); g.font = '32px sans-serif'; g.fillText(text, 20, 50); g.fillText('Options', 20, 130) }
			draw('Start game')</script>`
		p.open(game).Has(`text "Start game"`)
		p.open(game + strings.Repeat("<p>Rules</p>", 30)).Lacks("Start game")
		p.Do("wait", "timeout", 1, "expect", map[string]any{"gone": "Start game"}).Among(tool.Unverified)
		p.open(game + strings.Repeat("<p>Rules</p>", 30))
		p.click(`text "Options"`).Among(tool.Unverified)
		p.click(`text "Start game"`, "expect", map[string]any{"text": "Level one"}).Among(tool.Verified).Has("rung=pixel")
		p.Do("snapshot").Has("Level one").Lacks(`text "Help"`)
		p.saw("start")
	},
	"a point on a canvas": func(p *page) {
		p.open(`<canvas width=400 height=300 style='position:absolute;left:0;top:0' onclick='saw(event.x+","+event.y);if (event.x < 200) this.getContext("2d").fillRect(0, 0, 50, 50)'></canvas>`)
		p.Do("screenshot").Worked()
		p.click("@100,120").Among(tool.Changed).Has("rung=pixel")
		p.Do("screenshot", "region", "250,100,100,100").Worked()
		p.click("@40,40").Among(tool.Unverified)
		p.Do("screenshot")
		p.saw("100,120", "260,110")
	},
}
