package bench

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// driver is one tool. Each method returns what the tool showed the agent. An
// action with an expected text returns only once the tool has seen that text.
type driver interface {
	open(url string) string
	look(name string) string // for an element that the agent has not been shown
	ref(line string) string  // the ref on a line of a snapshot, or ""
	click(ref, expect string) string
	do(steps []step) string // in as few calls as the tool allows
	used() meter
	toolList() int
	memory() float64
	close()
}

func submatch(pattern *regexp.Regexp, line string) string {
	if m := pattern.FindStringSubmatch(line); m != nil {
		return m[1]
	}
	return ""
}

var (
	bracketRef = regexp.MustCompile(`\bref=(\w+)`)
	uidRef     = regexp.MustCompile(`\buid=(\w+)`)
)

type belay struct {
	*mcpClient
	host func() int // its process id
}

func expecting(a args, text string) args {
	if text != "" {
		a["expect"] = args{"text": text}
	}
	return a
}

func (b belay) worked(name string, a args) string {
	reply := b.tool(name, a)
	if outcome, _, _ := strings.Cut(reply, " "); outcome != "ok" && outcome != "verified" && outcome != "changed" {
		fail("%s %v: %.600s", name, a, reply)
	}
	return reply
}

func (b belay) open(url string) string  { return b.worked("open", args{"target": url}) }
func (b belay) look(name string) string { return b.worked("snapshot", args{"find": name}) }
func (b belay) ref(line string) string  { return submatch(bracketRef, line) }
func (b belay) memory() float64         { return resident(b.host()) }

func (b belay) click(ref, expect string) string {
	return b.worked("click", expecting(args{"target": ref}, expect))
}

func (b belay) do(steps []step) string {
	var calls []args
	for _, s := range steps {
		call := map[string]args{
			"open":   {"tool": "open", "target": s.text},
			"fill":   {"tool": "type", "target": s.ref, "text": s.text},
			"click":  {"tool": "click", "target": s.ref},
			"upload": {"tool": "upload", "target": s.ref, "paths": []string{s.text}},
		}[s.verb]
		if s.secret != "" {
			call = args{"tool": "type", "target": s.ref, "secret": s.secret}
		}
		calls = append(calls, expecting(call, s.expect))
	}
	if len(calls) > 1 {
		return b.worked("batch", args{"steps": calls})
	}
	name, _ := calls[0]["tool"].(string)
	delete(calls[0], "tool")
	return b.worked(name, calls[0])
}

// formFiller is a tool that takes one action a call, but a whole form as one.
type formFiller interface {
	driver
	fill(fields []step) string
	upload(ref, path, expect string) string
}

func oneByOne(d formFiller, steps []step) (shown string) {
	var fields []step
	for _, s := range steps {
		if s.verb == "fill" {
			fields = append(fields, s)
			continue
		}
		if fields != nil {
			d.fill(fields)
		}
		switch fields = nil; s.verb {
		case "open":
			shown = d.open(s.text)
		case "click":
			shown = d.click(s.ref, s.expect)
		case "upload":
			shown = d.upload(s.ref, s.text, s.expect)
		}
	}
	return shown
}

type playwright struct{ *mcpClient }

func (p playwright) ref(line string) string { return submatch(bracketRef, line) }
func (p playwright) look(string) string     { return p.tool("browser_snapshot", args{}) }

// see follows an action with a snapshot, if its reply did not show the result.
func (p playwright) see(reply, expect string) string {
	if expect == "" {
		return reply
	}
	if !strings.Contains(reply, "[ref=") {
		reply = p.look("")
	}
	if !strings.Contains(reply, expect) {
		p.tool("browser_wait_for", args{"text": expect})
		reply = p.look("")
	}
	return reply
}

func (p playwright) open(url string) string {
	return p.see(p.tool("browser_navigate", args{"url": url}), "[ref=")
}

func (p playwright) click(ref, expect string) string {
	return p.see(p.tool("browser_click", args{"target": ref}), expect)
}

func (p playwright) do(steps []step) string { return oneByOne(p, steps) }

func (p playwright) fill(fields []step) string {
	var form []args
	for _, f := range fields {
		form = append(form, args{"target": f.ref, "name": f.name, "type": "textbox", "value": f.text})
	}
	return p.tool("browser_fill_form", args{"fields": form})
}

