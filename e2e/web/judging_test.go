package web_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

// feed is an event stream that never ends.
func feed(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	for i := 0; r.Context().Err() == nil; i++ {
		_, _ = fmt.Fprintf(w, "data: %d\n\n", i)
		_ = http.NewResponseController(w).Flush()
		time.Sleep(30 * time.Millisecond)
	}
}

var judging = map[string]func(*page){
	"a dead button, whatever else is moving": func(p *page) {
		p.site.Set("/feed", feed)
		p.site.Set("/now", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, time.Now().UnixNano()) })
		for _, script := range []string{
			``,
			`setInterval(() => document.title = n.textContent = Date.now(), 70)`,
			`(function tick() { n.textContent = Date.now(); setTimeout(tick, 40) })()`,
			`(function draw() { n.textContent = performance.now(); requestAnimationFrame(draw) })()`,
			`new EventSource('/feed').onmessage = e => n.append(Object.assign(document.createElement('div'), {textContent: e.data}))`,
			`setInterval(async () => n.textContent = await (await fetch('/now')).text(), 60)`,
			`setInterval(() => { const x = new XMLHttpRequest; x.open('GET', '/now'); x.onload = () => n.textContent = x.response; x.send() }, 60)`,
		} {
			p.open(`<button onclick='window.count++'>Refresh</button><button onclick='this.textContent = "Pinned"'>Pin</button><div id=n></div><script>` + script + `</script>`)
			if r := p.click(`"Refresh"`); r.Outcome != tool.Unverified {
				p.t.Errorf("with %s: %s", script, r.Text)
			}
			p.click(`"Pin"`).Among(tool.Changed).Has("Pinned")
		}
	},
	"keys and points on a page that is always busy": func(p *page) {
		p.open(`<p id=out style='height:300px'>0</p><script>onkeydown = onclick = () => out.textContent++
			setInterval(() => { for (const end = Date.now() + 20; Date.now() < end;); })</script>`)
		for range 4 {
			p.Do("press", "key", "F2").Among(tool.Changed)
			p.click("@100,100").Among(tool.Changed)
		}
	},
	"late results are in the reply": func(p *page) {
		p.site.Set("/fare", slowly("318"))
		p.open(`<p id=out></p><button onclick='setTimeout(() => out.textContent = "By timer", 400)'>Timer</button>
			<button onclick='out.textContent = "Asked"; fetch("/fare").then(() => fetch("/fare?2")).then(r => r.text()).then(x => out.textContent = "Fare " + x)'>Chain</button>
			<button onclick='out.textContent = "Saving…"; setTimeout(() => out.textContent = "Saved", 500)'>Busy</button>`)
		p.On("Timer", "click").Worked().Has("By timer")
		p.On("Chain", "click").Worked().Has("Fare 318")
		p.On("Busy", "click").Worked().Has("Saved")
	},
	"a wait tells what came late, and a clock does not end it": func(p *page) {
		for _, expect := range []tool.Expect{{}, {Text: "Finished"}, {Text: "Printed"}} {
			script, fire := p.trigger(`state.textContent = 'Finished'; out.innerHTML = '<a href=/r>Get the report</a>'`)
			p.open(`<p id=state>Queued</p><p id=clock></p><div id=out></div><button onclick='this.remove()'>Pin</button>
				<script>setInterval(() => document.title = clock.textContent = Date.now(), 200)</script>` + script)
			p.click(`"Pin"`).Worked()
			if expect.IsZero() {
				p.Do("wait", "timeout", 3).Among(tool.Unverified).Has("nothing changed")
			}
			fire()
			r := p.Do("wait", "timeout", map[bool]int{true: 10, false: 1}[expect.IsZero()], "expect", expect).Has("Finished", `link "Get the report"`)
			if r.Outcome.Worked() == (expect.Text == "Printed") {
				p.t.Errorf("waiting for %q: %s", expect.Text, r.Text)
			}
		}
	},
	"what was expected is in the reply, though it came after the action's end": func(p *page) {
		p.open(`<div id=out></div><button onclick='this.remove(); setTimeout(() => out.innerHTML = "<p>Booked as no. 17", 900)'>Book</button>`)
		p.On("Book", "click", "expect", expectText("Booked")).Among(tool.Verified).Has("no. 17")
	},
	"a long poll is not waited for": func(p *page) {
		p.site.Set("/poll", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		p.open(`<img src=/poll><button onclick='this.textContent = "Pinned"'>Pin</button><script>fetch('/poll?2')</script>`)
		p.On("Pin", "click").Worked().Lacks("under way")
	},
	"validation says why": func(p *page) {
		p.open(`<form action=/never><input required aria-label=Name><input type=email value=nope aria-label=Email><button>Send</button></form>`)
		p.On("Send", "click").Among(tool.Unverified).Has("not sent", `"Name": "Please fill out this field."`, "include an '@'")
		p.Do("snapshot").Has("[invalid]")
		p.Do("type", "target", `"Name"`, "text", "Ana", "submit", true).Among(tool.Unverified).Has("include an '@'")
	},
	"a script that only asks whether a form is valid has not failed": func(p *page) {
		p.open(`<form><input required aria-label=Name><button type=button onclick='form.checkValidity(); this.after("Row 2")'>Add</button>
			<button type=button onclick='form.checkValidity()'>Check</button><button type=button onclick='form.reportValidity(); this.after("Oops")'>Send</button></form>`)
		p.On("Add", "click").Among(tool.Changed).Has("Row 2")
		p.On("Check", "click").Among(tool.Unverified).Has("not sent")
		p.On("Send", "click").Among(tool.Unverified).Has("not sent")
	},
	"a write that fails is no success": func(p *page) {
		p.site.Set("/fail", answer(500, "no"))
		p.site.Set("/quiet", answer(200, "ok"))
		p.open(`<button onclick='this.textContent = "Saved"; fetch("/fail", {method: "POST"})'>Hope</button><button onclick='fetch("/quiet", {method: "POST"})'>Quiet</button>`)
		p.On("Hope", "click").Among(tool.Unverified).Has("500")
		p.On("Quiet", "click").Among(tool.Changed).Has("/quiet", "200")
		p.open(`<button onclick='this.textContent = "Wait"; fetch("/quiet", {method: "POST"}).then(() => this.textContent = "Spin")'>Spin</button>`)
		p.On("Spin", "click").Among(tool.Changed).Has("/quiet", "200")
	},
	"a write that fails at a polled address, or on another site": func(p *page) {
		polls := make(chan struct{}, 100)
		p.site.Set("/ajax", func(w http.ResponseWriter, r *http.Request) {
			if r.URL.RawQuery == "save" {
				w.WriteHeader(http.StatusInternalServerError)
			} else if len(polls) < cap(polls) {
				polls <- struct{}{}
			}
		})
		p.other.Set("/api", answer(500, "no", "Access-Control-Allow-Origin", "*"))
		p.open(`<button onclick='this.textContent = "Saved"; fetch("/ajax?save", {method: "POST"})'>Near</button>
			<button onclick='this.textContent = "Stored"; fetch("{other}/api", {method: "POST"})'>Far</button>
			<script>let n = 0; const t = setInterval(() => n++ < 5 ? fetch('/ajax?beat', {method: 'POST'}) : clearInterval(t), 150)</script>`)
		for range 5 {
			<-polls
		}
		p.On("Near", "click").Among(tool.Unverified).Has("500")
		p.On("Far", "click").Among(tool.Unverified).Has("500")
	},
	"a write that gets no answer": func(p *page) {
		p.site.Set("/stuck", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		p.open(`<button onclick='this.textContent = "Saved"; fetch("/stuck", {method: "POST"})'>Hope</button>`)
		p.On("Hope", "click", "expect", map[string]any{"text": "Saved"}).Among(tool.Unverified).Has("no answer yet")
	},
	"an expectation is of whole words, and of news": func(p *page) {
		p.open(`<p>Unsaved changes</p><p>Row 10</p><button onclick='this.textContent += "!"'>Try</button>`)
		for text, there := range map[string]bool{"Saved": false, "Row 1": false, "saved changes Row": false, "changes Row 1": false, "Unsave": true, "changes row 10": true} {
			if r := p.Do("wait", "timeout", 1, "expect", map[string]any{map[bool]string{true: "text", false: "gone"}[there]: text}); r.Outcome != tool.Verified {
				p.t.Errorf("%q: %s", text, r.Text)
			}
		}
		p.On("Try", "click", "expect", map[string]any{"text": "Row 10"}).Among(tool.Changed).Has("proves nothing")
	},
	"finish reads all of a long text": func(p *page) {
		p.site.Set("/long", answer(200, strings.Repeat("A line that is done.\n", 2000)+"TODO", "Content-Type", "text/plain"))
		p.Do("finish", "summary", "Done", "target", p.site.URL+"/long", "expect", map[string]any{"gone": "TODO"}).Among(tool.Unverified).Has("still")
	},
	"text still in its box was not sent": func(p *page) {
		p.open(`<textarea aria-label=Comment></textarea><button onclick='this.textContent = "Oops"'>Post</button>`)
		p.On("Comment", "type", "text", "Nice route")
		p.On("Post", "click", "expect", map[string]any{"text": "Nice route"}).Among(tool.Unverified).Has("only in the field")
		p.open(`<form onsubmit='out.textContent = "Not sent"; return false'><input aria-label=Chat></form><p id=out></p>`)
		p.On("Chat", "type", "text", "hello", "submit", true, "expect", map[string]any{"text": "hello"}).Among(tool.Unverified).Has("only in the field")
		p.On("Chat", "press", "key", "Return", "expect", map[string]any{"text": "hello"}).Among(tool.Unverified).Has("only in the field")
	},
	"what has moved has not gone": func(p *page) {
		p.open(`<div><a id=card href=/c>Buy rope</a><p id=hint>Nothing is done</div><div id=done></div><button onclick='done.append(card); hint.remove()'>Move</button>`)
		p.On("Move", "click").Among(tool.Changed).Has(`+ link "Buy rope"`, `gone: text "Nothing is done"`).Lacks(`gone: link`)
	},
	"a change of style only": func(p *page) {
		p.open(`<button onclick='this.classList.toggle("starred")'>Star</button>`)
		p.On("Star", "click").Among(tool.Changed).Has("starred")
	},
	"navigation of each kind": func(p *page) {
		p.site.Set("/slow", slowly("<title>Slow</title><h1>Arrived</h1>"))
		p.serve("/hop", `<script>location.replace('/slow')</script>`)
		p.open(`<a href=/hop>Hop</a><button onclick='history.pushState(0, "", "/pushed")'>Push</button><a href=/missing>Broken</a>`)
		p.On("Push", "click").Worked().Has("/pushed")
		p.Do("windows", "action", "back").Worked().Lacks("/pushed")
		p.On("Hop", "click").Worked().Has("Arrived")
		p.Do("windows", "action", "back").Worked().Has("Broken")
		p.On("Broken", "click").Has("404")
		p.Do("windows", "action", "reload").Has("404")
	},
	"evaluate": func(p *page) {
		p.open(`<button>Né</button><script>const mine = 6</script>`)
		for script, want := range map[string]string{
			"mine * 7": "42", "({a: [1, 'é']})": `{"a":[1,"é"]}`, "const x = await Promise.resolve(2); return x + 1": "3",
			"async () => document.title": `"Test"`, "Promise.resolve(5)": "5", "undefined": "undefined", "document.body": "body",
		} {
			p.Do("evaluate", "script", script).Among(tool.OK).Has("Result: ", want)
		}
		p.Do("evaluate", "script", "el => el.textContent", "target", "button").Has(`"Né"`)
		p.Do("evaluate", "script", "null.x").Among(tool.Error).Has("TypeError")
		p.Do("evaluate", "script", "typeof belay").Has("undefined")
	},
}

var windowID = regexp.MustCompile(`\bw[0-9]+\b`)

var interruptions = map[string]func(*page){
	"alert, confirm and prompt in a row": func(p *page) {
		p.open(`<button onclick='alert("First"); saw(confirm("Sure?")); saw(prompt("Name?")); this.textContent = "Over"'>Ask</button>`)
		ref := p.Do("snapshot").Ref("Ask")
		p.click(ref).Worked().Has("First")
		p.click(ref).Among(tool.Paused)
		p.Do("snapshot").Has("First")
		p.Do("dialog", "accept", true).Worked().Has("Sure?")
		p.Do("dialog", "accept", false).Worked().Has("Name?")
		p.Do("dialog", "accept", true, "text", "Ana").Worked().Has("Over")
		p.Do("dialog", "accept", true).Among(tool.Error)
		p.saw("false", "Ana")
	},
	"an alert as the page loads, or from a frame": func(p *page) {
		p.other.Set("/f", `<button onclick='alert("From afar")'>Ring</button>`)
		p.open(`<script>alert('Welcome')</script><p>Behind it</p><iframe src={other}/f></iframe>`).Has("Welcome")
		p.Do("dialog", "accept", true).Worked().Has("Behind it")
		p.On("Ring", "click").Has("From afar")
		p.Do("dialog", "accept", true).Worked()
	},
	"leaving a page that objects": func(p *page) {
		p.serve("/next", "<p>Next page</p>")
		p.open(`<a href=/next>Leave</a><script>onbeforeunload = e => e.preventDefault()</script>`)
		p.On("Leave", "click").Has("beforeunload")
		p.Do("dialog", "accept", false).Worked().Lacks("Next page")
		p.On("Leave", "click").Has("beforeunload")
		p.Do("dialog", "accept", true).Worked().Has("Next page")
	},
	"popups": func(p *page) {
		p.serve("/terms", `<h1>House rules</h1><button onclick='opener.out.textContent = "Agreed"; window.close()'>Agree</button>`)
		p.other.Set("/far", "<h1>Far away</h1>")
		p.open(`<button onclick='open("/terms", "", "width=400,height=300")'>Terms</button><a href={other}/far target=_blank>Far</a><p id=out></p>`)
		id := windowID.FindString(p.On("Terms", "click").Worked().Has("/terms").Text)
		p.Do("windows", "action", "switch", "id", id).Has("House rules")
		p.On("Agree", "click").Worked().Has("Agreed")
		id = windowID.FindString(p.click(`link "Far"`).Worked().Has("/far").Text)
		p.Do("windows").Has("/far")
		p.Do("windows", "action", "close", "id", id).Worked()
		p.Do("windows").Lacks("/far")
	},
	"downloads": func(p *page) {
		p.site.Set("/export", answer(200, "a,b\n", "Content-Disposition", `attachment; filename="totals.csv"`))
		p.open(`<a href=/export>Link</a><a href=/export target=_blank>Tab</a>
			<button onclick='Object.assign(document.createElement("a"), {href: window.URL.createObjectURL(new Blob(["x"])), download: "made.txt"}).click()'>Blob</button>`)
		p.click(`"Link"`).Worked().Has("totals")
		p.click(`"Tab"`).Worked().Has("totals")
		p.click(`"Blob"`).Worked().Has("made.txt")
		p.Do("open", "target", p.site.URL+"/export").Worked().Has("totals", "Blob")
	},
}

func TestFinishWaitsForAHeldWrite(t *testing.T) {
	site := testenv.NewSite(t, testenv.Pages{"/": `<button onclick='this.textContent = "Stored"; fetch("/save", {method: "POST"})'>Save</button>`})
	h := testenv.NewHost(t)
	notes := h.Folder("notes", map[string]string{"long.txt": strings.Repeat("A line that is done.\n", 2000) + "TODO"})
	a := h.Agent("--site", site.Host, "--read", notes, "--wait", "0s")
	a.Do("finish", "summary", "Done", "target", notes+"/long.txt", "expect", map[string]any{"gone": "TODO"}).Among(tool.Unverified).Has("still")
	a.Do("open", "target", site.URL).Worked()
	a.On("Save", "click").Among(tool.Pending)
	a.Do("finish", "summary", "Done", "expect", map[string]any{"text": "Stored"}).Among(tool.Unverified).Has("write_held")
}
