package bench

import (
	"bufio"
	"os"
	"os/exec"
	"strings"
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
	cmd := exec.Command(chromium, "--headless", "--remote-debugging-pipe", "--no-first-run", "--user-data-dir="+profile)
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
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		c.call("Input.dispatchMouseEvent", args{"type": kind, "x": 30, "y": 18, "button": "left", "clickCount": 1}, nil)
	}
	if text := c.call("Runtime.evaluate", args{"expression": "out.innerText"}, nil); !strings.Contains(string(text), expect) {
		fail("the page shows %s", text)
	}
}