func (p playwright) upload(ref, path, expect string) string {
	p.click(ref, "")
	return p.see(p.tool("browser_file_upload", args{"paths": []string{path}}), expect)
}

type devtools struct{ *mcpClient }

func (d devtools) on(name string, a args) string {
	a["pageId"] = 1
	return d.tool(name, a)
}

func (d devtools) ref(line string) string { return submatch(uidRef, line) }
func (d devtools) look(string) string     { return d.on("take_snapshot", args{}) }

func (d devtools) act(name string, a args, expect string) string {
	a["includeSnapshot"] = expect != ""
	reply := d.on(name, a)
	if !strings.Contains(reply, expect) {
		return d.on("wait_for", args{"text": []string{expect}})
	}
	return reply
}

func (d devtools) open(url string) string {
	d.on("navigate_page", args{"url": url})
	return d.look("")
}

func (d devtools) click(ref, expect string) string { return d.act("click", args{"uid": ref}, expect) }
func (d devtools) do(steps []step) string          { return oneByOne(d, steps) }

func (d devtools) fill(fields []step) string {
	var form []args
	for _, f := range fields {
		form = append(form, args{"uid": f.ref, "value": f.text})
	}
	return d.act("fill_form", args{"elements": form}, "")
}

func (d devtools) upload(ref, path, expect string) string {
	return d.act("upload_file", args{"uid": ref, "filePaths": []string{path}}, expect)
}

// agentBrowser is driven by its command line, which is what its manual teaches.
type agentBrowser struct {
	meter
	binary, dir string
	env         []string
}

func startAgentBrowser(binary, chromium, dir string) *agentBrowser {
	dir = filepath.Join(dir, rand.Text()[:6])
	check(os.Mkdir(dir, 0o700))
	return &agentBrowser{binary: binary, dir: dir, env: append(os.Environ(), "HOME="+dir, "AGENT_BROWSER_SOCKET_DIR="+dir,
		"AGENT_BROWSER_SESSION=bench", "AGENT_BROWSER_NO_VERSION_CHECK=1", "AGENT_BROWSER_EXECUTABLE_PATH="+chromium)}
}

func (a *agentBrowser) command(words ...string) *exec.Cmd {
	cmd := exec.Command(a.binary, words...)
	cmd.Env = a.env
	return cmd
}

func (a *agentBrowser) run(words ...string) string { return a.output(a.command(words...)) }

func (a *agentBrowser) output(cmd *exec.Cmd) string {
	out, err := cmd.CombinedOutput()
	if err != nil {
		fail("%v: %w: %.600s", cmd.Args, err, out)
	}
	return a.count(string(out))
}

func (a *agentBrowser) ref(line string) string { return submatch(bracketRef, line) }
func (a *agentBrowser) look(string) string     { return a.run("snapshot", "-i") }
func (a *agentBrowser) close()                 { _ = a.command("close").Run() }

func (a *agentBrowser) see(reply, expect string) string {
	if expect == "" {
		return reply
	}
	return a.run("wait", "--text", expect)
}

func (a *agentBrowser) open(url string) string {
	a.run("open", url)
	return a.look("")
}

func (a *agentBrowser) click(ref, expect string) string {
	return a.see(a.run("click", "@"+ref), expect)
}

func (a *agentBrowser) do(steps []step) string {
	var commands [][]string
	for _, s := range steps {
		commands = append(commands, map[string][]string{
			"open": {"open", s.text}, "fill": {"fill", "@" + s.ref, s.text}, "click": {"click", "@" + s.ref},
			"upload": {"upload", "input[type=file]", s.text}, // no snapshot shows an input that is hidden
		}[s.verb])
		if s.expect != "" {
			commands = append(commands, []string{"wait", "--text", s.expect})
		}
		if s.thenLook {
			commands = append(commands, []string{"snapshot", "-i"})
		}
	}
	list, err := json.Marshal(commands)
	check(err)
	batch := a.command("batch", "--bail")
	batch.Stdin = bytes.NewReader(list)
	return a.output(batch)
}

func (a *agentBrowser) toolList() int {
	server := startMCP(a.command("mcp"))
	defer server.close()
	return server.toolList()
}

func (a *agentBrowser) memory() float64 {
	text, err := os.ReadFile(filepath.Join(a.dir, "bench.pid"))
	check(err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	check(err)
	return resident(pid)
}
