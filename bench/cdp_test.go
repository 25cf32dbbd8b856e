package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// rawCDP is the floor: a headless Chromium on a pipe, with nothing in between.
type rawCDP struct{ rpc }

func startCDP(chromium, dir string) *rawCDP {
	profile, err := os.MkdirTemp(dir, "cdp")
	check(err)
	commands, in, err := os.Pipe()
	check(err)
	out, answers, err := os.Pipe()
	check(err)
	cmd := exec.Command(chromium, "--headless", "--remote-debugging-pipe", "--no-first-run", "--window-size=1280,800", "--user-data-dir="+profile)
	cmd.ExtraFiles = []*os.File{commands, answers}
	check(cmd.Start())
	_, _ = commands.Close(), answers.Close()
	c := &rawCDP{rpc{cmd: cmd, in: in, out: bufio.NewReader(out)}}
	var target struct{ TargetID string }
	c.call("Target.createTarget", args{"url": "about:blank"}, &target)
	var session struct{ SessionID string }
	c.call("Target.attachToTarget", args{"targetId": target.TargetID, "flatten": true}, &session)
	c.envelope = args{"sessionId": session.SessionID}
	c.call("Page.enable", args{}, nil)
	return c
}

func (c *rawCDP) load(url string) {
	c.call("Page.navigate", args{"url": url}, nil)
	c.receive(func(m message) bool { return m.Method == "Page.loadEventFired" })
}

func (c *rawCDP) open(url string) string {
	c.load(url)
	return string(c.call("Accessibility.getFullAXTree", args{}, nil))
}

// click presses the counter's button, which is at the page's top left.
func (c *rawCDP) click(expect string) {
	c.press(30, 18)
	if text := c.call("Runtime.evaluate", args{"expression": "out.innerText"}, nil); !strings.Contains(string(text), expect) {
		fail("the page shows %s", text)
	}
}

func (c *rawCDP) press(x, y float64) {
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		c.call("Input.dispatchMouseEvent", args{"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1}, nil)
	}
}

// play does a task as a script that was written for it: it reads no page, and
// waits only for a page to have loaded and to show what is expected.
func (c *rawCDP) play(t task) {
	for _, s := range slices.Concat(t...) {
		var got struct {
			Result struct {
				ObjectID string
				Value    struct{ X, Y float64 }
			}
		}
		on := func(css, script string, byValue bool) {
			c.call("Runtime.evaluate", args{"expression": fmt.Sprintf("(el => %s)(document.querySelector(%q))", script, css), "returnByValue": byValue}, &got)
		}
		switch s.verb {
		case "open":
			c.load(s.text)
		case "fill":
			// In one task, since a page's timer may move the focus between two.
			on(s.css, fmt.Sprintf(`(el.focus(), el.select(), void document.execCommand("insertText", false, %q))`, s.text), true)
		case "click":
			on(s.css, "{ el.scrollIntoViewIfNeeded(); const b = el.getBoundingClientRect(); return {x: b.x + b.width/2, y: b.y + b.height/2} }", true)
			c.press(got.Result.Value.X, got.Result.Value.Y)
		case "upload":
			c.await(`document.querySelector("input[type=file]")`)
			on("input[type=file]", "el", false)
			c.call("DOM.setFileInputFiles", args{"objectId": got.Result.ObjectID, "files": []string{s.text}}, nil)
		}
		if s.expect != "" {
			c.await(fmt.Sprintf("document.body.innerText.includes(%q)", s.expect))
		}
	}
}

// await asks again whenever the page that it asked has gone.
func (c *rawCDP) await(condition string) {
	script := `new Promise((resolve) => {
		const look = () => document.readyState === "complete" && ` + condition + ` ? resolve("holds") : setTimeout(look, 10);
		look();
		setTimeout(resolve, 1000);
	})`
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); {
		if bytes.Contains(c.ask("Runtime.evaluate", args{"expression": script, "awaitPromise": true}).Result, []byte(`"holds"`)) {
			return
		}
	}
	fail("never true: %s", condition)
}
